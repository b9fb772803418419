import type { TallystickError } from '../../schemas/errors.ts'
import { isSpending, Key } from '../../schemas/events.ts'
import { NoInput } from '../../schemas/gage.ts'
import { type Allowance, SpendingReport, type Terms } from '../../schemas/pay.ts'
import type { Policy } from '../../schemas/policy.ts'
import type { PaymentToApprove } from '../../schemas/questions.ts'
import type { View } from '../admit.ts'
import { money, sum } from '../amount.ts'
import { type Asking, ask } from '../ask.ts'
import { type Books, budgetsOf, MOST_FAILURES_KEPT } from '../books.ts'
import { LONGEST_WINDOW, used } from '../budget.ts'
import { leftOf, limitCheck, limitOf, paymentCharges } from '../limits.ts'
import type { ReadOperation, Setting } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { DAY } from '../time.ts'
import { paymentToken } from './chains.ts'

// A session's total rides on its last settlement, which the store finds by key. No fold has to remember old sessions.
// Each view here was made with `sessionKeys` first among its keys.

export const sessionKeys = (session: number | undefined): string[] =>
  session === undefined ? [] : [Key.session(session)]

export const settledInSession = ({ found: [last] }: Pick<View, 'found'>): bigint =>
  BigInt((isSpending(last) && last.session?.spent) || 0)

function usedInSession(view: View, session: number | undefined): bigint {
  if (session === undefined) return 0n
  const held = view.books.open.flatMap(({ hold }) => (hold?.session === session ? hold.charges : []))
  return settledInSession(view) + sum(held.filter(({ budget }) => budget === 'pay').map(({ amount }) => amount))
}

/** What is held or spent, on every chain. */
export function usage(view: View, { session, network }: Setting): PaymentToApprove['spent'] {
  const budgets = budgetsOf(view.books)
  const within = (seconds: number): string => `${used(budgets, { budget: 'pay' }, network.chainId, view.now - seconds)}`
  return { session: `${usedInSession(view, session)}`, day: within(DAY), week: within(LONGEST_WINDOW) }
}

/** Failures count together only if they fall within one cooldown. */
function breakerOf({ failedAt = [] }: Books, { pay: { breaker } }: Policy, now: number): SpendingReport['breaker'] {
  if (!breaker) return { failures: failedAt.length, trippedUntil: null }
  const lastAt = failedAt.at(-1) ?? -Infinity
  const until = lastAt + breaker.cooldownSeconds
  const failures = now < until ? failedAt.filter((at) => at >= lastAt - breaker.cooldownSeconds).length : 0
  return { failures, trippedUntil: failures >= Math.min(breaker.failures, MOST_FAILURES_KEPT) ? until : null }
}

/** Gives a check to run at the moment of holding: the refusal, if a wrong domain, the breaker or a cap stops this payment. */
export function* paymentCheck(terms: Terms, setting: Setting): Asking<(view: View) => TallystickError | undefined> {
  const { network, policy, session } = setting
  const unit = paymentToken(network, terms)
  const { chainId, token, domain } = terms
  if ((yield* ask('verifyDomain', { chainId, token, domain })) === false) {
    return () => refusal('DOMAIN_MISMATCH', { symbol: unit.symbol, chainId, token, ...domain })
  }
  const overLimit = yield* limitCheck(paymentCharges(terms, network), setting, unit)

  function overSession(view: View): TallystickError | undefined {
    const limit = policy.pay.perSession
    const left = leftOf(limit, usedInSession(view, session))
    if (left === null || BigInt(terms.amount) <= BigInt(left)) return undefined
    const amounts = { asked: money(terms.amount, unit), limit: money(`${limit}`, unit), left: money(left, unit) }
    return refusal('SPEND_LIMIT_SESSION', { budget: 'pay', ...amounts })
  }

  return (view) => {
    const { failures, trippedUntil } = breakerOf(view.books, policy, view.now)
    if (trippedUntil) return refusal('CIRCUIT_OPEN', { failures, seconds: trippedUntil - view.now })
    // The shortest period that is exceeded is the one to name.
    const excess = overLimit(view)
    return excess?.code === 'SPEND_LIMIT' ? excess : (overSession(view) ?? excess)
  }
}

const allowance = (setting: string | undefined, used: string): Allowance => ({
  limit: limitOf(setting),
  used,
  left: leftOf(setting, used),
})

export function spendingIn(setting: Setting, view: View): SpendingReport {
  const { books, now } = view
  const { perAction, perSession, perDay, perWeek } = setting.policy.pay
  const { session, day, week } = usage(view, setting)
  return {
    perPayment: limitOf(perAction),
    session: perSession === undefined ? null : allowance(perSession, session),
    day: allowance(perDay, day),
    week: allowance(perWeek, week),
    ...books.payments,
    unknown: books.open.flatMap(({ id, payment }) =>
      payment ? [{ id, amount: payment.terms.amount, validBefore: Number(payment.authorization.validBefore) }] : [],
    ),
    breaker: breakerOf(books, setting.policy, now),
  }
}

export const spending: ReadOperation<'spending', typeof NoInput, typeof SpendingReport> = {
  kind: 'read',
  action: 'spending',
  tool: 'x402_spending',
  toolset: 'pay',
  title: 'Read what has been spent on payments',
  description:
    'The limits on payments with what is used and left of each, in millionths of a dollar, and the payments whose outcome is not known yet. Only the owner can change the limits.',
  input: NoInput,
  result: SpendingReport,
  needsWallet: true,
  offline: true,

  *plan(_input, setting, view) {
    return spendingIn(setting, { ...view, now: yield* ask('time') })
  },
}
