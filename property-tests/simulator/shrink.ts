import type { Outcome } from './runTrial.ts'
import type { Step, Trial } from './trial.ts'

export type Shrunk = Outcome & { trial: Trial }

const MOST_TRIES = 600
/** Leaving a step out shifts every latency after it, so a race may need another schedule to show again. */
const SCHEDULES = 3

function simplerSteps(step: Step): Step[] {
  if ('request' in step && step.request.calls.length > 1) {
    const { calls } = step.request
    return calls.map((_, index) => ({ request: { ...step.request, calls: calls.toSpliced(index, 1) } }))
  }
  return 'fault' in step && (step.fault.times ?? 1) !== 1 ? [{ fault: { ...step.fault, times: 1 } }] : []
}

function* simpler(trial: Trial): Generator<Trial> {
  const { steps, wayOut, control, confirmations } = trial
  if (control) yield { ...trial, control: undefined }
  if (wayOut) yield { ...trial, wayOut: undefined }
  if (confirmations > 1) yield { ...trial, confirmations: 1 }
  for (const [index, step] of [...steps.entries()].reverse()) {
    yield { ...trial, steps: steps.toSpliced(index, 1) }
    for (const other of simplerSteps(step)) yield { ...trial, steps: steps.with(index, other) }
  }
}

/** Takes one thing after another out of a failing trial, for as long as it breaks the same rule. */
export async function shrink(trial: Trial, rule: string, run: (trial: Trial) => Promise<Outcome>): Promise<Shrunk> {
  let tries = 0
  async function stillFailing(candidate: Trial, schedules: number): Promise<Shrunk | undefined> {
    for (let shift = 0; shift < schedules && tries++ < MOST_TRIES; shift++) {
      const trial = { ...candidate, schedule: candidate.schedule + shift }
      const outcome = await run(trial)
      if (outcome.violations.some((violation) => violation.rule === rule)) return { ...outcome, trial }
    }
    return undefined
  }

  let smallest = await stillFailing(trial, 1)
  if (!smallest) throw new Error('This trial failed once and then passed, so something is not deterministic.')
  for (const schedules of [1, SCHEDULES]) {
    for (let before: Shrunk | undefined; smallest !== before; ) {
      before = smallest
      // After a success, the same place in the list holds the next candidate.
      for (let place = 0, candidates: Trial[] = [...simpler(before.trial)]; place < candidates.length; ) {
        const smaller = await stillFailing(candidates[place] as Trial, schedules)
        if (smaller) [smallest, candidates] = [smaller, [...simpler(smaller.trial)]]
        else place++
      }
    }
  }
  return smallest
}
