import type { Bounds, Step } from '../../../schemas/plan.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { vet } from '../../vet.ts'

// A swap has several possible sources, any of which may be wrong or broken without the others being so.

/** The name of the first check that does not hold. */
export const firstWrong = (checks: Record<string, boolean>): string | undefined =>
  Object.keys(checks).find((name) => !checks[name])

/** Tries each in turn. If all are refused, the first one's refusal is the one that counts. */
export function* firstToSucceed<Result>([first, ...others]: [Asking<Result>, ...Asking<Result>[]]): Asking<Result> {
  const preferred = yield* attempt(first)
  if (succeeded(preferred)) return preferred
  for (const other of others) {
    const outcome = yield* attempt(other)
    if (succeeded(outcome)) return outcome
  }
  throw preferred
}

/** Rehearses and guards these steps as the engine will, and gives what the last one returns. */
export function* tryOut({ steps, bounds }: { steps: Step[]; bounds: Bounds }, context: Context): Asking<Hex> {
  const outcome = yield* attempt(vet({ steps, bounds, mined: [], exit: false }, context))
  if (succeeded(outcome)) return outcome.cleared.at(-1)?.run?.output ?? '0x'
  const { step, reason } = outcome.details ?? {}
  // A service chooses the contracts that its route calls, and so the text that they revert with.
  if (!`${reason}`.startsWith('Error(')) throw outcome
  throw refusal('SIMULATION_FAILED', { step: `${step}`, reason: 'a contract on its route reverted' })
}
