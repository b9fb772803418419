import { type Draft, type EventOf, Key, keyOf, type LedgerEvent } from '../schemas/events.ts'
import type { Payment } from '../schemas/pay.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Bounds, Charge, Sent } from '../schemas/plan.ts'
import * as budget from './budget.ts'
import * as controls from './controls.ts'
import { HOUR } from './time.ts'

/** How long a run may be silent before another may take over. A payment can wait longer on its seller. */
const PATIENCE_SECONDS = { lease: 30, payment: 90 }
/** And longer still on a person. */
export const APPROVAL_SECONDS = 900
/** How long others stand back for a way out that is waiting. */
export const QUEUE_SECONDS = 5
/** How far the clocks of processes that share a ledger may differ and still respect each other's runs. */
const CLOCK_SLACK_SECONDS = 30
export const MOST_FAILURES_KEPT = 1000
/** A caller who gets a receipt without the seller's reply keeps retrying. For this long no retry pays again. */
export const RECEIPT_RETENTION_SECONDS = HOUR

/** An intent whose caller has not been given a final result. */
export type OpenIntent = Pick<
  EventOf<'Started'>,
  'id' | 'action' | 'fingerprint' | 'chainId' | 'lease' | 'purchase'
> & {
  /** Its latest run: the only one that may sign for it or close it. */
  run: number
  /** Left out once that run has ended or been taken over. */
  activeUntil?: number
  /** While its run waits on one question: when the lease would have expired without the renewals of that wait. */
  stalledAt?: number
  /** That of its latest run. */
  session?: number
  hold?: { charges: Charge[]; at: number; signed: boolean; session?: number }
  /** Those of its latest plan. */
  view?: JsonObject
  bounds?: Bounds
  sent: Sent[]
  payment?: Payment
  /** Whether the breaker has counted this payment. */
  hasFailed?: boolean
  /** It is done, and kept for a caller who was not there to be told, or who will ask again for want of a reply. */
  isDone?: boolean
  doneAt?: number
  isUnanswered?: boolean
  /** Set once a receipt without a reply has been delivered. An undelivered result never expires: it is archived. */
  keptUntil?: number
}

/** A signed transaction whose outcome is not known yet. Two share a nonce when one outbids the other. */
export type Flight = Pick<EventOf<'Signed'>, 'id' | 'chainId' | 'nonce' | 'txHash' | 'raw' | 'rehearsed'>

/** The fold of a wallet's ledger: all that a decision may depend on, as plain JSON. */
export type Books = {
  intentsStarted: number
  open: OpenIntent[]
  spent: budget.Spent
  /** Signed and not given back. */
  payments: { count: number; total: string }
  /** The times of the payments in a row that their sellers did not confirm. */
  failedAt?: number[]
  /** Whether any result has been archived. Until then no request looks one up. */
  hasArchive?: true
  controls: controls.Controls
  chains: Record<number, { lastMined?: { block: number; at: number }; flights?: Flight[]; exitWaitsUntil?: number }>
}

export const initialBooks: Books = {
  intentsStarted: 0,
  open: [],
  spent: {},
  payments: { count: 0, total: '0' },
  controls: {},
  chains: {},
}

export const openIntent = (books: Books, id: string): OpenIntent | undefined =>
  books.open.find((open) => open.id === id)

export const flightsOn = (books: Books, chainId: number): Flight[] => books.chains[chainId]?.flights ?? []

/** The seconds left of a wait. One that ends later than it can was set by a clock that is ahead, and counts as over. */
function secondsLeft(until: number | undefined, now: number, longest: number): number {
  const left = (until ?? 0) - now
  return left > 0 && left <= longest + CLOCK_SLACK_SECONDS ? left : 0
}

/** The seconds left of a lease. With `needsProgress`, renewals count only if the run had made progress. */
function getLeaseSeconds({ activeUntil, stalledAt, lease }: OpenIntent, now: number, needsProgress: boolean): number {
  const until = activeUntil && needsProgress ? (stalledAt ?? activeUntil) : activeUntil
  return secondsLeft(until, now, patience(lease, lease ? 0 : APPROVAL_SECONDS))
}

