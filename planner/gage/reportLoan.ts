import { zeroAddress } from 'viem'
import { LoanInput, LoanReport } from '../../schemas/gage.ts'
import { read } from '../contract.ts'
import { defineRead } from '../operation.ts'
import { findToken } from '../tokens.ts'
import { hasAutoSettlement } from './loanApproval.ts'
import { costBps } from './loanMath.ts'
import { getClosedBy, readLoan, resolveLoanKey, returnsPledge } from './loans.ts'
import { accountAt, coreAt } from './market.ts'
import { readStandingRolls, reportBlocker } from './readStandingRolls.ts'
import { findRollBlockers, isReadFailure } from './rollPreconditions.ts'
import { instructionOf, isOpen } from './standingRolls.ts'

export const loan = defineRead({
  action: 'loan',
  tool: 'gage_loan',
  toolset: 'gage',
  title: 'Read a loan',
  description:
    'One loan as the chain has it now: its state, amounts in base units, its end in Unix seconds, and what can be done with it. FUNDING means that it waits for lenders.',
  input: LoanInput,
  result: LoanReport,

  *plan(input, context) {
    const { network, head } = context
    const key = resolveLoanKey(input, network)
    const loan = yield* readLoan(context, key)
    const { state, generation, fundedAt } = loan
    const core = coreAt(key.engine)
    const isLoanOpen = isOpen(loan, head.timestamp)
    const { lenders, released, approved, instruction } = yield* read(head.number, {
      lenders: core.lenders(loan.id),
      released: accountAt(loan.account).released(),
      approved: isLoanOpen ? core.getApproved(loan.id) : undefined,
      instruction: instructionOf(loan),
    })
    const [blocker] = yield* findRollBlockers(isLoanOpen ? [{ loan, term: loan.term }] : [], context)
    const standingRolls = yield* readStandingRolls(instruction ? [loan] : [], context)

    const isRunning = state === 'ACTIVE' && isLoanOpen
    const isOwnAsset = loan.token === generation.asset
    const autoSettles = hasAutoSettlement(loan, approved)
    // `roll` accepts another term, and relies on its simulation where a view could not be read.
    const canRoll = !blocker || blocker.code === 'TERM_NOT_ALLOWED' || isReadFailure(blocker)
    const actions = {
      'cancel (the borrower, until it is funded)': state === 'FUNDING',
      'reclaim (the holder, before endsAt)': isRunning,
      'cash_out (the holder, before endsAt)': isRunning && generation.cashoutRouter && !isOwnAsset,
      'roll (the holder, before endsAt)': isRunning && !autoSettles && canRoll,
      'auto_roll (the holder)': isLoanOpen && !autoSettles && !blocker && generation.rolloverExecutor,
      'cancel_auto_roll (whoever set it)': instruction,
      'collect (the beneficiary, to pick up the pledge)': returnsPledge(loan) && !released,
    }
    return {
      ...key,
      state,
      borrower: loan.originator,
      reclaimRightHolder: loan.holder,
      token: loan.token,
      symbol: findToken(network, loan.token)?.symbol ?? null,
      collateral: String(loan.collateral),
      principal: String(loan.principal),
      repay: String(loan.cap),
      costBps: costBps(loan),
      term: loan.term,
      fundedQuarters: loan.filled,
      fundingDeadline: state === 'FUNDING' ? loan.fundingDeadline : null,
      fundedAt: fundedAt || null,
      endsAt: fundedAt ? loan.endsAt : null,
      lenders: [...new Set(lenders)].filter((lender) => lender !== zeroAddress),
      actions: Object.entries(actions).flatMap(([action, isPossible]) => (isPossible ? [action] : [])),
      closedBy: getClosedBy(loan),
      autoRoll: instruction
        ? { ...instruction, maxCost: `${instruction.maxCost}`, maxTopUp: `${instruction.maxTopUp}` }
        : null,
      autoRollBlocker: reportBlocker(standingRolls.get(loan)),
      autoSettles,
      asset: loan.asset,
    }
  },
})
