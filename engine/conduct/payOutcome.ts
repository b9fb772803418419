import type { View } from '../../planner/admit.ts'
import { ask } from '../../planner/ask.ts'
import { type OpenIntent, openIntent } from '../../planner/books.ts'
import { LONGEST_WINDOW } from '../../planner/budget.ts'
import { type Evidence, findEvidence, receiptOf } from '../../planner/pay/evidence.ts'
import { sessionKeys, settledInSession } from '../../planner/pay/spending.ts'
import { faultOf, refusal } from '../../planner/refusals.ts'
import type { TallystickError } from '../../schemas/errors.ts'
import type { Draft, Outcome } from '../../schemas/events.ts'
import type { Payment } from '../../schemas/pay.ts'
import { type Conduct, commit, finished } from './run.ts'

type Circumstances = { isConfirmed?: boolean; isCallerGone: boolean; isLapsed?: boolean }

/** By then it counts against no limit, and keeping it open would only slow every later event. */
export const hasLapsed = ({ authorization }: Payment, now: number): boolean =>
  now >= Number(authorization.validBefore) + LONGEST_WINDOW

/** Ends a run on what its seller confirmed or the chain shows. */
export function* conclude(
  intent: OpenIntent,
  payment: Payment,
  evidence: Evidence,
  { isConfirmed }: { isConfirmed?: boolean } = {},
): Conduct {
  const isCallerGone = (yield* ask('caller')) === 'gone'
  const decide = (view: View): Draft[] => conclusion(intent, payment, evidence, view, { isConfirmed, isCallerGone })
  yield* commit(decide, sessionKeys(intent.hold?.session))
}

/** Closes an abandoned payment, if the chain can now say how or it has lapsed. Once time is up, no node is asked. */
export function* reconcile(intent: OpenIntent, payment: Payment): Conduct {
  const evidence: Evidence = (yield* ask('caller')) === 'waiting' ? yield* findEvidence(payment) : { state: 'unknown' }
  yield* commit((view) => {
    const isLapsed = hasLapsed(payment, view.now)
    if (evidence.state === 'unknown' && !isLapsed) return []
    // While we asked, someone may have resumed it, or even signed another in its place.
    const isUnchanged = openIntent(view.books, intent.id)?.run === intent.run && isStillOpen(intent, payment, view)
    return isUnchanged ? conclusion(intent, payment, evidence, view, { isCallerGone: true, isLapsed }) : []
  }, sessionKeys(intent.hold?.session))
}

const isStillOpen = ({ id }: OpenIntent, { authorization }: Payment, { books }: View): boolean =>
  openIntent(books, id)?.payment?.authorization.nonce === authorization.nonce

function conclusion(
  intent: OpenIntent,
  payment: Payment,
  evidence: Evidence,
  view: View,
  { isConfirmed, isCallerGone, isLapsed }: Circumstances,
): Draft[] {
  const { id, hold } = intent
  const { nonce } = payment.authorization
  const end = (status: Outcome['status'], error: TallystickError | undefined, open: boolean): Draft =>
    finished(intent, { status, fault: error && faultOf(error), payment: receiptOf(payment, evidence) }, open)
  // Whoever closed it first has already added it to its session.
  const session =
    hold?.session !== undefined && isStillOpen(intent, payment, view)
      ? { id: hold.session, spent: String(settledInSession(view) + BigInt(payment.terms.amount)) }
      : undefined

  switch (evidence.state) {
    case 'settled':
      return [
        { type: 'Settled', id, nonce, session },
        end('done', isConfirmed ? undefined : refusal('PAID_WITHOUT_REPLY'), isCallerGone),
      ]
    case 'released':
      return [{ type: 'Released', id, nonce }, end('stopped', refusal('PAYMENT_EXPIRED'), false)]
    case 'unknown':
      // Only `reconcile` sets `isLapsed`: this ending cannot be `open`, so it could not record that a run's caller left.
      return isLapsed
        ? [{ type: 'Lapsed', id, nonce, session }, end('stopped', refusal('PAYMENT_LAPSED'), false)]
        : [end('stopped', refusal('OUTCOME_UNKNOWN', { id }), true)]
  }
}
