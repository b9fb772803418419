import { hash } from 'node:crypto'
import { addAbortListener } from 'node:events'
import type { Clock, Ports } from '../ports.ts'
import type { Provider, RetryingProvider } from '../provider.ts'
import { classifyError, type ErrorFields, type ErrorKind, getErrorText, RpcRequestError } from './classifyError.ts'
import { currentDeadline, type Deadline, GRACE_MS, getRemainingMs, MAX_TIMER_MS, NO_DEADLINE } from './deadline.ts'
import { createHttpConnection } from './httpConnection.ts'

/** No retry of a request starts later than this after its first attempt. */
const RETRY_WINDOW_MS = 30_000
const MAX_ATTEMPTS: Partial<Record<ErrorKind, number>> = {
  rate_limited: Infinity,
  lagging: 6,
  server_error: 4,
  unreachable: 4,
  no_response: 2,
}
const BACKOFF_MS = { first: 200, max: 4000 }

export type RpcRequest = Parameters<Provider['request']>[0]
export type Outcome = { result: unknown } | { error: unknown }

/** Makes one attempt at a batch, and gives an outcome for each request in order. It never rejects. */
export type Connection = {
  maxBatchSize: number
  maxConcurrentBatches: number
  send(requests: RpcRequest[], cancellation: AbortSignal): Promise<Outcome[]>
}

type Timer = Pick<Clock, 'elapsedMs' | 'sleep'>

const REAL_TIME: Timer = {
  elapsedMs: () => performance.now(),
  sleep: (ms) => new Promise((resolve) => setTimeout(() => resolve(), ms)),
}

type Entry = {
  request: RpcRequest
  deadline: Deadline
  mayRetry: boolean
  failureCount: number
  retryUntilMs: number
  isSettled?: true
  /** Set while the request is in flight. */
  onAbandoned?: () => void
  settle(outcome: Outcome): void
}

/** The transport for a node's URL. A remote node runs on real time, whatever the engine's clock is. */
export const createHttpTransport = (
  url: string,
  fetch: Ports['fetch'] = (input, init) => globalThis.fetch(input, init),
  timer = REAL_TIME,
): Provider => new Transport(createHttpConnection(url, fetch), timer)

/** The transport for an EIP-1193 provider, which does its own batching, if any. */
export function createProviderTransport(provider: Provider, timer = REAL_TIME): Provider {
  if (provider instanceof Transport) return provider
  async function attempt(request: RpcRequest): Promise<Outcome> {
    try {
      // viem's own retries would multiply ours.
      return { result: await (provider as RetryingProvider).request(request, { retryCount: 0 }) }
    } catch (error) {
      return { error }
    }
  }
  const send: Connection['send'] = (requests) => Promise.all(requests.map(attempt))
  return new Transport({ maxBatchSize: 1, maxConcurrentBatches: Infinity, send }, timer)
}

/** The one queue of requests to a node. It owns batch size, throttling, retries and the caller's deadline. */
class Transport implements RetryingProvider {
  readonly #connection: Connection
  readonly #timer: Timer
  #queue: Entry[] = []
  /** Lowered for good when the node refuses a batch for its size. */
  #batchSize: number
  /** How many requests may be in flight. It is halved on a rate limit, and grows by one with each success. */
  #window = Infinity
  #requestsInFlight = 0
  #batchesInFlight = 0
  /** One backoff for all requests, so that they stay batched and none is sent into a rate limit. */
  #backoff: { untilMs: number; error: unknown } | undefined
  #isWaiting = false

  constructor(connection: Connection, timer: Timer) {
    this.#connection = connection
    this.#timer = timer
    this.#batchSize = connection.maxBatchSize
  }

