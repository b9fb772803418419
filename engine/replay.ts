import { canonical, digest, type Entry } from '../ledger/chain.ts'
import type { Store } from '../ledger/store.ts'
import { type Verdict, verifyStore } from '../ledger/verify.ts'
import { admit, historyKeys, type View } from '../planner/admit.ts'
import { archiveResult, deliverResult } from '../planner/archive.ts'
import { type Books, flightsOn, openIntent, renewLease } from '../planner/books.ts'
import { PLANNER_VERSION, type Setting } from '../planner/operation.ts'
import { explain } from '../planner/refusals.ts'
import { TallystickError } from '../schemas/errors.ts'
import {
  type Archive,
  type Draft,
  type EventOf,
  type Excerpt,
  isOfIncident,
  Key,
  type LedgerEvent,
  type RecordedAnswer,
} from '../schemas/events.ts'
import { NetworkFacts } from '../schemas/network.ts'
import { Policy } from '../schemas/policy.ts'
import type { Address, Hex } from '../schemas/primitives.ts'
import type { Question } from '../schemas/questions.ts'
import { Witness } from '../schemas/witness.ts'
import { checkAuthorization } from './answers/signer.ts'
import { findOperation, signs } from './catalogue.ts'
import { advance, askedOf } from './conduct/advance.ts'
import { conductOf } from './conduct/conductOf.ts'
import { confirm } from './conduct/confirm.ts'
import { reconcile } from './conduct/payOutcome.ts'
import { type Conduct, isEnding } from './conduct/run.ts'
import { applicantOf, denial } from './desk.ts'
import { runOnWitness } from './evm/fork/runOnWitness.ts'
import type { Judge, PolicyReport } from './history/judge.ts'
import { asDecided, type Journal, journalReducer, viewAt } from './journal.ts'
import { findingsOf } from './labOperation.ts'
import { hashOf } from './localAccount.ts'
import { rehearse } from './rehearse.ts'

export type ReplayReport = Verdict & {
  /** Intents and lab runs that were derived again and matched. */
  derived: number
  /** Those of an older planner version: verified and folded, but not derived again. */
  notDerived: number
  /** For an incident, which takes the books on trust: its intent, and the ledger that it came from. */
  excerpt?: Excerpt
  /** With another policy: what that makes of each past intent. */
  policy?: PolicyReport
}

/** A run that is waiting for its next event. */
type Suspended = { conduct: Conduct<unknown>; books?: Books; network?: NetworkFacts }

/** Not a `TallystickError`, so that no planner can catch it as a refusal. */
class Divergence extends Error {}

/** Versions can share a ledger, so this is no sign that it was rewritten. */
const fromLaterPlanners = ({ seq, planner }: LedgerEvent): Error =>
  new TallystickError('LEDGER_TOO_NEW', `Event ${seq} is from version ${planner} of the planners.`, {
    next: 'Upgrade tallystick to replay it.',
    details: { seq },
  })

/** Derives every plan, rehearsal and decision again from the ledger alone, and holds each event to the result. */
export async function replayStore(store: Store, version = PLANNER_VERSION, judge?: Judge): Promise<ReplayReport> {
  const replayer = new Replayer(store, version, judge)
  const verdict = await verifyStore(store, async ({ event }: Entry) => {
    if (event.planner !== undefined && event.planner > version) throw fromLaterPlanners(event)
    try {
      await replayer.take(event)
    } catch (error) {
      const problem = error instanceof Divergence ? error.message : 'holds a record that cannot be run'
      throw new TallystickError('REPLAY_MISMATCH', `Event ${event.seq} (${event.type}) ${problem}.`, {
        next: 'The ledger was rewritten, or this is a fault in tallystick. Compare it with a copy.',
        details: { seq: event.seq },
        cause: error,
      })
    }
  })
  const { derived, notDerived, journal } = replayer
  const { excerpt } = journal.opened ?? {}
  const policy = verdict.ok ? judge?.report(journal) : undefined
  return { ...verdict, derived, notDerived, ...(excerpt && { excerpt }), ...(policy && { policy }) }
}

class Replayer {
  derived = 0
  notDerived = 0
  journal: Journal = journalReducer.initial
  readonly #store: Store
  readonly #version: number
  readonly #judge: Judge | undefined
  /** Where the event that is being read stands in the store. */
  #place = 0
  readonly #blobs = new Map<Hex, unknown>()
  readonly #code = (hash: Hex): Hex | undefined => this.#blobs.get(hash) as Hex | undefined
  /** By the `seq` that started them. Null is a run of another planner version. */
  readonly #runs = new Map<number, Suspended | null>()
  #knownLength = 0
  /** The rest of the commit that is being read. */
  #expected: Draft[] = []
  /** The run that the last event belonged to, which resumes from the books after its whole commit. */
  #committing: Suspended | undefined

