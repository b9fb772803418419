import { numberToHex, toFunctionSelector } from 'viem'
import type { Bounds, Dropped, Rehearsed, Step, StepName } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { About, Rehearsal, StepRun, TimedStep } from '../schemas/questions.ts'
import { type Asking, ask } from './ask.ts'
import { attempt, succeeded } from './attempt.ts'
import { untyped } from './contract.ts'
import { type Effects, effectsOf, ethSent } from './effects.ts'
import { guard } from './guard.ts'
import type { Context } from './operation.ts'
import { explain, faultOf, refusal } from './refusals.ts'
import { revertReason } from './revertReason.ts'

const TOKEN_CALLS = ['approve', 'transfer'].map((name) => toFunctionSelector(`${name}(address,uint256)`))
const TRUE = numberToHex(1, { size: 32 })

/** A step that may be signed, as far as a rehearsal can tell. One that only `eth_call` saw has no run. */
export type Cleared = { step: Step; timestamp: number; run?: StepRun; effects?: Effects }

export type Vetted = {
  by: Rehearsed['by']
  cleared: Cleared[]
  dropped: Dropped[]
  allowances: Extract<Rehearsal, { runs: unknown }>['allowances']
}

type Case = {
  steps: Step[]
  bounds: Bounds
  /** The steps of this plan that are already mined, which used up part of its bounds. */
  mined: Pick<Cleared, 'step' | 'effects'>[]
  exit: boolean
}

export const nameOf = ({ name, to, loanId, final }: Step): StepName => ({ name, to, loanId, final })

/** Rehearses all these steps in order and holds them to the plan's bounds. It throws unless the first may be signed. */
export function* vet(task: Case, context: Context): Asking<Vetted> {
  const { steps, bounds, mined, exit } = task
  const { wallet, head } = context
  if (steps.length === 0) return { by: 'evm', cleared: [], dropped: [], allowances: [] }
  const timed = schedule(steps, context)
  const watched = bounds.approvals
    .filter((approval) => 'amount' in approval)
    .map(({ token, spender }) => ({ token, spender }))
  const tokens = (Object.keys(bounds.outflows) as Address[]).sort()
  const rehearsal = yield* rehearse({ wallet, head, steps: timed, tokens, allowances: watched }, exit)
  const runs = 'runs' in rehearsal ? rehearsal.runs : yield* ask('simulateOnNode', { wallet, head, steps: timed })
  if (!runs) {
    if (exit) return yield* vetFirstByCall(task, context)
    throw explain({ code: 'CANNOT_SIMULATE', details: 'cannotSimulate' in rehearsal ? rehearsal.cannotSimulate : {} })
  }

  const cleared: Cleared[] = []
  const dropped: Dropped[] = []
  for (const [index, step] of steps.entries()) {
    const run = runs[index]
    if (!run) throw refusal('UNAVAILABLE')
    const reason = whyFailed(step, run)
    const retried = reason && (yield* throughZero(task, index, context))
    if (retried) return retried
    const timestamp = timed[index]?.timestamp ?? 0
    if (reason) dropped.push(drop(step, refusal('SIMULATION_FAILED', { step: step.name, reason })))
    else
      cleared.push({ step, timestamp, run, effects: effectsOf(wallet, run.logs, run.measured ?? ethSent(step.value)) })
  }

  const all = [...mined, ...cleared].flatMap(({ step, effects }) => (effects ? [{ step, effects }] : []))
  const breach = guard(
    bounds,
    all.map(({ effects }) => effects),
  )
  const culprit = breach && all[breach.index]?.step
  if (!breach || !culprit) {
    return 'runs' in rehearsal
      ? { by: 'evm', cleared, dropped, allowances: rehearsal.allowances }
      : { by: 'eth_simulateV1', cleared, dropped, allowances: [] }
  }

  const unplanned = refusal('UNPLANNED_EFFECT', { step: culprit.name, effect: breach.effect, token: breach.token })
  if (!steps.includes(culprit)) throw unplanned
  const without = drop(culprit, unplanned)
  const rest = yield* vet({ ...task, steps: steps.filter((step) => step !== culprit) }, context)
  return { ...rest, dropped: [without, ...rest.dropped] }
}

/** Some tokens, as USDT does, change an allowance only from or to zero. So an approval that fails is tried that way. */
function* throughZero(task: Case, index: number, context: Context): Asking<Vetted | undefined> {
  const { steps, mined } = task
  const [before = mined.at(-1)?.step, approval] = [steps[index - 1], steps[index]]
  if (approval?.name !== 'approve' || before?.name === 'approve_zero') return undefined
  const zero: Step = {
    name: 'approve_zero',
    to: approval.to,
    data: `0x${approval.data.slice(2, -64)}${'0'.repeat(64)}`,
  }
  const vetted = yield* attempt(vet({ ...task, steps: steps.toSpliced(index, 0, zero) }, context))
  return succeeded(vetted) ? vetted : undefined
}

/** For a way out, a fork that cannot be read is one more gap in the simulator. */
function* rehearse(about: About<'rehearse'>, exit: boolean): Asking<Rehearsal> {
  try {
    return yield* ask('rehearse', about)
  } catch (error) {
    if (exit) return { cannotSimulate: {} }
    throw error
  }
}

/** Each step lands in a block of its own, and none before its quote was issued. */
function schedule(steps: Step[], { head, network }: Context): TimedStep[] {
  let timestamp = 0
  return steps.map(({ optional, quote, ...call }, index) => {
    const due = head.timestamp + 1 + Math.floor((index * network.blockTimeMs) / 1000)
    timestamp = Math.max(timestamp, due, quote?.issuedAt ?? 0)
    return { ...untyped(call), optional, timestamp }
  })
}

function whyFailed({ data }: Step, run: Pick<StepRun, 'succeeded' | 'output' | 'haltReason'>): string | undefined {
  if (!run.succeeded) return run.haltReason ?? revertReason(run.output)
  // Some tokens return nothing, which is fine, and some return false instead of reverting.
  const isTokenCall = TOKEN_CALLS.some((selector) => data.startsWith(selector))
  if (isTokenCall && run.output !== '0x' && !run.output.startsWith(TRUE)) return 'the token returned false'
  return undefined
}

/** A failing step is named and left out if it is optional, and refuses the plan if it is not. */
function drop(step: Step, error: ReturnType<typeof refusal>): Dropped {
  if (!step.optional) throw error
  return { step: nameOf(step), fault: faultOf(error) }
}

/** The last resort for a way out, which no gap in a simulator may block: one step at a time, on the node. */
function* vetFirstByCall(task: Case, context: Context): Asking<Vetted> {
  const { steps } = task
  const { wallet, head } = context
  const dropped: Dropped[] = []
  for (const [index, step] of steps.entries()) {
    const reason = whyFailed(step, yield* ask('callOnNode', { wallet, call: untyped(step) }))
    if (!reason) break
    const retried = yield* throughZero(task, index, context)
    if (retried) return retried
    dropped.push(drop(step, refusal('SIMULATION_FAILED', { step: step.name, reason })))
  }
  const cleared = steps.slice(dropped.length).map((step) => ({ step, timestamp: head.timestamp }))
  return { by: 'eth_call', cleared, dropped, allowances: [] }
}
