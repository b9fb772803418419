import type { View } from '../../planner/admit.ts'
import { type Books, type OpenIntent, openIntent } from '../../planner/books.ts'
import { barred } from '../../planner/controls.ts'
import type { Setting } from '../../planner/operation.ts'
import { faultOf, refusal } from '../../planner/refusals.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { Draft, EventOf, LedgerEvent, Outcome } from '../../schemas/events.ts'
import type { Question } from '../../schemas/questions.ts'

/**
 * Asks for events to be appended. `decide` sees the ledger at the very place where they would land, and may be
 * called again if another writer takes that place first.
 */
export type Commit = { kind: 'commit'; keys?: string[]; decide(view: View): Draft[] }

/**
 * One attempt at an intent, as a pure generator. Live, its questions go to the ports and its commits to the ledger.
 * In replay the same generator gets the recorded answers, and its commits are compared with the recorded events.
 * It is resumed after a commit with the new books, and dropped once it commits an ending.
 */
export type Conduct<Result = void> = Generator<Question | Commit, Result, unknown>

export type Ending = EventOf<'Finished' | 'Refused'>
export const isEnding = (event: LedgerEvent): event is Ending => event.type === 'Finished' || event.type === 'Refused'

export function* commit(decide: Commit['decide'], keys?: string[]): Conduct<Books> {
  return (yield { kind: 'commit', decide, keys }) as Books
}

/** A run of an intent that has been admitted: what it knows of the ledger, and the events that can end it. */
export class Run {
  readonly started: EventOf<'Started'>
  readonly setting: Setting
  /** A way out: repaying, cancelling, redeeming or collecting. */
  readonly exit: boolean
  books: Books
  /** As last seen. Another process may since have closed it. */
  intent: OpenIntent

  constructor(started: EventOf<'Started'>, setting: Setting, books: Books, exit: boolean) {
    this.exit = exit
    this.started = started
    this.setting = setting
    this.books = books
    this.intent = openIntent(books, started.id) as OpenIntent
  }

  see(books: Books): void {
    this.books = books
    this.intent = openIntent(books, this.started.id) ?? this.intent
  }

  /** Checked inside each commit that holds or signs, so that no takeover, freeze or new policy can slip past it. */
  barred({ books }: Pick<View, 'books'>): TallystickError | undefined {
    const { id, seq } = this.started
    const intent = openIntent(books, id)
    if (intent?.run !== seq || intent.activeUntil === undefined) return refusal('LEASE_LOST', { id })
    return this.exit ? undefined : barred(books.controls, this.started)
  }

  refused(error: TallystickError): Draft {
    const { id, action, fingerprint } = this.started
    return { type: 'Refused', id, action, fingerprint, fault: faultOf(error) }
  }
}

export const finished = ({ id, action, fingerprint }: OpenIntent, outcome: Outcome, open = false): Draft => ({
  type: 'Finished',
  id,
  action,
  fingerprint,
  outcome,
  open,
})

/** Even a fault of our own must end the run in order, or what was already sent would go unreported. */
export const classify = (error: unknown): TallystickError => {
  if (error instanceof TallystickError) return error
  return refusal('INTERNAL', { kind: error instanceof Error ? error.name : 'unknown' })
}