  constructor(store: Store, version: number, judge?: Judge) {
    this.#judge = judge
    this.#store = store
    this.#version = version
  }

  async take(stored: LedgerEvent): Promise<void> {
    const event = asDecided(this.journal, stored)
    this.#place = stored.seq
    if (isOfIncident(event) && event.seq !== 1 && !this.journal.opened?.excerpt) {
      throw new Divergence('belongs only in an incident')
    }
    if (this.#expected.length === 0) this.#committing = undefined
    const starting = this.#expected.length ? this.#compare(event) : await this.#derive(event)
    this.journal = journalReducer.evolve(this.journal, stored)
    if (this.#committing) this.#committing.books = this.journal.books
    starting?.(this.journal.books)
    if (this.#expected.length && (await this.#isLast(stored))) {
      throw new Divergence('is the last, though more was written with it')
    }
    this.#judge?.see(event, this.journal.books)
    if (isEnding(event) && event.run !== undefined) this.#runs.delete(event.run)
  }

  /** A store may be far away, so it is asked again only at the end that it last gave. */
  async #isLast({ seq }: LedgerEvent): Promise<boolean> {
    if (seq >= this.#knownLength) this.#knownLength = await this.#store.length()
    return seq === this.#knownLength
  }

  /** May return what to do once the event has been folded. */
  async #derive(event: LedgerEvent): Promise<((books: Books) => void) | undefined> {
    if ((event.type === 'Opened') !== (event.seq === 1) && (event.seq === 1 || this.journal.opened?.wallet)) {
      throw new Divergence('is not how a ledger begins or goes on')
    }
    if (event.run !== undefined) {
      const run = this.#runs.get(event.run)
      if (run === undefined) throw new Divergence('belongs to no run in progress')
      if (!run) return undefined
      if (event.type !== 'LeaseRenewed') return this.#resume(run, event)
      // The recorder writes a renewal between the run's commits, so the run is not resumed for it.
      this.#expected = renewLease(event, await this.#view(event))
      return this.#compare(event)
    }
    if (event.planner !== undefined && event.planner !== this.#version) {
      if (event.planner < 1) throw new Divergence('is from planners that never were')
      if (event.type === 'Started') {
        this.#runs.set(event.seq, null)
        this.#judge?.skip(event)
      }
      this.notDerived++
      return undefined
    }

    const { books, opened } = this.journal
    switch (event.type) {
      case 'Opened':
      case 'Assumed':
      case 'SessionOpened':
      case 'Queued':
      case 'PolicyBound':
      case 'Frozen':
      case 'Unfrozen':
      case 'ApprovalAnswered':
        return undefined
      case 'Delivered':
        if (event.archive) return this.#deriveArchive(event, event.archive)
        if (!openIntent(books, event.id)?.isDone) throw new Divergence('names no result that was waiting')
        return undefined
      case 'Archived':
        return this.#deriveArchive(event, event.archive)
      case 'Stored':
        if (event.digest !== (event.kind === 'code' ? hashOf(event.value as Hex) : digest(event.value))) {
          throw new Divergence('holds a value that does not match its digest')
        }
        this.#blobs.set(event.digest, event.value)
        return undefined
      case 'WorldBuilt':
      case 'WorldChanged':
      case 'Snapshotted':
      case 'Reverted':
        if (opened?.seed === undefined) throw new Divergence('belongs only in a sandbox')
        return undefined
      case 'Started':
      case 'TurnedAway':
        return this.#admit(event)
      case 'Ran':
        return this.#runAgain(event)
      case 'Resolved': {
        // Found by two processes at once, the second record changes nothing.
        const flight = flightsOn(books, event.chainId).find(({ txHash }) => txHash === event.txHash)
        return (
          flight &&
          this.#resume({ conduct: confirm(flight, books, { wallet: opened?.wallet as Address, brief: true }) }, event)
        )
      }
      default: {
        const intent = openIntent(books, event.id)
        if (!intent?.payment) throw new Divergence('belongs to no run in progress')
        return this.#resume({ conduct: reconcile(intent, intent.payment) }, event)
      }
    }
  }

  async #admit(event: EventOf<'Started' | 'TurnedAway'>): Promise<((books: Books) => void) | undefined> {
    const operation = findOperation(event.action)
    if (!operation || !signs(operation)) throw new Divergence('names no action that signs')
    const setting: Setting = {
      network: NetworkFacts.parse(this.#blobs.get(event.network)),
      policy: Policy.parse(this.#blobs.get(event.policy)),
      wallet: this.journal.opened?.wallet as Address,
      session: event.session,
    }
    const { network } = setting
    const applicant = applicantOf(operation, event.input, network.chainId, event.named ? event.id : undefined)
    const admission = admit(applicant, await this.#view(event, historyKeys(applicant)), setting.policy)
    if (admission.verdict === 'repeat' || admission.verdict === 'join')
      throw new Divergence('starts a request a second time')

    const { fingerprint, chainId, lease, purchase } = applicant
    const verdict =
      admission.verdict === 'start' ? { type: 'Started' } : { type: 'TurnedAway', fault: denial(admission) }
    this.#expected = [{ ...event, fingerprint, chainId, lease, purchase, id: admission.id, ...verdict } as Draft]
    this.#compare(event)
    this.derived++
    if (event.type !== 'Started') return undefined
    return (books) => {
      const conductUnder = (setting: Setting): Conduct => conductOf(operation, event, setting, books)
      this.#runs.set(event.seq, { conduct: conductUnder(setting), network })
      this.#judge?.open(event, setting, conductUnder)
    }
  }

  async #deriveArchive(event: EventOf<'Archived' | 'Delivered'>, { fingerprint }: Archive): Promise<undefined> {
    const view = await this.#view(event, [Key.archive(fingerprint), Key.done(event.id)])
    const done = view.found[1] as EventOf<'Finished'>
    this.#expected = event.type === 'Archived' ? archiveResult(event.id, view) : deliverResult(done, view)
    return this.#compare(event)
  }

  async #runAgain(event: EventOf<'Ran'>): Promise<undefined> {
    const operation = findOperation(event.action)
    if (operation?.kind !== 'lab' || !operation.rerun) throw new Divergence('names no lab action')
    const result = await operation.rerun(operation.input.parse(event.input), { record: event.record, code: this.#code })
    this.#expected = [{ ...event, result: findingsOf(result) } as Draft]
    this.derived++
    return this.#compare(event)
  }

  /** Feeds a run the answers that came with this event, and lets it decide where the event stands. */
  async #resume(run: Suspended, event: LedgerEvent): Promise<undefined> {
    const answers = [...(event.answers ?? [])]
    const given: RecordedAnswer[] = []
    const reached = await advance(run.conduct, run.books, async (question) => {
      const { kind, asked, answer, fault } = answers.shift() ?? {}
      if (kind !== question.kind || asked !== askedOf(question)) {
        throw new Divergence(`holds no answer to the "${question.kind}" question that its run asks`)
      }
      const entry = { kind, asked, answer, fault }
      given.push(entry)
      if (fault) throw explain(fault)
      if (question.kind === 'noteLoans' && canonical(answer) !== canonical(question.about)) {
        throw new Divergence('notes other loans than its run read')
      }
      if (question.kind === 'signAuthorization') checkAuthorization(question.about, answer as Hex)
      if (question.kind === 'rehearse')
        entry.answer = await this.#rehearse(question, answer, run.network as NetworkFacts)
      return entry.answer
    })
    if ('result' in reached || answers.length > 0) throw new Divergence('holds more than its run leads to')
    this.#expected = reached.commit
      .decide(await this.#view(event, reached.commit.keys))
      .map((draft) => ({ ...draft, run: event.run }))
    const view = (keys?: string[]): Promise<View> => this.#view(event, keys)
    await this.#judge?.follow(event.run, { books: run.books, answers: given, view, drafts: this.#expected })
    this.#committing = run
    return this.#compare(event)
  }

  async #rehearse(
    { about }: Question & { kind: 'rehearse' },
    record: unknown,
    network: NetworkFacts,
  ): Promise<unknown> {
    const { chainId, hardfork } = network
    const state = { witness: Witness.parse(record), code: this.#code, chainId, hardfork }
    return runOnWitness(state, (machine) => rehearse(machine, about, network)).catch((cause) => {
      throw new Divergence('lacks state that its rehearsal reads', { cause })
    })
  }

  #view({ at }: LedgerEvent, keys?: string[]): Promise<View> {
    return viewAt({ store: this.#store, journal: this.journal, seq: this.#place, now: at }, keys)
  }

  #compare(event: LedgerEvent): undefined {
    const derived: Record<string, unknown> = this.#expected.shift() ?? {}
    const { format, seq, sourceSeq, prev, at, answers, planner, ...recorded } = event
    const expected = { ...derived, format, seq, sourceSeq, prev, at, answers, planner }
    const field = ['type', ...Object.keys({ ...derived, ...recorded })].find(
      (name) => canonical(Reflect.get(expected, name)) !== canonical(Reflect.get(event, name)),
    )
    if (field === 'type') throw new Divergence(`should be ${derived.type ?? 'absent'}, going by the recorded answers`)
    if (field) throw new Divergence(`has another "${field}" than the recorded answers lead to`)
  }
}
