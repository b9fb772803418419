import { rm } from 'node:fs/promises'
import { Piscina } from 'piscina'
import { bundle } from './bundle.ts'
import type { Mutant } from './mutants.ts'
import type { Outcome } from './runTrial.ts'
import type { Violation } from './scene.ts'
import type { Shrunk } from './shrink.ts'
import { HAZARDS, type Trial, trialOf } from './trial.ts'

export type Failure = Violation & { seed: number }

export type Totals = {
  seeds: number
  /** Calls to an engine. */
  intents: number
  seconds: number
  /** How often each hazard struck, and how often each answer was given. */
  fired: Record<string, number>
  answers: Record<string, number>
  failures: Failure[]
}

export type Simulator = {
  run(trial: Trial): Promise<Outcome>
  runSeed(seed: number): Promise<Outcome>
  /** Runs one seed after another, from `from`, for as long as `goesOn` says so. It skips trials that do not mention all of `needs`. */
  explore(from: number, goesOn: (soFar: Totals) => boolean, needs?: string[]): Promise<Totals>
  /** Shrinks a failure, and says what happened and how to see it again. */
  explain(failure: Failure): Promise<string>
  close(): Promise<void>
}

type Options = { workers?: number; mutant?: Mutant }

export async function openSimulator({ workers = 1, mutant }: Options = {}): Promise<Simulator> {
  const filename = await bundle(mutant)
  const pool = new Piscina({ filename, minThreads: workers, maxThreads: workers, execArgv: [] })
  const runSeed = (seed: number): Promise<Outcome> => pool.run(seed, { name: 'runSeed' })

  return {
    run: (trial) => pool.run(trial, { name: 'run' }),
    runSeed,

    async explore(from, goesOn, needs = []) {
      async function isSelected(seed: number): Promise<boolean> {
        const trial = JSON.stringify(await trialOf(seed))
        return needs.every((word) => trial.includes(word))
      }
      let next = from
      const startedMs = performance.now()
      const fired = Object.fromEntries(HAZARDS.map((hazard) => [hazard, 0]))
      const totals: Totals = { seeds: 0, intents: 0, seconds: 0, fired, answers: {}, failures: [] }
      async function work(): Promise<void> {
        while (goesOn(totals)) {
          const seed = next++
          if (needs.length > 0 && !(await isSelected(seed))) continue
          totals.seeds++
          const outcome = await runSeed(seed)
          totals.intents += outcome.answers.length
          totals.seconds = (performance.now() - startedMs) / 1000
          totals.failures.push(...outcome.violations.map((violation) => ({ ...violation, seed })))
          for (const [hazard, count] of Object.entries(outcome.fired)) fired[hazard] = (fired[hazard] ?? 0) + count
          for (const { code } of outcome.answers) totals.answers[code] = (totals.answers[code] ?? 0) + 1
        }
      }
      await Promise.all(Array.from({ length: workers }, work))
      return totals
    },

    async explain({ seed, promise, rule }) {
      const smallest: Shrunk = await pool.run({ seed, rule }, { name: 'shrinkSeed' })
      const { steps, ...setting } = smallest.trial
      const section = (title: string, lines: string[]): string => [title, ...lines].join('\n  ')
      return [
        `Seed ${seed} breaks ${promise}: ${rule} (${smallest.violations.find((one) => one.rule === rule)?.detail}).`,
        section(
          `Shrunk to ${JSON.stringify(setting)} with the steps`,
          steps.map((step) => JSON.stringify(step)),
        ),
        section(
          'The callers were told',
          smallest.answers.map(({ request, code }) => `${request}: ${code}`),
        ),
        section('The ledger says', smallest.story),
        `To repeat: npm run simulate -- --from ${seed} --seeds 1`,
      ].join('\n')
    },

    async close() {
      await pool.destroy()
      await rm(filename)
    },
  }
}

export async function withSimulator<Result>(
  options: Options,
  use: (simulator: Simulator) => Promise<Result>,
): Promise<Result> {
  const simulator = await openSimulator(options)
  return use(simulator).finally(simulator.close)
}