export const isActive = (intent: OpenIntent, now: number): boolean => getLeaseSeconds(intent, now, false) > 0

/** Active, and not stalled on one question. An exit operation waits for no other run. */
export const isProgressing = (intent: OpenIntent, now: number): boolean => getLeaseSeconds(intent, now, true) > 0

/** Nothing, unless `run` still holds its lease, has used a third of it, and keeps no exit operation waiting. */
export function renewLease(
  { id, run, isWaiting }: Pick<EventOf<'LeaseRenewed'>, 'id' | 'run' | 'isWaiting'>,
  { books, now }: { books: Books; now: number },
): Draft[] {
  const intent = openIntent(books, id)
  if (intent?.activeUntil === undefined || intent.run !== run) return []
  if (intent.lease && queuedSeconds(books, intent.chainId, now) > 0) return []
  const isDue = 3 * getLeaseSeconds(intent, now, !isWaiting) <= 2 * patience(intent.lease, 0)
  return isDue ? [{ type: 'LeaseRenewed', id, run, isWaiting }] : []
}

/** How much longer others stand back for a way out. */
export const queuedSeconds = (books: Books, chainId: number, now: number): number =>
  secondsLeft(books.chains[chainId]?.exitWaitsUntil, now, QUEUE_SECONDS)

export const isOutdated = ({ keptUntil = Infinity }: Pick<OpenIntent, 'keptUntil'>, now: number): boolean =>
  now >= keptUntil

/** The final step has gone through, so planning again would do the action twice. */
export const isAccomplished = ({ sent }: Pick<OpenIntent, 'sent'>): boolean =>
  sent.some(({ step, resolution }) => step.final && resolution?.outcome === 'succeeded')

export const budgetsOf = ({ spent, open }: Books): budget.Budgets => ({
  spent,
  holds: open.flatMap(({ chainId, hold, payment }) =>
    hold ? [{ chainId, charges: hold.charges, spentBy: payment && Number(payment.authorization.validBefore) }] : [],
  ),
})

export function evolve(books: Books, event: LedgerEvent): Books {
  switch (event.type) {
    case 'Queued':
      return onChain(books, event.chainId, { exitWaitsUntil: event.at + QUEUE_SECONDS })
    case 'Started':
      return start(books, event)
    case 'LeaseRenewed':
      return update(books, event, ({ stalledAt, activeUntil }) =>
        event.isWaiting ? { stalledAt: stalledAt ?? activeUntil } : {},
      )
    case 'Planned':
      return update(books, event, (intent) =>
        intent.run === event.run ? { view: event.plan.view, bounds: event.plan.bounds } : {},
      )
    case 'Held':
      return update(control(books, event), event, ({ session }) => ({
        hold: { charges: event.charges, at: event.at, signed: false, session },
      }))
    case 'ApprovalAsked': {
      // A plan holds the lease, so it gets no longer: a way out may be waiting for it.
      const silentFrom = event.at + (openIntent(books, event.id)?.lease ? 0 : APPROVAL_SECONDS)
      return update(control(books, event), { ...event, at: silentFrom }, () => ({}))
    }
    case 'ApprovalAnswered':
      return update(control(books, event), event, () => ({}))
    case 'PolicyBound':
    case 'Frozen':
    case 'Unfrozen':
      return control(books, event)
    case 'Signed': {
      const { id, chainId, nonce, txHash, raw, rehearsed, step } = event
      const flight = { id, chainId, nonce, txHash, raw, rehearsed }
      const next = onChain(books, chainId, { flights: [...flightsOn(books, chainId), flight] })
      return update(next, event, ({ sent, hold }) => ({
        sent: [...sent, { step, hash: txHash }],
        hold: hold && { ...hold, signed: step.final === true },
      }))
    }
    case 'Resolved':
      return resolve(books, event)
    case 'Authorized':
      return update(tally(books, event.payment, 1), event, ({ hold }) => ({
        payment: event.payment,
        hasFailed: false,
        isDone: false,
        hold: hold && { ...hold, at: event.at, signed: true },
      }))
    case 'Settled':
    case 'Lapsed':
    case 'Released': {
      const intent = openIntent(books, event.id)
      if (intent?.payment?.authorization.nonce !== event.nonce) return books
      const spent = event.type === 'Settled' ? spend(books, intent, event.at) : books
      return update(event.type === 'Released' ? tally(spent, intent.payment, -1) : spent, event, () => ({
        hold: undefined,
        payment: undefined,
        // The `Finished` that follows is ignored if its run was taken over, and the result must outlive that.
        isDone: event.type !== 'Released',
        doneAt: event.at,
      }))
    }
    case 'Archived':
      return { ...books, hasArchive: true, open: books.open.filter(({ id }) => id !== event.id) }
    case 'Delivered':
      return {
        ...books,
        open: books.open.flatMap((open) => (open.id === event.id && open.isDone ? deliver(open, event.at) : [open])),
      }
    case 'Finished':
      return end(noteFailure(books, event), event)
    case 'Refused':
      return end(books, event)
    default:
      return books
  }
}

