import { type Application, type EventOf, Key, type LedgerEvent } from '../schemas/events.ts'
import type { Policy } from '../schemas/policy.ts'
import { GENERATED_ID_PREFIX, listArchivedResults } from './archive.ts'
import { type Books, isActive, isOutdated, isProgressing, type OpenIntent, openIntent, queuedSeconds } from './books.ts'

export type Applicant = Pick<Application, 'fingerprint' | 'chainId' | 'lease' | 'purchase'> & {
  requestId?: string
  /** A way out: repaying, cancelling, redeeming or collecting. */
  exit: boolean
}

/** What a decision may look at. `found` has the ledger's last event for each key that was asked for. */
export type View = { books: Books; now: number; found: (LedgerEvent | undefined)[] }

export type Admission =
  | { verdict: 'start'; id: string }
  /** Ask again under this id. */
  | { verdict: 'join'; id: string }
  | { verdict: 'repeat'; id: string; done: EventOf<'Finished'> }
  | { verdict: 'wait'; id: string; on?: string }
  | { verdict: 'refuse'; id: string; code: 'ID_REUSED' | 'ID_RESERVED' }

export const historyKeys = ({ requestId, fingerprint }: Applicant): string[] => [
  Key.archive(fingerprint),
  ...(requestId === undefined ? [] : [Key.done(requestId), Key.tried(requestId)]),
]

/** Decides whether a request is new, an old one to resume or answer again, or has to wait its turn. */
export function admit(applicant: Applicant, { books, now, found }: View, policy: Policy): Admission {
  const { requestId, fingerprint, chainId, lease, exit } = applicant
  const joined =
    requestId === undefined && (joinable(applicant, books, policy, now) ?? listArchivedResults(found[0], now)[0])
  if (joined) return { verdict: 'join', id: joined.id }
  const id = requestId ?? `${GENERATED_ID_PREFIX}${books.intentsStarted + 1}`
  const open = openIntent(books, id)

  if (requestId !== undefined) {
    const [, done, tried] = found as [unknown, EventOf<'Finished'>?, EventOf<'Finished' | 'Refused'>?]
    const earlier = open ?? done ?? tried
    if (earlier && earlier.fingerprint !== fingerprint) return { verdict: 'refuse', id, code: 'ID_REUSED' }
    const isYetToBeGiven =
      id.startsWith(GENERATED_ID_PREFIX) && Number(id.slice(GENERATED_ID_PREFIX.length)) > books.intentsStarted
    if (isYetToBeGiven) return { verdict: 'refuse', id, code: 'ID_RESERVED' }
    if (done) return { verdict: 'repeat', id, done }
  }

  // Whether a payment is a duplicate depends on whether its twin gets as far as signing.
  const isTwinUndecided = ({ purchase, hold }: OpenIntent): boolean =>
    requestId === undefined &&
    policy.pay.duplicateWindowSeconds > 0 &&
    purchase === applicant.purchase &&
    hold?.signed === false
  const blocker = books.open.find(
    (other) =>
      (exit ? isProgressing : isActive)(other, now) &&
      (other === open || (lease ? other.lease && other.chainId === chainId : isTwinUndecided(other))),
  )
  if (blocker) return { verdict: 'wait', id, on: blocker.id }
  if (lease && !exit && queuedSeconds(books, chainId, now) > 0) return { verdict: 'wait', id }
  return { verdict: 'start', id }
}

/** Without an id, an identical request is taken for a retry of one whose caller never learnt the outcome. */
function joinable(
  { fingerprint, lease }: Applicant,
  books: Books,
  policy: Policy,
  now: number,
): OpenIntent | undefined {
  return books.open.find((intent) => {
    if (intent.fingerprint !== fingerprint) return false
    if (lease || intent.isDone) return !isOutdated(intent, now)
    const { duplicateWindowSeconds } = policy.pay
    // With no window, identical payments at once are each a purchase. Within one, the second is refused instead.
    if (duplicateWindowSeconds === 0) return intent.payment && !isActive(intent, now)
    return intent.hold?.signed && now >= intent.hold.at + duplicateWindowSeconds
  })
}
