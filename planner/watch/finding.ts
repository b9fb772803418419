import type { Finding } from '../../schemas/watch.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import type { Loan } from '../gage/loans.ts'
import { DAY, formatDuration, HOUR } from '../time.ts'

export const unchecked = (what: string, why: string): Finding => ({
  code: 'UNCHECKED',
  level: 'unchecked',
  about: what,
  message: `Could not check ${what}. ${why}`,
})

/** A check that fails is a finding too, and hides no other. */
export function* checking(what: string, check: Asking<Finding[]>): Asking<Finding[]> {
  const found = yield* attempt(check)
  return succeeded(found) ? found : [unchecked(what, found.message)]
}

/** Rounded down, so that there is never less time left than it says. */
export function roughly(seconds: number): string {
  const unit = [DAY, HOUR, 60].find((size) => seconds >= 2 * size) ?? 1
  return formatDuration(Math.max(0, seconds - (seconds % unit)))
}

export const aboutLoan = ({ engine, loanId }: NonNullable<Finding['loan']>): Pick<Finding, 'about' | 'loan'> => ({
  about: `loan ${loanId} of ${engine}`,
  loan: { engine, loanId },
})

/** `rest` goes on from the loan's name. */
export const loanFinding = (
  { generation, loanId, asset, endsAt }: Loan,
  code: Finding['code'],
  level: Finding['level'],
  rest: string,
): Finding => ({
  code,
  level,
  ...aboutLoan({ engine: generation.core, loanId }),
  endsAt,
  message: `${asset.symbol} loan ${loanId} ${rest}`,
})
