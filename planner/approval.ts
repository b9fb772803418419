import type { Application } from '../schemas/events.ts'
import type { Agreed, Plan } from '../schemas/plan.ts'
import type { Policy } from '../schemas/policy.ts'
import type { View } from './admit.ts'
import { livePetitions, type Petition } from './controls.ts'
import { limitOf } from './limits.ts'
import type { Setting } from './operation.ts'

export const isAboveThreshold = (dollars: string, { approvalAbove }: Policy): boolean =>
  BigInt(dollars) > BigInt(limitOf(approvalAbove) ?? dollars)

/** We have no price that we trust for another asset, so under any threshold a person sees all of those. */
export function planNeedsApproval({ opens, again }: Plan, { network, policy }: Setting): boolean {
  if (!opens || again || limitOf(policy.approvalAbove) === null) return false
  return opens.asset !== network.gage.usdg || isAboveThreshold(opens.amount, policy)
}

/** A yes that covers this request: the same content, no term that has become worse, and not spent on another. */
export const findApproval = (
  { books, now }: View,
  { id, fingerprint }: Application,
  worseThan: (terms: Agreed) => string | undefined,
): Petition | undefined =>
  livePetitions(books.controls, now).find(
    ({ isApproved, usedBy = id, terms, ...asked }) =>
      isApproved && asked.fingerprint === fingerprint && usedBy === id && !worseThan(terms),
  )
