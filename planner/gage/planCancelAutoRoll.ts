import { LoanInput } from '../../schemas/gage.ts'
import type { Step } from '../../schemas/plan.ts'
import { attempt, succeeded } from '../attempt.ts'
import { read } from '../contract.ts'
import { defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { erc20At, step, summary } from '../steps.ts'
import { readOwnLoan, resolveLoanKey } from './loans.ts'
import { coreAt, offersRolls, rolloverAt } from './market.ts'
import { instructionOf, neededByOthers } from './standingRolls.ts'

export const cancelAutoRoll = defineTransaction({
  action: 'cancel_auto_roll',
  tool: 'gage_cancel_auto_roll',
  toolset: 'gage',
  title: 'Stop rolling a loan',
  description:
    "Ends a loan's standing roll, and takes back the approvals that no other loan needs, also after the rolls have ended. The loan must then be repaid or rolled by hand before its end.",
  input: LoanInput,
  exit: true,
  isOffered: offersRolls,
  resolve: resolveLoanKey,

  *plan(key, context) {
    const { wallet, head } = context
    const loan = yield* readOwnLoan(context, key)
    const router = loan.generation.rolloverRouter
    if (!router) throw refusal('ROLLOVER_CLOSED')
    const [core, asset] = [coreAt(key.engine), erc20At(loan.asset.token)]
    const { instruction, allowance, isOperator } = yield* read(head.number, {
      instruction: instructionOf(loan),
      allowance: asset.allowance(wallet, router),
      isOperator: core.isApprovedForAll(wallet, router),
    })

    // If the other loans cannot be read, their approvals stay as they are.
    const needed = yield* attempt(neededByOthers(loan, router, context))
    const steps: Step[] = []
    if (succeeded(needed) && allowance > needed)
      steps.push(step('revoke', asset.approve(router, needed), { optional: true }))
    if (needed === 0n && isOperator)
      steps.push(step('revoke_all_loans', core.setApprovalForAll(router, false), { optional: true }))
    const rollsLeft = instruction?.borrower === wallet ? instruction.rollsLeft : undefined
    // The cancellation comes last: once it is mined there is nothing left to plan from.
    if (rollsLeft !== undefined)
      steps.push(
        step('cancel_auto_roll', rolloverAt(router).cancelAutoRoll(loan.id), { loanId: key.loanId, final: true }),
      )
    if (steps.length === 0) throw refusal('NO_AUTO_ROLL', { loanId: key.loanId })
    return {
      view: { ...loan.pledge, ...key, rollsLeft: rollsLeft ?? 0, keepsApprovals: needed !== 0n },
      steps,
      bounds: {
        outflows: {},
        tokenIds: [],
        approvals: [{ token: loan.asset.token, spender: router, amount: String(allowance) }],
      },
      charges: [],
    }
  },

  describe: (view) => ({
    summary: summary(`Stop rolling loan ${view.loanId}`, { 'Rolls given up': String(view.rollsLeft) }),
    notes: view.keepsApprovals
      ? ["The router keeps the approvals that this wallet's other standing rolls may need."]
      : [],
  }),
})