const control = (books: Books, event: LedgerEvent): Books => ({
  ...books,
  controls: controls.evolve(books.controls, event),
})

/** Runs that fell silent lose their place here, in the stream's order, so no two clocks have to agree on it. */
function start(books: Books, event: EventOf<'Started'>): Books {
  const { id, action, fingerprint, chainId, lease, purchase, session, seq, at } = event
  const swept = books.open.flatMap((intent) => {
    // Up to 0.2.1, a retry without an id started anew after a day, so the caller of that result has had another.
    const isSuperseded = intent.isDone && !event.named && intent.fingerprint === fingerprint
    if (isSuperseded || isOutdated(intent, at)) return []
    const isRival = intent.lease === lease && (!lease || intent.chainId === chainId)
    // A chain has one lease, so whichever run held it has expired, or has stalled and gives way to an exit operation.
    return isRival && (lease || !isActive(intent, at)) ? setAside(intent) : [intent]
  })
  const earlier = swept.find((intent) => intent.id === id)
  const intent = {
    id,
    action,
    fingerprint,
    chainId,
    lease,
    purchase,
    sent: [],
    ...earlier,
    session,
    run: seq,
    activeUntil: patience(lease, at),
    stalledAt: undefined,
  }
  const open = [...swept.filter((other) => other !== earlier), intent]
  return { ...books, intentsStarted: books.intentsStarted + 1, open }
}

function resolve(books: Books, event: EventOf<'Resolved'>): Books {
  const { chainId, txHash, resolution } = event
  const flights = flightsOn(books, chainId)
  const flight = flights.find((candidate) => candidate.txHash === txHash)
  // Two processes can learn the same outcome.
  if (!flight) return books

  const { block } = resolution
  const losers =
    resolution.outcome === 'replaced' ? [] : flights.filter((other) => other !== flight && other.nonce === flight.nonce)
  const lastMined = resolution.outcome === 'replaced' ? books.chains[chainId]?.lastMined : { block, at: event.at }
  let next = onChain(books, chainId, {
    lastMined,
    flights: flights.filter((other) => other !== flight && !losers.includes(other)),
  })
  for (const { id, txHash: lost } of losers) {
    next = land(next, { ...event, id, txHash: lost, resolution: { outcome: 'replaced', block, replacedBy: txHash } })
  }
  return land(next, event)
}

function land(books: Books, event: EventOf<'Resolved'>): Books {
  const { id, txHash, resolution, at } = event
  const intent = openIntent(books, id)
  if (!intent) return books
  const sent = intent.sent.map((sent) => (sent.hash === txHash ? { ...sent, resolution } : sent))
  const isCounted = intent.hold?.signed === true
  const isSpent = isCounted && resolution.outcome === 'succeeded'
  // A repriced step has two transactions and one hold, which stays while either may yet be mined.
  const isOver = isSpent || (isCounted && sent.every(({ resolution }) => resolution))
  return update(isSpent ? spend(books, intent, at) : books, event, () => ({
    sent,
    hold: isOver ? undefined : intent.hold,
  }))
}

