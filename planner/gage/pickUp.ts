import type { Step } from '../../schemas/plan.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { TokenRef } from '../../schemas/results.ts'
import { formatMoney, money } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { read } from '../contract.ts'
import type { Context } from '../operation.ts'
import { step } from '../steps.ts'
import { getClosedBy, type Loan } from './loans.ts'
import { accountAt, coreAt } from './market.ts'

/** Optional, so that a paused pledge never stands in the way of repaying or cancelling. */
export const pickUp = ({ generation, id, loanId }: Loan, wallet: Address): Step =>
  step('receive_collateral', coreAt(generation.core).withdrawCollateral(id, wallet), { loanId, optional: true })

/** Why a closed loan's collateral does not return to the wallet, and the note that a preview shows for it. */
const NO_COLLATERAL_NOTES = {
  roll: 'This loan was rolled. Its pledge now backs the new loan, which is the one to repay: portfolio gives its id.',
  cash_out: 'This loan was cashed out. Its collateral was sold, and does not return.',
  other_beneficiary: "This loan's collateral was assigned to another address when it was repaid.",
  withdrawn: "This loan's collateral has already been withdrawn.",
}

/** `collateral` is the amount that the plan returns to the wallet. `noCollateralReason` is set if that is zero. */
export type CollateralView = { collateral: string; noCollateralReason?: keyof typeof NO_COLLATERAL_NOTES }

/** What is left to do for a loan that is already closed. */
export function* planCollateralWithdrawal(
  loan: Loan,
  { wallet, head }: Context,
): Asking<{ steps: Step[]; view: CollateralView }> {
  if (loan.collateralBeneficiary !== wallet)
    return { steps: [], view: { collateral: '0', noCollateralReason: getClosedBy(loan) ?? 'other_beneficiary' } }
  const { released } = yield* read(head.number, { released: accountAt(loan.account).released() })
  return released
    ? { steps: [], view: { collateral: '0', noCollateralReason: 'withdrawn' } }
    : { steps: [pickUp(loan, wallet)], view: { collateral: String(loan.collateral) } }
}

/** The summary row's value and the notes for `view`. */
export function describeCollateral(view: CollateralView & TokenRef): { amount: string; notes: string[] } {
  return view.noCollateralReason
    ? { amount: 'nothing', notes: [NO_COLLATERAL_NOTES[view.noCollateralReason]] }
    : { amount: formatMoney(money(view.collateral, view)), notes: [] }
}
