import { archiveResult, isArchivable } from '../planner/archive.ts'
import { type Books, isActive, type OpenIntent, openIntent } from '../planner/books.ts'
import { Key } from '../schemas/events.ts'
import type { Payment } from '../schemas/pay.ts'
import type { Caller } from './answers/answerer.ts'
import { hasLapsed, reconcile } from './conduct/payOutcome.ts'
import type { Clock } from './ports.ts'
import type { Recorder } from './recorder.ts'

/** Looking for expired payments costs a call to the node, which may be down. */
const REST_SECONDS = 60
const PATIENCE_MS = 5000
/** Each takes one append, and a ledger of 0.2.1 can start with a backlog. */
const MAX_ARCHIVED_PER_CALL = 20
const OUT_OF_TIME: Caller = { deadlineMs: -Infinity }

type Abandoned = OpenIntent & { payment: Payment }

const expiry = ({ payment }: Abandoned): number => Number(payment.authorization.validBefore)

/** Closes the payments that were signed and then abandoned, as far as their chains can tell what became of them. */
export class Reconciler {
  readonly #recorder: Recorder
  readonly #clock: Clock
  readonly #chainId: number
  /** By the chain that a payment is on. */
  readonly #restsUntil = new Map<number, number>()
  #closingExpired: Promise<void> | undefined

  constructor(recorder: Recorder, clock: Clock, chainId: number) {
    this.#recorder = recorder
    this.#clock = clock
    this.#chainId = chainId
  }

  closeAll(books: Books, caller: Caller): Promise<void> {
    return this.#close(this.#abandoned(books, this.#clock.now()), caller)
  }

  /** Before a new payment, which their holds could crowd out. Payments that come meanwhile wait for the same look. */
  closeExpired(books: Books, caller: Caller): Promise<void> | undefined {
    const now = this.#clock.now()
    const expired = this.#abandoned(books, now).filter((intent) => now >= expiry(intent))
    if (expired.length === 0) return undefined
    const deadlineMs = Math.min(caller.deadlineMs, this.#clock.elapsedMs() + PATIENCE_MS)
    this.#closingExpired ??= this.#close(expired, { deadlineMs }).finally(() => {
      this.#closingExpired = undefined
    })
    return this.#closingExpired
  }

  /** Keeps the wallet state bounded: see `planner/archive.ts`. */
  async archiveResults({ open }: Books): Promise<void> {
    const now = this.#clock.now()
    for (const { id, fingerprint } of open
      .filter((intent) => isArchivable(intent, now))
      .slice(0, MAX_ARCHIVED_PER_CALL)) {
      await this.#recorder.append({ keys: [Key.archive(fingerprint)], decide: (view) => archiveResult(id, view) })
    }
  }

  /** Another network's engine may have a node that this one lacks, so its payments are left to it. */
  #abandoned({ open }: Books, now: number): Abandoned[] {
    return open.filter(
      (intent): intent is Abandoned => !!intent.payment && intent.chainId === this.#chainId && !isActive(intent, now),
    )
  }

  /** Oldest first. Once a chain cannot tell of an expired payment, it cannot tell of later ones either. */
  async #close(abandoned: Abandoned[], caller: Caller): Promise<void> {
    const now = this.#clock.now()
    for (const intent of abandoned.sort((a, b) => expiry(a) - expiry(b))) {
      const { payment } = intent
      const { chainId } = payment.terms
      if (this.#clock.elapsedMs() >= caller.deadlineMs) return
      const isResting = now < (this.#restsUntil.get(chainId) ?? 0)
      if (isResting && !hasLapsed(payment, now)) continue
      const [event] = await this.#recorder.conduct(reconcile(intent, payment), isResting ? OUT_OF_TIME : caller)
      const isUnknown = event ? event.type === 'Lapsed' : await this.#isOpen(intent)
      if (isUnknown && now >= expiry(intent)) this.#restsUntil.set(chainId, now + REST_SECONDS)
    }
  }

  async #isOpen({ id, payment }: Abandoned): Promise<boolean> {
    return openIntent(await this.#recorder.books(), id)?.payment === payment
  }
}
