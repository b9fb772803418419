import type { TallystickError } from '../schemas/errors.ts'
import type { Plan } from '../schemas/plan.ts'
import type { View } from './admit.ts'
import { money } from './amount.ts'
import type { Asking } from './ask.ts'
import { overStandingLimit } from './gage/exposure.ts'
import { chargesOf, limitCheck, limitOf } from './limits.ts'
import type { Context } from './operation.ts'
import type { Rules } from './policy.ts'
import { refusal } from './refusals.ts'
import { findToken, tokenAt } from './tokens.ts'

/** Gives a check to run at the moment of holding: the refusal, if a cap or a standing limit stops this plan. */
export function* planCheck(
  plan: Plan,
  exit: boolean,
  context: Context,
): Asking<(view: View) => TallystickError | undefined> {
  const overCap = yield* limitCheck(chargesOf(plan, exit, context.network), context)
  const standing = yield* overStandingLimit(plan, context)
  return (view) => checkAssetCapped(plan, context, view) ?? overCap(view) ?? standing
}

/**
 * The `borrow` and `deposit` limits count USDG, so a loan or deposit in another asset needs a cap under `tokens`. A
 * bound policy must have it too, since a process's own policy may only tighten that one.
 */
function checkAssetCapped({ opens }: Plan, { network, policy }: Context, { books }: View): TallystickError | undefined {
  if (!opens || opens.asset === network.gage.usdg) return undefined
  const { asset, amount, pledge } = opens
  function isCappedBy({ tokens }: Rules): boolean {
    const caps = tokens?.[asset] ?? {}
    const limits = [caps.perAction, caps.perDay, pledge && caps.totalDebt]
    // A policy that 0.2.1 bound has `off` for each cap that its entry left out, so `off` counts only if all of it is.
    const isLifted = limits.includes('off') && Object.values(caps).every((limit) => limitOf(limit) === null)
    return isLifted || limits.some((limit) => limitOf(limit) !== null)
  }
  if (isCappedBy(policy) && isCappedBy(books.controls.bound?.rules ?? policy)) return undefined
  const unit = tokenAt(network, asset)
  const key = findToken(network, unit.symbol)?.symbol ?? `'${asset}'`
  return refusal('ASSET_NOT_CAPPED', { kind: pledge ? 'loan' : 'deposit', key, asked: money(amount, unit) })
}
