import { type Books, renewLease } from '../planner/books.ts'
import type { Draft, EventOf } from '../schemas/events.ts'
import type { Kind } from '../schemas/questions.ts'
import type { Caller } from './answers/answerer.ts'
import type { Clock } from './ports.ts'

const CHECK_INTERVAL_MS = 5000

/** The `Started` event of a run, and the wallet state that includes it. */
export type AdmittedRun = { started: EventOf<'Started'>; books: Books }

type Append = (decide: (view: { books: Books; now: number }) => Draft[]) => Promise<{ books: Books }>

const startSystemTimer: NonNullable<Clock['startTimer']> = (callback, intervalMs) => {
  const schedule = (): NodeJS.Timeout => setTimeout(onTimeout, intervalMs).unref()
  function onTimeout(): void {
    timer = schedule()
    void callback()
  }
  let timer = schedule()
  return () => clearTimeout(timer)
}

/** Renews one run's lease between its commits, for as long as its caller waits. */
export class LeaseRenewer implements Disposable {
  /** The newest that the run has seen. They show without a read of the ledger that no renewal is due. */
  books: Books
  readonly #started: EventOf<'Started'>
  readonly #caller: Caller
  readonly #clock: Clock
  readonly #append: Append
  readonly #stopTimer: () => void
  #questionKind: Kind | undefined

  constructor({ started, books }: AdmittedRun, caller: Caller, clock: Clock, append: Append) {
    this.books = books
    this.#started = started
    this.#caller = caller
    this.#clock = clock
    this.#append = append
    // A person can take minutes to approve, and other plans must not wait for that.
    const onTimer = async (): Promise<void> => (this.#questionKind === 'approval' ? undefined : this.#renewIfDue(true))
    this.#stopTimer = (clock.startTimer ?? startSystemTimer)(onTimer, CHECK_INTERVAL_MS)
  }

  /** The run is about to ask a question of this `kind`. */
  recordProgress(kind: Kind): Promise<void> | undefined {
    this.#questionKind = kind
    return this.#renewIfDue(false)
  }

  [Symbol.dispose](): void {
    this.#stopTimer()
  }

  #renewIfDue(isWaiting: boolean): Promise<void> | undefined {
    const { id, seq: run } = this.#started
    const { signal, deadlineMs } = this.#caller
    const decide: Parameters<Append>[0] = (view) => renewLease({ id, run, isWaiting }, view)
    if (decide({ books: this.books, now: this.#clock.now() }).length === 0) return undefined
    if (signal?.aborted || this.#clock.elapsedMs() >= deadlineMs) return undefined
    return this.#append(decide).then(
      ({ books }) => {
        this.books = books
      },
      // If the ledger stays unavailable, the run's next commit reports it.
      () => {},
    )
  }
}
