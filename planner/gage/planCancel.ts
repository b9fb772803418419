import { LoanInput } from '../../schemas/gage.ts'
import type { Step } from '../../schemas/plan.ts'
import { defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { step, summary } from '../steps.ts'
import { type Loan, readOwnLoan, resolveLoanKey } from './loans.ts'
import { coreAt } from './market.ts'
import { describeCollateral, pickUp, planCollateralWithdrawal } from './pickUp.ts'

export const cancelListing = ({ generation, id, loanId }: Loan): Step =>
  step('cancel_listing', coreAt(generation.core).cancelFunding(id), { loanId })

export const cancel = defineTransaction({
  action: 'cancel',
  tool: 'gage_cancel',
  toolset: 'gage',
  title: 'Cancel a listing',
  description: 'Withdraws a loan that is not funded yet and takes its pledge back. It costs only gas.',
  input: LoanInput,
  exit: true,
  resolve: resolveLoanKey,

  *plan(key, context) {
    const { loanId } = key
    const loan = yield* readOwnLoan(context, key)
    const { state } = loan
    if (state !== 'FUNDING' && state !== 'CANCELLED') throw refusal('NOT_CANCELLABLE', { loanId, state })
    if (loan.originator !== context.wallet) throw refusal('NOT_YOUR_LOAN', { loanId })
    const { steps, view } =
      state === 'FUNDING'
        ? { steps: [cancelListing(loan), pickUp(loan, context.wallet)], view: { collateral: String(loan.collateral) } }
        : yield* planCollateralWithdrawal(loan, context)
    return {
      view: { ...loan.pledge, ...key, ...view },
      steps,
      bounds: { outflows: {}, tokenIds: [{ token: key.engine, tokenId: loanId }], approvals: [] },
      charges: [],
    }
  },

  // The summary changes once the collateral is withdrawn, which must not stop a resumed run.
  drifts: {},

  describe(view) {
    const { amount, notes } = describeCollateral(view)
    return { summary: summary(`Cancel listing ${view.loanId}`, { 'Take back': amount }), notes }
  },
})
