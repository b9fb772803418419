import { canonical, EMPTY, entriesAfter, eventIn, link } from '../../ledger/chain.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import type { Store } from '../../ledger/store.ts'
import { type Books, openIntent } from '../../planner/books.ts'
import { idOf } from '../../planner/history.ts'
import { sessionKeys } from '../../planner/pay/spending.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { type Draft, type EventOf, Key, type LedgerEvent } from '../../schemas/events.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { Payment } from '../../schemas/pay.ts'
import type { JsonObject } from '../../schemas/plain.ts'
import { type Journal, journalReducer, rewoundRun, viewAt } from '../journal.ts'
import { LiveSignatures, type Spendable } from './liveSignatures.ts'
import { findIntent } from './lookUp.ts'
import type { Past } from './past.ts'

const DIGESTS = /0x[0-9a-f]{64}/g

/**
 * One intent as a ledger of its own: its events, the stored values that they name, and in place of all other events
 * the books that those led to.
 */
export async function incidentOf(id: string, past: Past): Promise<Store> {
  const invalid = (problem: string): Error => new InvalidInputError('The export', [{ path: ['intent'], problem }])
  if (past.journal.opened?.excerpt) throw invalid('this file is one incident already')
  if (!(await findIntent(id, past))) throw invalid('the ledger has no such id; tallystick log lists them')

  const incident = new Incident(id, past)
  let journal = journalReducer.initial
  for await (const { event } of entriesAfter(past.store, EMPTY)) {
    if (event.seq > past.length) break
    if (event.type === 'Stored' || !rewoundRun(past.journal, event.seq)) await incident.see(event, journal)
    journal = journalReducer.evolve(journal, event)
  }
  return incident.finish()
}

class Incident {
  readonly #id: string
  readonly #past: Past
  readonly #store = memoryStore()
  #tip = EMPTY
  #at = 0
  #journal = journalReducer.initial
  /** By digest, the place of each stored value that is not in the incident yet. */
  readonly #values = new Map<string, number>()
  readonly #runs = new Map<number | undefined, EventOf<'Started'>>()
  #latestRun: EventOf<'Started'> | undefined
  /** What its decisions look up, which other intents may have written. */
  readonly #keys = new Set<string>()
  readonly #signatures = new LiveSignatures()

  constructor(id: string, past: Past) {
    this.#id = id
    this.#past = past
  }

  /** `before` is the whole ledger's fold up to this event. */
  async see(event: LedgerEvent, before: Journal): Promise<void> {
    this.#signatures.see(event)
    if (event.type === 'Stored') this.#values.set(event.digest, event.seq)
    if (!this.#isOwn(event)) return
    this.#at = event.at
    if (this.#tip.seq === 0) await this.#open()
    if (event.type === 'Started') {
      this.#runs.set(event.seq, event)
      this.#latestRun = event
      for (const key of sessionKeys(event.session)) this.#keys.add(key)
      this.#keys.add(Key.archive(event.fingerprint))
      if (event.purchase) this.#keys.add(Key.purchase(event.purchase))
    }
    const run = this.#runs.get(event.run ?? event.seq)
    // Another intent's run can learn what became of our transaction. Its last answer is all that this takes.
    const isBorrowed = event.run !== undefined && !run
    const own = isBorrowed
      ? { ...event, run: undefined, planner: this.#latestRun?.planner, answers: event.answers?.slice(-1) }
      : event

    if (event.type !== 'Ran') await this.#assume(before.books, event.seq, run)
    await this.#storeValuesNamedIn(own)
    this.#signatures.include(own, this.#id, this.#latestRun?.chainId ?? 0)
    await this.#write({ ...own, sourceSeq: event.seq })
  }

  async finish(): Promise<Store> {
    const { journal, length, now } = this.#past
    // A transaction that was outbid has no event of its own.
    const [real, own] = [journal, this.#journal].map(({ books }) => canonical(openIntent(books, this.#id)?.sent))
    if (real !== own) await this.#assume(journal.books, length + 1)
    const live = this.#signatures.at(now)
    if (live) throw stillLive(live)
    return this.#store
  }

  #isOwn(event: LedgerEvent): boolean {
    return idOf(event) === this.#id || (event.run !== undefined && this.#runs.has(event.run))
  }

  async #open(): Promise<void> {
    const { journal, length, head } = this.#past
    const excerpt = { id: this.#id, events: length, head }
    await this.#write({ type: 'Opened', wallet: journal.opened?.wallet ?? null, excerpt })
  }

  /** Writes down what others have changed since the incident's last event. */
  async #assume(real: Books, seq: number, run?: EventOf<'Started'>): Promise<void> {
    const keys = [...this.#keys]
    const { found: latest } = await viewAt({ ...this.#past, seq }, keys)
    const found = Object.fromEntries(
      latest.flatMap((event, index) => (event && !this.#isOwn(event) ? [[keys[index], unsignedEvent(event)]] : [])),
    )
    const books = this.#withoutOthersSignatures(real, run)
    const { books: folded, assumed } = this.#journal
    // A key that is no longer assumed has been written since by the incident itself, and the later event counts.
    const isKnown =
      canonical(books) === canonical(folded) &&
      canonical({ ...assumed?.found, ...found }) === canonical({ ...assumed?.found })
    if (!isKnown) await this.#write({ type: 'Assumed', books: books as JsonObject, found })
  }

  /** A transaction plan sends again what is in flight on its chain, or outbids it, so it cannot replay without those bytes. */
  #withoutOthersSignatures(books: Books, run?: EventOf<'Started'>): Books {
    const open = books.open.map((intent) =>
      intent.id !== this.#id && intent.payment ? { ...intent, payment: unsigned(intent.payment) } : intent,
    )
    const chains = Object.entries(books.chains).map(([chainId, chain]) => {
      const isNeeded = run?.lease && run.chainId === Number(chainId)
      const flights = chain.flights?.filter(({ id }) => isNeeded || id === this.#id)
      for (const flight of flights ?? []) this.#signatures.carry(flight.txHash, flight)
      return [chainId, { ...chain, flights }]
    })
    return { ...books, open, chains: Object.fromEntries(chains) }
  }

  async #storeValuesNamedIn(event: LedgerEvent): Promise<void> {
    for (const [digest] of canonical(event).matchAll(DIGESTS)) {
      const seq = this.#values.get(digest)
      const [row] = seq ? await this.#past.store.read(seq - 1, 1) : []
      this.#values.delete(digest)
      if (row) await this.#write(eventIn(row))
    }
  }

  async #write(draft: Draft): Promise<void> {
    const row = link(draft, this.#tip, this.#at)
    await this.#store.append([row])
    this.#tip = row
    this.#journal = journalReducer.evolve(this.#journal, eventIn(row))
  }
}

const unsigned = (payment: Payment): Payment => ({ ...payment, signature: '0x' })

const unsignedEvent = ({ answers, ...event }: LedgerEvent): LedgerEvent =>
  event.type === 'Authorized' ? { ...event, payment: unsigned(event.payment) } : event

function stillLive(live: Spendable): Error {
  const [what, next] =
    'until' in live
      ? [
          'a payment that can still be taken',
          `Export it once it is settled, or from ${new Date(live.until * 1000).toISOString()}.`,
        ]
      : ['a transaction that can still be mined', `Export it once the ledger shows that nonce ${live.nonce} is used.`]
  return new TallystickError('SIGNATURE_LIVE', `The incident would hold ${what}, signed for "${live.id}".`, {
    next,
    details: { id: live.id },
    retryable: true,
  })
}
