// A loan's ERC-721 has one approved address, so `approve` for one router removes the approval of the other. That
// persists if the plan stops after its approval step.
import type { Address } from '../../schemas/primitives.ts'
import type { Asking } from '../ask.ts'
import { read } from '../contract.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { DAY } from '../time.ts'
import type { Loan } from './loans.ts'
import { coreAt } from './market.ts'
import { instructionOf } from './standingRolls.ts'

/** For a one-day loan, approving the cash-out router is the holder's consent to automatic settlement by gage's keeper. */
export const supportsAutoSettlement = ({ term }: Loan): boolean => term === DAY

/** `approved` is the core's `getApproved(loan.id)`. */
export const hasAutoSettlement = (loan: Loan, approved: Address | null | undefined): boolean =>
  supportsAutoSettlement(loan) && Boolean(approved) && approved === loan.generation.cashoutRouter

/** A roll removes the consent: its approval step overwrites it, and the new loan's id has no approval. */
export function checkNoAutoSettlement(loan: Loan, approved: Address): void {
  if (hasAutoSettlement(loan, approved)) throw refusal('ROLLOVER_CLOSED', { autoSettles: true })
}

/** Throws if approving `spender` for `loan` would remove the only approval with which its standing roll can execute. */
export function* checkApprovalUnused(loan: Loan, spender: Address, { wallet, head }: Context): Asking<void> {
  const { core: engine, rolloverRouter, retired } = loan.generation
  if (!rolloverRouter || retired) return
  const core = coreAt(engine)
  const { approved, isRouterOperator, isSpenderOperator } = yield* read(head.number, {
    approved: core.getApproved(loan.id),
    isRouterOperator: core.isApprovedForAll(wallet, rolloverRouter),
    isSpenderOperator: core.isApprovedForAll(wallet, spender),
  })
  if (approved !== rolloverRouter || isRouterOperator || isSpenderOperator) return
  const { instruction } = yield* read(head.number, { instruction: instructionOf(loan) })
  if (instruction?.borrower === wallet) throw refusal('APPROVAL_IN_USE', { loanId: loan.loanId })
}
