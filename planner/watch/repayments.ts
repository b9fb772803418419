import type { Checkup } from '../../schemas/watch.ts'
import { sum } from '../amount.ts'
import { windowFor } from '../gage/standingRolls.ts'
import { HOUR } from '../time.ts'
import type { Debt, Debts } from './readDebts.ts'

/** For a check that is slow to read, and for its transactions to be mined. */
const SLACK_SECONDS = 300

/** `now` is the later of the clock and the chain's time, since an idle chain makes no blocks. */
export type Timing = { now: number; chainTime: number; every: number }

/** The keeper's window in seconds. Without an executable standing roll it is the default, so no repayment waits longer. */
export const rollWindow = ({ term, standing }: Debt): number =>
  windowFor(term, standing?.blocker ? undefined : standing?.instruction?.window)

/**
 * The keeper, or the agent, has until the last hour, or the last third of a short window. But two checks must still
 * fall before the end, so that one may fail.
 */
export const dueAt = (loan: Debt, every: number): number =>
  loan.endsAt - Math.max(Math.min(HOUR, Math.floor(rollWindow(loan) / 3)), 2 * every + SLACK_SECONDS)

export const capsOf = (loans: Debt[]): bigint => sum(loans.map(({ cap }) => cap))

/** Money is not kept back for a later loan: that one can still be rolled or funded, and these cannot. */
export function chooseRepayments({ balance, credit, loans }: Debts, timing: Timing): Checkup['due'] {
  const due = loans.filter((loan) => timing.chainTime < loan.endsAt && timing.now >= dueAt(loan, timing.every))
  const chosen = mostThatFits(due, balance + credit)
  let owed = 0n
  return due
    .filter((loan) => chosen.includes(loan))
    .map(({ generation: { core }, loanId, endsAt, cap }) => {
      owed += cap
      // The end tells this loan from one with the same id on another chain.
      return { engine: core, loanId, requestId: `watch:${core}:${loanId}:${endsAt}`, collectFirst: owed > balance }
    })
}

/**
 * A loan cannot be repaid in part, and the chain has no prices, so its size stands for its pledge's worth. This fills
 * from the largest down, starting at each loan in turn, and keeps the set that repays most.
 */
function mostThatFits(loans: Debt[], funds: bigint): Debt[] {
  if (capsOf(loans) <= funds) return loans
  const largestFirst = loans.toSorted((a, b) => Number(b.cap - a.cap))
  let best = { left: funds, taken: [] as Debt[] }
  for (const start of largestFirst.keys()) {
    const tried = { left: funds, taken: [] as Debt[] }
    for (const loan of largestFirst.slice(start)) {
      if (loan.cap > tried.left) continue
      tried.left -= loan.cap
      tried.taken.push(loan)
    }
    if (tried.left < best.left) best = tried
  }
  return best.taken
}
