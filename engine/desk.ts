import { setTimeout as delay } from 'node:timers/promises'
import { digest } from '../ledger/chain.ts'
import { createMutex } from '../ledger/mutex.ts'
import { type Admission, type Applicant, admit, historyKeys } from '../planner/admit.ts'
import { deliverResult } from '../planner/archive.ts'
import { type Books, flightsOn, QUEUE_SECONDS, queuedSeconds } from '../planner/books.ts'
import { PLANNER_VERSION, type Setting, type TransactionOperation } from '../planner/operation.ts'
import type { PayOperation, PayRequest } from '../planner/pay/planPay.ts'
import { explain, faultOf, refusal } from '../planner/refusals.ts'
import type { Draft, EventOf } from '../schemas/events.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Agreed, Fault } from '../schemas/plan.ts'
import type { Caller } from './answers/answerer.ts'
import { conductOf } from './conduct/conductOf.ts'
import { confirm } from './conduct/confirm.ts'
import type { Ending } from './conduct/run.ts'
import type { AdmittedRun } from './leaseRenewer.ts'
import type { Clock } from './ports.ts'
import { Reconciler } from './reconciler.ts'
import type { Blob, Recorder } from './recorder.ts'
import { MAX_TIMER_MS } from './rpc/deadline.ts'

const WAIT_POLL_MS = 100
/** How soon a waiter looks again whether a run in this process has gone silent, or its own time is up. */
const LOOK_AGAIN_MS = 500
const EXIT_PATIENCE_MS = 10_000

type Signing = TransactionOperation | PayOperation
export type Submission = {
  operation: Signing
  input: JsonObject
  requestId?: string
  agreed?: Agreed
  caller: Caller
  /** As the call found them, and the setting that follows from those. */
  books: Books
  setting: Setting
}

export function applicantOf(operation: Signing, input: JsonObject, chainId: number, requestId?: string): Applicant {
  const { action } = operation
  if (operation.kind === 'transaction') {
    return { requestId, fingerprint: digest([chainId, action, input]), chainId, lease: true, exit: !!operation.exit }
  }
  // A retry is the same request under another price limit, or with other headers: tokens get renewed.
  const { method, url, queryAndBodyHash } = input as PayRequest
  const purchase = digest([url, queryAndBodyHash])
  return { requestId, fingerprint: digest([chainId, method, purchase]), purchase, chainId, lease: false, exit: false }
}

/** Why an applicant that cannot wait any longer is turned away. */
export function denial(admission: Extract<Admission, { verdict: 'wait' | 'refuse' }>): Fault {
  const { id } = admission
  if (admission.verdict === 'refuse') return faultOf(refusal(admission.code, { id }))
  return faultOf(admission.on === id ? refusal('IN_PROGRESS', { id }) : refusal('WALLET_BUSY', { id: admission.on }))
}

type Answered = { finished: EventOf<'Finished'>; repeat: boolean }

/** Takes signing intents in: one transaction plan at a time, each request once, and nothing signed left forgotten. */
export class Desk {
  readonly #recorder: Recorder
  readonly #clock: Clock
  readonly #setting: Pick<Setting, 'network' | 'wallet'>
  readonly #blobs = new WeakMap<JsonObject, Blob>()
  readonly #oneAtATime = createMutex()
  /** Runs in this process, which a waiter can await instead of polling the ledger. */
  readonly #running = new Map<string, Promise<unknown>>()
  /** Transaction intents that are waiting or running here, by fingerprint. Each gets its id once it is admitted. */
  readonly #queued = new Map<string, { id: string | undefined }>()
  readonly #reconciler: Reconciler

  constructor(recorder: Recorder, clock: Clock, setting: Pick<Setting, 'network' | 'wallet'>) {
    this.#recorder = recorder
    this.#clock = clock
    this.#setting = setting
    this.#reconciler = new Reconciler(recorder, clock, setting.network.chainId)
  }

