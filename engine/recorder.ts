import type { Ledger } from '../ledger/ledger.ts'
import type { View } from '../planner/admit.ts'
import type { Books } from '../planner/books.ts'
import { PLANNER_VERSION } from '../planner/operation.ts'
import { faultOf } from '../planner/refusals.ts'
import type { TallystickError } from '../schemas/errors.ts'
import type { Draft, EventOf, LedgerEvent, RecordedAnswer } from '../schemas/events.ts'
import type { Hex } from '../schemas/primitives.ts'
import type { Question } from '../schemas/questions.ts'
import type { Answerer, Caller } from './answers/answerer.ts'
import { advance, askedOf } from './conduct/advance.ts'
import { type Conduct, isEnding } from './conduct/run.ts'
import { type Journal, viewAt } from './journal.ts'
import { type AdmittedRun, LeaseRenewer } from './leaseRenewer.ts'
import type { Clock } from './ports.ts'

export type Blob = Pick<EventOf<'Stored'>, 'kind' | 'digest' | 'value'>

/** In a fixed order, whatever order the code was fetched in. */
export const codeBlobs = (code: Record<Hex, Hex> = {}): Blob[] =>
  (Object.keys(code) as Hex[]).sort().map((digest) => ({ kind: 'code', digest, value: code[digest] as Hex }))

type Append = { keys?: string[]; blobs?: Blob[]; decide(view: View): Draft[] }

/** Runs generators against the ports, and writes what they decide together with the answers that led there. */
export class Recorder {
  readonly #ledger: Ledger<Journal>
  readonly #clock: Clock
  readonly #answer: Answerer

  constructor(ledger: Ledger<Journal>, clock: Clock, answer: Answerer) {
    this.#ledger = ledger
    this.#clock = clock
    this.#answer = answer
  }

  async books(): Promise<Books> {
    return (await this.#ledger.current()).state.books
  }

  /** One atomic append. Blobs that the ledger lacks go ahead of the events that name them. */
  async append({ keys, blobs = [], decide }: Append): Promise<{ books: Books; events: LedgerEvent[] }> {
    const { store } = this.#ledger
    const { state, events } = await this.#ledger.commit(async (journal, tip) => {
      const at = this.#clock.now()
      const drafts = decide(await viewAt({ store, journal, seq: tip.seq + 1, now: at }, keys))
      const missing = drafts.length ? blobs.filter(({ digest }) => !journal.stored[digest]) : []
      return { at, drafts: [...missing.map((blob): Draft => ({ type: 'Stored', ...blob })), ...drafts] }
    })
    return { books: state.books, events: events.filter(({ type }) => type !== 'Stored') }
  }

  /** Drives a generator to its end, and gives back the events that it wrote. Without `run`, it commits once at most. */
  async conduct(conduct: Conduct<unknown>, caller: Caller, run?: AdmittedRun): Promise<LedgerEvent[]> {
    const origin = run ? { run: run.started.seq } : { planner: PLANNER_VERSION }
    using renewer = run && new LeaseRenewer(run, caller, this.#clock, (decide) => this.append({ decide }))
    const written: LedgerEvent[] = []
    let answers: RecordedAnswer[] = []
    let code: Record<Hex, Hex> = {}

    const answer = async (question: Question): Promise<unknown> => {
      const entry: RecordedAnswer = { kind: question.kind, asked: askedOf(question) }
      answers.push(entry)
      await renewer?.recordProgress(question.kind)
      try {
        const answered = await this.#answer(question, caller)
        entry.answer = answered.record
        Object.assign(code, answered.code)
        return answered.answer
      } catch (error) {
        entry.fault = faultOf(error as TallystickError)
        throw error
      }
    }

    for (let books: Books | undefined; !written.some(isEnding); ) {
      const reached = await advance(conduct, books, answer)
      if ('result' in reached) break
      const { keys, decide } = reached.commit
      const appended = await this.append({
        keys,
        blobs: codeBlobs(code),
        decide: (view) =>
          decide(view).map((draft, index) => ({ answers: index === 0 ? answers : undefined, ...origin, ...draft })),
      })
      if (renewer) renewer.books = appended.books
      written.push(...appended.events)
      const [first] = appended.events
      if (first?.type === 'Authorized') await caller.onAuthorized?.(first.payment)
      books = appended.books
      answers = []
      code = {}
    }
    return written
  }
}