  readonly request: RetryingProvider['request'] = (request, { retryCount } = {}) => {
    const { promise, resolve, reject } = Promise.withResolvers<unknown>()
    const deadline = currentDeadline.getStore() ?? NO_DEADLINE
    const entry: Entry = {
      request,
      deadline,
      mayRetry: retryCount !== 0,
      failureCount: 0,
      retryUntilMs: this.#timer.elapsedMs() + RETRY_WINDOW_MS,
      settle(outcome) {
        entry.isSettled = true
        stopWatching?.()
        'error' in outcome ? reject(outcome.error) : resolve(outcome.result)
      },
    }
    const stopWatching = deadline === NO_DEADLINE ? undefined : watchDeadline(deadline, entry)
    this.#queue.push(entry)
    // Requests that are made in one turn of the event loop share a batch.
    if (this.#batchSize > 1 && !this.#backoff) this.#flushAfter(0)
    else this.#flush()
    return promise
  }

  #flushAfter(ms: number): void {
    if (this.#isWaiting) return
    this.#isWaiting = true
    const resume = (): void => {
      this.#isWaiting = false
      this.#flush()
    }
    // The clock of a process that has crashed in a test throws; so will the requests.
    this.#timer.sleep(ms).then(resume, () => {
      this.#backoff = undefined
      resume()
    })
  }

  #flush(): void {
    const waitMs = (this.#backoff?.untilMs ?? -Infinity) - this.#timer.elapsedMs()
    if (waitMs > 0) {
      for (const entry of this.#queue) if (!this.#canWait(entry, waitMs)) entry.settle({ error: this.#backoff?.error })
    } else this.#backoff = undefined
    this.#queue = this.#queue.filter(({ isSettled }) => !isSettled)
    while (this.#queue.length > 0 && this.#batchesInFlight < this.#connection.maxConcurrentBatches) {
      // In steps, so that the timer does not keep the process alive long after every caller has left.
      if (waitMs > 0) return void this.#flushAfter(Math.ceil(Math.min(waitMs, 1000)))
      const size = Math.min(this.#batchSize, this.#window - this.#requestsInFlight)
      if (size <= 0) return
      void this.#send(this.#queue.splice(0, size))
    }
  }

  #canWait({ deadline, retryUntilMs }: Entry, waitMs: number): boolean {
    return waitMs < Math.min(getRemainingMs(deadline), retryUntilMs - this.#timer.elapsedMs())
  }

  async #send(batch: Entry[]): Promise<void> {
    const cancellation = new AbortController()
    const abandoned = Promise.withResolvers<Outcome[]>()
    const onAbandoned = (): void => {
      if (!batch.every(({ isSettled }) => isSettled)) return
      cancellation.abort()
      abandoned.resolve([])
    }
    for (const entry of batch) entry.onAbandoned = onAbandoned
    this.#requestsInFlight += batch.length
    this.#batchesInFlight++
    const requests = batch.map(({ request }) => request)
    const sending = currentDeadline.run(NO_DEADLINE, () => this.#connection.send(requests, cancellation.signal))
    const outcomes = await Promise.race([sending, abandoned.promise])

    const nowMs = this.#timer.elapsedMs()
    const retries = batch.filter((entry, index) => {
      const outcome = outcomes[index]
      entry.onAbandoned = undefined
      if (!outcome || entry.isSettled) return false
      if ('error' in outcome && this.#prepareRetry(entry, outcome.error, batch.length, nowMs)) return true
      if ('result' in outcome) this.#window++
      entry.settle(outcome)
      return false
    })
    this.#requestsInFlight -= batch.length
    this.#batchesInFlight--
    this.#queue.unshift(...retries)
    if (this.#queue.length > 0) this.#flush()
  }

  /** Adapts to `error`, which `entry` got in a batch of `batchLength`. False if the request is not to be sent again. */
  #prepareRetry(entry: Entry, error: unknown, batchLength: number, nowMs: number): boolean {
    const kind = classifyError(error, entry.request.method)
    if (batchLength > 1 && (kind === 'batch_limit' || kind === 'batch_failed')) {
      const size = (kind === 'batch_limit' && findStatedLimit(error, batchLength)) || batchLength >> 1
      if (kind === 'batch_limit') this.#batchSize = Math.min(this.#batchSize, size)
      // One batch tests the new size before more follow.
      this.#window = Math.min(this.#window, size)
      return true
    }
    if (!entry.mayRetry || ++entry.failureCount >= (MAX_ATTEMPTS[kind] ?? 1)) return false
    if (kind === 'no_response') return this.#canWait(entry, 0)
    if (kind === 'rate_limited') this.#window = Math.min(this.#window, Math.max(1, this.#requestsInFlight >> 1))

    const waitMs = Math.max(getRetryAfterMs(error), computeBackoffMs(entry.failureCount, nowMs))
    const untilMs = nowMs + Math.min(waitMs, RETRY_WINDOW_MS)
    if (untilMs > (this.#backoff?.untilMs ?? -Infinity)) this.#backoff = { untilMs, error }
    return this.#canWait(entry, waitMs)
  }
}

/** Fails `entry` once the grace period after its caller's timeout or abort has passed. It returns how to stop that. */
function watchDeadline({ getMsToTimeout, signal }: Deadline, entry: Entry): () => void {
  function abandon(): void {
    entry.settle({ error: new RpcRequestError("The caller's timeout has passed.", { kind: 'deadline' }) })
    entry.onAbandoned?.()
  }
  const timers = [setTimeout(abandon, Math.min(Math.max(0, getMsToTimeout() + GRACE_MS), MAX_TIMER_MS))]
  const listener =
    signal && addAbortListener(signal, () => entry.isSettled || timers.push(setTimeout(abandon, GRACE_MS)))
  return () => {
    for (const timer of timers) clearTimeout(timer)
    listener?.[Symbol.dispose]()
  }
}

/** Exponential, with a jitter of up to half. The jitter is a hash of `nowMs`, so that a virtual clock repeats it. */
function computeBackoffMs(failureCount: number, nowMs: number): number {
  const jitter = hash('sha1', `${nowMs}`, 'buffer').readUInt16BE() / 2 ** 17
  return Math.min(BACKOFF_MS.first * 2 ** (failureCount - 1), BACKOFF_MS.max) * (1 - jitter)
}

/** `Retry-After` is a number of seconds or an HTTP date. */
function getRetryAfterMs(error: unknown): number {
  const { headers }: ErrorFields = Object(error)
  const value = headers?.get?.('retry-after') ?? ''
  return (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0
}

/** The limit in a text such as "maximum 10 calls in 1 batch": its largest number below the size that was refused. */
const findStatedLimit = (error: unknown, batchLength: number): number =>
  Math.max(0, ...(getErrorText(error).match(/\b\d+\b/g) ?? []).map(Number).filter((size) => size < batchLength))