  #blobOf(value: JsonObject): Blob {
    const blob = this.#blobs.get(value) ?? { kind: 'json', digest: digest(value), value: value as Blob['value'] }
    this.#blobs.set(value, blob)
    return blob
  }

  /** Throws if the intent is refused, in which case this call has signed nothing. */
  async submit(submission: Submission): Promise<Answered> {
    const { operation, input, requestId, caller } = submission
    const applicant = applicantOf(operation, input, this.#setting.network.chainId, requestId)
    if (!applicant.exit) await this.#reconciler.archiveResults(submission.books)
    if (!applicant.lease) {
      await this.#reconciler.closeExpired(submission.books, caller)
      return this.#attempt(applicant, submission)
    }

    // A plan in the queue is not in the ledger yet, so a twin that is to join it has to find it here.
    const { fingerprint, exit } = applicant
    const twin = requestId === undefined ? this.#queued.get(fingerprint) : undefined
    const place = twin ?? { id: undefined }
    this.#queued.set(fingerprint, place)
    const attempt = (): Promise<Answered> =>
      this.#attempt({ ...applicant, requestId: requestId ?? twin?.id }, submission, (id) =>
        Object.assign(place, { id }),
      )
    try {
      return await this.#oneAtATime(attempt, { urgent: exit, impatience: () => this.#impatience(caller, exit) })
    } finally {
      if (this.#queued.get(fingerprint) === place) this.#queued.delete(fingerprint)
    }
  }

  /** The queue only saves polling. Once this aborts, the ledger's own lease decides. */
  #impatience({ deadlineMs, signal }: Caller, exit: boolean): AbortSignal {
    const ms = Math.min(deadlineMs - this.#clock.elapsedMs(), exit ? EXIT_PATIENCE_MS : MAX_TIMER_MS)
    const controller = new AbortController()
    setTimeout(() => controller.abort(), ms).unref()
    return signal ? AbortSignal.any([signal, controller.signal]) : controller.signal
  }

  async #attempt(applicant: Applicant, submission: Submission, onAdmitted?: (id: string) => void): Promise<Answered> {
    const { operation, caller, setting } = submission
    const admitted = await this.#admit(applicant, submission)
    onAdmitted?.('done' in admitted ? admitted.done.id : admitted.started.id)
    if ('done' in admitted) return { finished: admitted.done, repeat: true }

    const { started, books } = admitted
    const run = this.#recorder.conduct(conductOf(operation, started, setting, books), caller, admitted)
    this.#running.set(started.id, run)
    const events = await run.finally(() => this.#running.delete(started.id))
    const ending = events.at(-1) as Ending
    if (ending.type === 'Refused') throw explain(ending.fault)
    const { sent = [], payment } = ending.outcome
    const signedNow = events.some(({ type }) => type === 'Signed' || type === 'Authorized')
    return { finished: ending, repeat: !signedNow && (sent.length > 0 || payment !== undefined) }
  }

  /** Finishes what was already signed, by sending the same bytes or asking the chain. It signs nothing. */
  async recover(caller: Caller): Promise<void> {
    const { network, wallet } = this.#setting
    const books = await this.#recorder.books()
    for (const flight of flightsOn(books, network.chainId)) {
      await this.#recorder.conduct(confirm(flight, books, { wallet, brief: true }), caller)
    }
    await this.#reconciler.closeAll(await this.#recorder.books(), caller)
  }

  async #admit(applicant: Applicant, submission: Submission): Promise<{ done: EventOf<'Finished'> } | AdmittedRun> {
    const { operation, input, caller, setting } = submission
    const { requestId, fingerprint, chainId, lease, exit, purchase } = applicant
    const [network, policy] = [this.#blobOf(setting.network), this.#blobOf(setting.policy)]
    const named = requestId !== undefined
    const application = {
      named,
      action: operation.action,
      input,
      fingerprint,
      chainId,
      lease,
      purchase,
      agreed: submission.agreed,
      session: lease ? undefined : setting.session,
      bound: setting.bound,
      planner: PLANNER_VERSION,
      network: network.digest,
      policy: policy.digest,
    }

    for (;;) {
      const canWait = !caller.signal?.aborted && this.#clock.elapsedMs() < caller.deadlineMs
      let admission = {} as Admission
      const { books, events } = await this.#recorder.append({
        keys: historyKeys(applicant),
        blobs: [network, policy],
        decide: (view): Draft[] => {
          admission = admit(applicant, view, setting.policy)
          const { id } = admission
          if (admission.verdict === 'join') return []
          if (admission.verdict === 'repeat') return caller.signal?.aborted ? [] : deliverResult(admission.done, view)
          if (admission.verdict === 'start') return [{ type: 'Started', id, ...application }]
          if (admission.verdict === 'refuse' || !canWait)
            return [{ type: 'TurnedAway', id, ...application, fault: denial(admission) }]
          const queuedFor = queuedSeconds(view.books, chainId, view.now)
          return exit && queuedFor < QUEUE_SECONDS / 2 ? [{ type: 'Queued', chainId }] : []
        },
      })
      const [event] = events
      if (event?.type === 'Started') return { started: event, books }
      if (event?.type === 'TurnedAway') throw explain(event.fault)
      if (admission.verdict === 'repeat') return admission
      if (admission.verdict === 'join') return this.#admit({ ...applicant, requestId: admission.id }, submission)
      const rival = admission.verdict === 'wait' && admission.on && this.#running.get(admission.on)
      await (rival
        ? Promise.race([rival.catch(() => {}), delay(LOOK_AGAIN_MS, null, { ref: false })])
        : this.#clock.sleep(WAIT_POLL_MS))
    }
  }
}
