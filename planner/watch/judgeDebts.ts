import type { Finding } from '../../schemas/watch.ts'
import { formatMoney, money } from '../amount.ts'
import type { Loan } from '../gage/loans.ts'
import { isReadFailure } from '../gage/rollPreconditions.ts'
import { getWindowStart } from '../gage/standingRolls.ts'
import { DAY } from '../time.ts'
import { loanFinding, roughly } from './finding.ts'
import type { Debt, Debts } from './readDebts.ts'
import { capsOf, dueAt, rollWindow, type Timing } from './repayments.ts'

const pledgeOf = ({ collateral, pledge }: Loan): string => formatMoney(money(collateral, pledge))
const opensAt = (loan: Debt): number => getWindowStart(loan, rollWindow(loan))

export const forfeited = (loan: Loan): Finding =>
  loanFinding(loan, 'FORFEITED', 'warning', `ended unpaid, which forfeits ${pledgeOf(loan)}.`)

/** What is amiss with the loans in one asset. */
export function judgeDebts(debts: Debts, { now, chainTime, every }: Timing): Finding[] {
  const { asset, loans } = debts
  const funds = debts.balance + debts.credit
  const amount = (raw: bigint): string => formatMoney(money(raw, asset))
  const running = loans.filter(({ endsAt }) => chainTime < endsAt)
  const findings = loans.filter(({ endsAt }) => chainTime >= endsAt).map(forfeited)
  const inDanger: Debt[] = []

  for (const loan of running) {
    const { standing, endsAt } = loan
    const isNear = endsAt - now <= DAY
    const ends = `ends in ${roughly(endsAt - now)}`
    const stake = loan.autoSettles
      ? `Unless ${amount(loan.cap)} is repaid, gage's keeper is to sell ${pledgeOf(loan)} in its last 15 minutes. If it fails to, that is forfeited.`
      : `Roll it or repay ${amount(loan.cap)}, or ${pledgeOf(loan)} is forfeited.`
    const blocker = standing?.blocker
    const isRollExecutable = standing && !blocker
    const isMissed = now >= Math.min(opensAt(loan) + rollWindow(loan) / 2, Math.max(dueAt(loan, every), opensAt(loan)))
    if (isNear && (!isRollExecutable || isMissed)) inDanger.push(loan)

    if (blocker && !isReadFailure(blocker)) {
      const rest = `${ends}, and its standing roll cannot be made. ${blocker.message} Unless it is rolled or ${amount(loan.cap)} is repaid, ${pledgeOf(loan)} is forfeited.`
      findings.push(loanFinding(loan, 'ROLL_BLOCKED', isNear ? 'urgent' : 'warning', rest))
    } else if (isRollExecutable && isMissed) {
      const rest = `${ends}, and gage's keeper, who has had ${roughly(now - opensAt(loan))} to roll it, has not. ${stake}`
      findings.push(loanFinding(loan, 'ROLL_MISSED', 'urgent', rest))
    } else if (isRollExecutable && isNear) {
      const rest = `${ends}. gage's keeper is to roll it in its last ${roughly(endsAt - opensAt(loan))}.`
      findings.push(loanFinding(loan, 'NEAR_END', 'notice', rest))
    } else if (isNear) {
      const level = now >= opensAt(loan) ? 'urgent' : 'warning'
      const rollStatus = standing ? 'and its standing roll could not be checked' : 'with no standing roll'
      findings.push(loanFinding(loan, 'NEAR_END', level, `${ends}, ${rollStatus}. ${stake}`))
    }
  }

  if (capsOf(running) > funds) {
    findings.push({
      code: 'TOO_LITTLE_TO_REPAY',
      level: capsOf(inDanger) > funds ? 'urgent' : 'warning',
      about: asset.token,
      message: `Repaying every ${asset.symbol} loan takes ${amount(capsOf(running))}, and the wallet can pay ${amount(funds)}. Send it ${amount(capsOf(running) - funds)}.`,
    })
  }
  return findings
}
