import type { PayPreview, Terms } from '../schemas/pay.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Agreed, Plan } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { TransactionPreview } from '../schemas/results.ts'
import { guard } from './guard.ts'
import type { TransactionOperation } from './operation.ts'
import { refusal } from './refusals.ts'

// A run plans afresh, so the world may have moved since a person read its preview and said yes.

/** Fees move while a person reads, so the ceiling that they are shown leaves room for that. */
const GAS_HEADROOM = 2n

/** The figures of a preview, as the run is held to them. */
export function agreedIn(preview: TransactionPreview | PayPreview): Agreed {
  if ('price' in preview) return { view: preview.price ?? {} }
  const { view, bounds, again, steps, maxGasFeeWei } = preview
  // These bounds and this gas are only the settlement's.
  return again && steps.length ? { view } : { view, bounds, maxGasFeeWei: `${BigInt(maxGasFeeWei) * GAS_HEADROOM}` }
}

/** Refuses a run in which some term has become worse than was agreed. */
export function checkTerm(worse: string | undefined): void {
  if (worse) throw refusal('TERMS_CHANGED', { term: worse })
}

/** A term on which this plan is worse for the wallet than the preview that was agreed to. */
export function worseInPlan(operation: TransactionOperation, plan: Plan, { view, bounds }: Agreed): string | undefined {
  // A settlement has none of the action's figures yet. They are checked in the plan that follows it.
  const figure = plan.again ? undefined : worseFigure(operation, plan.view, view)
  return figure ?? (bounds && guard(bounds, [{ ...plan.bounds, changes: {} }])?.effect)
}

function worseFigure(
  { drifts, describe }: TransactionOperation,
  view: JsonObject,
  shown: JsonObject,
): string | undefined {
  if (!drifts) {
    const [now, then] = [view, shown].map((figures) => JSON.stringify(describe(figures).summary))
    return now === then ? undefined : 'summary'
  }
  const rise = (name: string): bigint => BigInt(`${view[name]}`) - BigInt(`${shown[name]}`)
  return drifts.atMost?.find((name) => rise(name) > 0n) ?? drifts.atLeast?.find((name) => rise(name) < 0n)
}

/** `feeWei` is what the run's gas has cost, with the most that its next steps may. */
export const worseInGas = (feeWei: bigint, { maxGasFeeWei }: Agreed): string | undefined =>
  maxGasFeeWei && feeWei > BigInt(maxGasFeeWei) ? 'gas' : undefined

/** A payment's `view` is its preview's price. An empty one agrees to no payment at all. */
export function worseInPrice(terms: Terms, { view }: Agreed): string | undefined {
  const shown = view as { amount?: string; chainId?: number; token?: Address; payTo?: Address }
  if (BigInt(terms.amount) > BigInt(shown.amount ?? -1)) return 'price'
  return (['payTo', 'token', 'chainId'] as const).find((name) => terms[name] !== shown[name])
}
