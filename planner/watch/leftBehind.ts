import type { Address } from '../../schemas/primitives.ts'
import type { Finding } from '../../schemas/watch.ts'
import { formatMoney, money, totalByToken } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { findDues } from '../gage/dues.ts'
import { type Accounts, describeGap, readAccounts } from '../gage/walletLoans.ts'
import type { Context } from '../operation.ts'
import { DAY } from '../time.ts'
import { tokenAt } from '../tokens.ts'
import { checking, unchecked } from './finding.ts'
import { forfeited } from './judgeDebts.ts'

const FORFEIT_TOLD_SECONDS = 7 * DAY
const UNCOLLECTED = 'what is uncollected'

/** Money that waits to be collected, and pledges that were lately lost. Both take every loan that the wallet has had. */
export function* leftBehind(context: Context): Asking<Finding[]> {
  const accounts = yield* attempt(readAccounts(context.network.gage.generations, context))
  if (!succeeded(accounts)) return [UNCOLLECTED, 'ended loans'].map((what) => unchecked(what, accounts.message))
  return [...(yield* checking(UNCOLLECTED, uncollected(accounts, context))), ...lostLately(accounts, context)]
}

/** sGAGE is left out: it grows by the second, so there would always be some. */
function* uncollected(accounts: Accounts, context: Context): Asking<Finding[]> {
  const { due, unread } = yield* findDues(accounts, context)
  const gains = due.flatMap(({ gains }) => gains).filter(({ as }) => as !== 'rewards')
  const waiting = Object.entries(totalByToken(gains.map(({ token, amount }) => ({ [token]: `${amount}` })))).map(
    ([token, amount]) => formatMoney(money(amount, tokenAt(context.network, token as Address))),
  )
  const message = `Waiting to be collected: ${waiting.join(', ')}. Run \`tallystick do collect\`.`
  return [
    ...(waiting.length ? [{ code: 'UNCOLLECTED', level: 'warning', about: 'collect', message } as const] : []),
    ...unread.map((gap) => unchecked(`${UNCOLLECTED} at ${gap.of}`, describeGap(gap))),
  ]
}

/** A default burns the loan's right, so without this a lost pledge would look like a loan that was dealt with. */
function lostLately({ accounts, gaps }: Accounts, { head }: Context): Finding[] {
  const since = head.timestamp - FORFEIT_TOLD_SECONDS
  const lost = accounts
    .flatMap(({ loans }) => loans)
    .filter(({ state, endsAt }) => state === 'DEFAULTED' && endsAt > since)
  return [...lost.map(forfeited), ...gaps.map((gap) => unchecked(`the ended loans of ${gap.of}`, describeGap(gap)))]
}
