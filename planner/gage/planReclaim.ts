import { LoanInput } from '../../schemas/gage.ts'
import { formatMoney, money } from '../amount.ts'
import { read } from '../contract.ts'
import { defineTransaction } from '../operation.ts'
import { approve, erc20At, step, summary } from '../steps.ts'
import { checkRunning, getClosedBy, readOwnLoan, resolveLoanKey } from './loans.ts'
import { checkBalance, coreAt, identityChecks } from './market.ts'
import { describeCollateral, pickUp, planCollateralWithdrawal } from './pickUp.ts'

/** An approval, a repayment and a pickup, with room to spare for the L1 part. */
export const REPAYMENT_GAS = 1_000_000n

export const reclaim = defineTransaction({
  action: 'reclaim',
  tool: 'gage_reclaim',
  toolset: 'gage',
  title: 'Repay a loan',
  description:
    'Repays a running loan in full and takes its pledge back. Repaying early costs the same. On a loan that is already repaid it only picks up the pledge.',
  input: LoanInput,
  exit: true,
  resolve: resolveLoanKey,

  *plan(key, context) {
    const { wallet, head } = context
    const { engine, loanId } = key
    const loan = yield* readOwnLoan(context, key)
    const { asset, cap, endsAt } = loan
    const isRepaid = loan.state === 'REPAID'
    const wasRolled = getClosedBy(loan) === 'roll'
    const sums = { collateral: String(loan.collateral), cap: String(cap) }
    const view = { ...loan.pledge, ...key, ...sums, endsAt, asset, isRepaid, wasRolled }

    if (isRepaid) {
      const { steps, view: withdrawal } = yield* planCollateralWithdrawal(loan, context)
      return {
        view: { ...view, ...withdrawal },
        steps,
        bounds: { outflows: {}, tokenIds: [], approvals: [] },
        charges: [],
      }
    }

    checkRunning(loan, context, 'NOT_REPAYABLE')
    const { balance, allowance } = yield* read(head.number, {
      ...identityChecks(loan.generation),
      balance: erc20At(asset.token).balanceOf(wallet),
      allowance: erc20At(asset.token).allowance(wallet, engine),
    })
    checkBalance(balance, cap, asset)
    const { steps, approval } = approve({ token: asset.token, spender: engine, amount: cap, allowance })
    return {
      view,
      steps: [...steps, step('repay', coreAt(engine).reclaim(loan.id, wallet), { loanId }), pickUp(loan, wallet)],
      bounds: {
        outflows: { [asset.token]: view.cap },
        tokenIds: [{ token: engine, tokenId: loanId }],
        approvals: [approval],
      },
      charges: [],
    }
  },

  // The summary changes as the steps are mined, which must not stop a resumed run.
  drifts: { atMost: ['cap'] },

  describe(view) {
    // A view recorded by 0.2.1 has `wasRolled` but no `noCollateralReason`.
    const { amount, notes } = describeCollateral(view.wasRolled ? { ...view, noCollateralReason: 'roll' } : view)
    return {
      summary: summary(`Repay loan ${view.loanId}`, {
        Repay: view.isRepaid ? 'already repaid' : formatMoney(money(view.cap, view.asset)),
        'Take back': amount,
      }),
      notes,
    }
  },
})
