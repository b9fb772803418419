import { eventIn } from '../ledger/chain.ts'
import type { Reducer } from '../ledger/ledger.ts'
import type { Store } from '../ledger/store.ts'
import type { View } from '../planner/admit.ts'
import { type Books, evolve, initialBooks } from '../planner/books.ts'
import { type EventOf, isOfIncident, isSpending, Key, keyOf, type LedgerEvent, placeOf } from '../schemas/events.ts'
import type { Hex } from '../schemas/primitives.ts'

type Snapshot = { seq: number; books: Books; earlier?: Snapshot }

/** The wallet's books, and what the ledger has to know about itself. */
export type Journal = {
  opened?: Pick<EventOf<'Opened'>, 'wallet' | 'seed' | 'excerpt'>
  /** Some event is an incident's, so nothing may be signed on it. */
  isIncident?: true
  /** What an incident takes on trust as the last event under some keys, up to its event `seq`. */
  assumed?: { seq: number; found: Record<string, LedgerEvent | undefined> }
  books: Books
  stored: Record<Hex, true>
  worldChanges: number
  /** The newest event with a session's total. Each payment looks for that three times, so it is kept at hand. */
  lastOfSession?: LedgerEvent
  /** The newest sandbox snapshot that can still be returned to. */
  snapshot?: Snapshot
  /** Runs of events that a sandbox revert undid, in order. */
  rewound: [first: number, last: number][]
}

export function findSnapshot({ snapshot }: Journal, seq: number): Snapshot | undefined {
  let found = snapshot
  while (found && found.seq > seq) found = found.earlier
  return found?.seq === seq ? found : undefined
}

export const rewoundRun = ({ rewound }: Journal, seq: number): [number, number] | undefined => {
  const run = rewound.findLast(([first]) => first <= seq)
  return run && seq <= run[1] ? run : undefined
}

/** An incident numbers its events afresh, but the books and its runs know them by their first numbers. */
export const asDecided = ({ opened }: Journal, event: LedgerEvent): LedgerEvent =>
  opened?.excerpt ? { ...event, seq: placeOf(event) } : event

export const journalReducer: Reducer<Journal> = {
  version: 3,
  initial: { books: initialBooks, stored: {}, rewound: [], worldChanges: 0 },
  // A saved sandbox is rebuilt from every event anyway.
  canCheckpoint: ({ opened }) => opened?.seed === undefined,

  evolve(before, event) {
    const journal: Journal = isOfIncident(event) ? { ...before, isIncident: true } : before
    switch (event.type) {
      case 'Opened':
        return {
          ...journal,
          opened: journal.opened?.wallet
            ? journal.opened
            : { wallet: event.wallet, seed: event.seed, excerpt: event.excerpt },
        }
      case 'Assumed': {
        const assumed = { seq: event.seq, found: event.found as Record<string, LedgerEvent> }
        return journal.opened?.excerpt ? { ...journal, books: event.books as Books, assumed } : journal
      }
      case 'Stored':
        return { ...journal, stored: { ...journal.stored, [event.digest]: true } }
      case 'Snapshotted':
        return { ...journal, snapshot: { seq: event.seq, books: journal.books, earlier: journal.snapshot } }
      case 'Reverted': {
        const snapshot = findSnapshot(journal, event.snapshot)
        // On a real wallet's stream this would wipe out spending, so there it counts for nothing.
        if (!snapshot || journal.opened?.seed === undefined) return journal
        const before = journal.rewound.filter(([first]) => first < snapshot.seq)
        const adjoining = before.at(-1)?.[1] === snapshot.seq - 1 ? before.pop() : undefined
        const rewound: Journal['rewound'] = [...before, [adjoining?.[0] ?? snapshot.seq, event.seq]]
        return { ...journal, books: snapshot.books, snapshot, rewound }
      }
      case 'WorldBuilt':
      case 'WorldChanged':
        return { ...journal, worldChanges: journal.worldChanges + 1 }
      default: {
        const lastOfSession = isSpending(event) && event.session ? event : journal.lastOfSession
        return { ...journal, books: evolve(journal.books, asDecided(journal, event)), lastOfSession }
      }
    }
  },
}

type Place = { store: Store; journal: Journal; seq: number; now: number }

/** What a decision sees when its first event would be number `seq`. */
export async function viewAt(place: Place, keys: string[] = []): Promise<View> {
  const found: View['found'] = []
  for (const key of keys) {
    const isAbsent = !place.journal.books.hasArchive && key.startsWith(Key.archive(''))
    found.push(isAbsent ? undefined : (atHand(place, key) ?? (await latest(place, key, place.seq))))
  }
  return { books: place.journal.books, now: place.now, found }
}

function atHand({ journal, seq }: Place, key: string): LedgerEvent | undefined {
  const { lastOfSession: event, assumed } = journal
  const isInForce = event && event.seq < seq && !assumed && !rewoundRun(journal, event.seq)
  return isInForce && keyOf(event) === key ? event : undefined
}

async function latest(place: Place, key: string, before: number): Promise<LedgerEvent | undefined> {
  const { store, journal } = place
  const row = await store.latest(key, before)
  const { assumed } = journal
  if (assumed?.found[key] && (row?.seq ?? 0) < assumed.seq) return assumed.found[key]
  const undone = row && rewoundRun(journal, row.seq)
  return undone ? latest(place, key, undone[0]) : row && eventIn(row)
}