function end(books: Books, event: EventOf<'Finished' | 'Refused'>): Books {
  const intent = openIntent(books, event.id)
  if (!intent || (event.run !== undefined && event.run !== intent.run)) return books
  const finished = event.type === 'Finished' ? event : undefined
  const isFinal = keyOf(event) === Key.done(event.id)
  const isDone = isFinal || intent.isDone
  // An ending without a run is the reconciler's, which has no caller.
  const isDelivered = isFinal && event.run !== undefined && !finished?.open
  const isUnanswered = isFinal && finished?.outcome.fault !== undefined
  // Whatever the run believed, money that moved or still may is not forgotten until a final result records it.
  const isOwed = intent.payment || isAccomplished(intent) || intent.sent.some(({ resolution }) => !resolution)
  const staysOpen = isDone ? isUnanswered || !isDelivered : isOwed || finished?.open
  const keptUntil = isDelivered ? event.at + RECEIPT_RETENTION_SECONDS : undefined
  const left = staysOpen ? setAside({ ...intent, isDone, doneAt: event.at, isUnanswered, keptUntil }) : []
  return { ...books, open: books.open.flatMap((open) => (open === intent ? left : [open])) }
}

const deliver = (intent: OpenIntent, at: number): OpenIntent[] =>
  intent.isUnanswered ? [{ ...intent, keptUntil: intent.keptUntil ?? at + RECEIPT_RETENTION_SECONDS }] : []

/** An intent without its run. A hold that nothing was signed for is released, and one that signed nothing is forgotten. */
function setAside(intent: OpenIntent): OpenIntent[] {
  if (intent.sent.length === 0 && !intent.payment && (intent.lease || !intent.isDone)) return []
  return [{ ...intent, activeUntil: undefined, hold: intent.hold?.signed ? intent.hold : undefined }]
}

function tally(books: Books, { terms }: Payment, by: 1 | -1): Books {
  const { count, total } = books.payments
  return { ...books, payments: { count: count + by, total: String(BigInt(total) + BigInt(by) * BigInt(terms.amount)) } }
}

/** Only a seller's answer to a signed payment counts, and once. Our own refusals never do. */
function noteFailure(books: Books, event: EventOf<'Finished'>): Books {
  const { payment, fault } = event.outcome
  if (!payment || event.run === undefined) return books
  if (!fault) return { ...books, failedAt: undefined }
  if (openIntent(books, event.id)?.hasFailed !== false) return books
  const failedAt = [...(books.failedAt ?? []), event.at].slice(-MOST_FAILURES_KEPT)
  return update({ ...books, failedAt }, event, () => ({ hasFailed: true }))
}

function spend(books: Books, { chainId, hold }: OpenIntent, at: number): Books {
  return { ...books, spent: budget.evolve(books.spent, { chainId, charges: hold?.charges ?? [] }, at) }
}

/** Each event of a run that still holds its place also extends it. */
function update(
  books: Books,
  { id, run, at }: { id: string; run?: number; at: number },
  change: (intent: OpenIntent) => Partial<OpenIntent>,
): Books {
  const open = books.open.map((intent) => {
    if (intent.id !== id) return intent
    const isExtended = intent.run === run && intent.activeUntil !== undefined
    const extension = isExtended && { activeUntil: patience(intent.lease, at), stalledAt: undefined }
    return { ...intent, ...extension, ...change(intent) }
  })
  return { ...books, open }
}

const patience = (lease: boolean, at: number): number => at + PATIENCE_SECONDS[lease ? 'lease' : 'payment']

const onChain = (books: Books, chainId: number, change: Books['chains'][number]): Books => ({
  ...books,
  chains: { ...books.chains, [chainId]: { ...books.chains[chainId], ...change } },
})
