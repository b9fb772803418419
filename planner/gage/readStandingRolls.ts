import { zeroAddress } from 'viem'
import type { TallystickError } from '../../schemas/errors.ts'
import type { Address } from '../../schemas/primitives.ts'
import { money } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { orNull, type Results, readEach } from '../contract.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { erc20At } from '../steps.ts'
import { rollSums } from './loanMath.ts'
import type { Loan } from './loans.ts'
import { coreAt, registryAt } from './market.ts'
import { findReadFailure, findRollBlockers, isReadFailure } from './rollPreconditions.ts'
import { getWindowStart, type Instruction, instructionOf, isOpen } from './standingRolls.ts'

/** The keeper can execute the roll if `blocker` is undefined. `instruction` is undefined if it could not be read. */
export type StandingRoll = { instruction?: Instruction; blocker: TallystickError | undefined }

type InstructedLoan = { loan: Loan; instruction: Instruction; router: Address }
type BorrowerState = Results<ReturnType<typeof createBorrowerCalls>>

/** What one borrower's rolls on one core take from the shared allowance (`caps`) and balance (`topUps`). */
type RollTotals = Record<'caps' | 'topUps', bigint>

/**
 * The standing roll of each open loan whose holder has set one, or whose instruction could not be read. `now` is the
 * Unix time against which each instruction's `until` is compared.
 */
export function* readStandingRolls(
  loans: Loan[],
  context: Context,
  now = context.head.timestamp,
): Asking<Map<Loan, StandingRoll>> {
  const { head } = context
  const standingRolls = new Map<Loan, StandingRoll>()
  const openLoans = loans.filter((loan) => isOpen(loan, head.timestamp)).sort((a, b) => getEnd(a) - getEnd(b))
  const instructionCalls = openLoans.map((loan) => {
    const call = instructionOf(loan)
    // `orNull` returns null for a failed read, so a missing instruction is decoded as undefined.
    return { autoRolls: call && orNull({ ...call, decode: (output) => call.decode(output) ?? undefined }) }
  })
  const instructed: InstructedLoan[] = []
  for (const [index, row] of (yield* readEach(head.number, instructionCalls)).entries()) {
    const loan = openLoans[index] as Loan
    const [router, instruction] = [loan.generation.rolloverRouter, row.autoRolls]
    if (router && instruction?.borrower === loan.holder) instructed.push({ loan, instruction, router })
    else if (router && instruction === null)
      standingRolls.set(loan, { blocker: refusal('READ_FAILED', { contract: router, function: 'autoRolls' }) })
  }

  const marketBlockers = yield* findRollBlockers(
    instructed.map(({ loan, instruction }) => ({ loan, term: instruction.term })),
    context,
  )
  const borrowerCalls = instructed.map(createBorrowerCalls)
  const totalsByBorrower = new Map<string, RollTotals>()
  for (const [index, state] of (yield* readEach(head.number, borrowerCalls)).entries()) {
    const entry = instructed[index] as InstructedLoan
    const { loan, instruction } = entry
    const key = loan.generation.core + instruction.borrower
    const { caps, topUps } = totalsByBorrower.get(key) ?? { caps: 0n, topUps: 0n }
    const { topUp } = rollSums(loan.cap, loan.principal, state.feeBps ?? 0)
    const totals = { caps: caps + loan.cap, topUps: topUps + topUp }
    const blockers = [
      marketBlockers[index],
      findInstructionBlocker(entry, state, now),
      findFundingBlocker(entry, state, totals),
      findReadFailure(borrowerCalls[index] as ReturnType<typeof createBorrowerCalls>, state),
    ].filter((blocker) => blocker !== undefined)
    const knownBlocker = blockers.find((blocker) => !isReadFailure(blocker))
    if (!knownBlocker) totalsByBorrower.set(key, totals)
    standingRolls.set(loan, { instruction, blocker: knownBlocker ?? blockers[0] })
  }
  return standingRolls
}

/** The value of `autoRollBlocker` in a read's result. */
export const reportBlocker = ({ blocker }: Partial<StandingRoll> = {}): { code: string; message: string } | null =>
  blocker ? { code: blocker.code, message: blocker.message } : null

/** A listing has no end yet, and sorts after every funded loan. */
const getEnd = ({ state, endsAt }: Loan): number => (state === 'ACTIVE' ? endsAt : Number.MAX_SAFE_INTEGER)

function createBorrowerCalls({ loan: { id, generation }, instruction: { borrower }, router }: InstructedLoan) {
  const [core, asset] = [coreAt(generation.core), erc20At(generation.asset)]
  return {
    getApproved: orNull(core.getApproved(id)),
    isApprovedForAll: orNull(core.isApprovedForAll(borrower, router)),
    cashCredit: orNull(core.cashCredit(borrower)),
    allowance: orNull(asset.allowance(borrower, router)),
    balanceOf: orNull(asset.balanceOf(borrower)),
    feeBps: orNull(registryAt(generation.registry).feeBps()),
  }
}

function findInstructionBlocker(
  { loan, instruction }: InstructedLoan,
  { feeBps }: BorrowerState,
  now: number,
): TallystickError | undefined {
  const { executor, rollsLeft, until, window, maxCost, maxTopUp } = instruction
  const { generation, principal, cap, asset } = loan
  if (rollsLeft === 0 || until < Math.max(now, getWindowStart(loan, window))) return refusal('AUTO_ROLL_EXPIRED')
  if (executor !== zeroAddress && executor !== generation.rolloverExecutor) return refusal('KEEPER_REPLACED')
  if (feeBps === null) return undefined
  const { fee, topUp } = rollSums(cap, principal, feeBps)
  if (maxCost < fee) return refusal('MAX_COST_TOO_LOW', { minimum: money(fee, asset) })
  if (topUp > maxTopUp)
    return refusal('TOP_UP_TOO_HIGH', { topUp: money(topUp, asset), maxTopUp: money(maxTopUp, asset) })
  return undefined
}

/** `totals` includes this roll and every executable roll that is due before it. */
function findFundingBlocker(
  { loan: { state, asset }, router }: InstructedLoan,
  { getApproved, isApprovedForAll, allowance, balanceOf, cashCredit }: BorrowerState,
  { caps, topUps }: RollTotals,
): TallystickError | undefined {
  if (isApprovedForAll === false && getApproved !== null && getApproved !== router) return refusal('ROLL_NOT_APPROVED')
  if (allowance !== null && allowance < caps)
    return refusal('ROLL_ALLOWANCE_TOO_LOW', { required: money(caps, asset), allowance: money(allowance, asset) })
  // A listing's payout is not in `cashCredit` yet.
  if (state !== 'ACTIVE' || balanceOf === null || cashCredit === null) return undefined
  // The router pays out `cashCredit` before it pulls the old cap.
  const available = balanceOf + cashCredit
  if (available >= topUps) return undefined
  return refusal('ROLL_BALANCE_TOO_LOW', { required: money(topUps, asset), available: money(available, asset) })
}
