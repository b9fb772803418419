import { EventEmitter } from 'node:events'
import { availableParallelism } from 'node:os'
import { MessageChannel } from 'node:worker_threads'
import { Piscina } from 'piscina'
import { TallystickError } from '../../../schemas/errors.ts'
import type { LabRun } from '../../labOperation.ts'
import type { Provider } from '../../provider.ts'
import { CALL_BOUNDS } from '../ceilings.ts'
import { checkSize } from '../checkSize.ts'
import type { Job } from '../perform.ts'
import { serveProvider, unwrap } from './crossing.ts'
import { busy, cancelled, outOfMemory, shutDown, timedOut, workerFailed } from './limitErrors.ts'
import type { Shared, Task } from './worker.ts'

const IDLE_MS = 300_000
const WORKER_FILE = import.meta.url.endsWith('.ts') ? './worker.ts' : './labWorker.js'

export type LabPoolOptions = Partial<typeof CALL_BOUNDS> & {
  threads?: number
  /** How many of them start at once, and stay when idle. */
  readyThreads?: number
  /** A call that no worker has taken up after this long is `server_busy`. */
  waitMs?: number
}

export type LabPool = {
  /** Only a job on a node's state needs `provider`. Every failure is a `TallystickError`. */
  run(job: Job, options?: { provider?: Provider; signal?: AbortSignal }): Promise<LabRun<object>>
  /** Ends its workers at once. Idle workers do not keep a process alive, so calling this is optional. */
  close(): Promise<void>
}

/** By default one worker starts now, and more as calls overlap. One that is stopped in mid-call is replaced. */
export function createLabPool(options: LabPoolOptions = {}): LabPool {
  const { threads = availableParallelism(), readyThreads = 1, waitMs = Infinity } = options
  const { timeoutMs, heapMb, wasmMb, queuedCalls } = { ...CALL_BOUNDS, ...options }
  // Each call has a place here, where its worker notes when it took the call up. A message would cost more than a small run.
  const startedAt = new Float64Array(new SharedArrayBuffer(8 * (threads + queuedCalls)))
  const freePlaces = [...startedAt.keys()]
  const workers = new Piscina<Task, string>({
    filename: new URL(WORKER_FILE, import.meta.url).href,
    // Piscina replaces a stopped worker only up to this number, so with none the calls that wait would wait for ever.
    minThreads: readyThreads,
    maxThreads: threads,
    idleTimeout: IDLE_MS,
    // Without this, the call at the head of the queue goes to its back whenever it finds no worker free.
    stricterFIFO: true,
    resourceLimits: { maxOldGenerationSizeMb: heapMb },
    // The parent's flags, such as --eval's, can keep a worker from starting.
    execArgv: [],
    recordTiming: false,
    workerData: { startedAt, wasmMb } satisfies Shared,
  })
  let isClosed = false
  // A worker that dies in a call fails that call. One that dies idle is simply gone.
  workers.on('error', () => {})

  const run: LabPool['run'] = async (job, { provider, signal } = {}) => {
    checkSize(job.input)
    if (isClosed) throw shutDown()
    if (signal?.aborted) throw cancelled()
    const place = freePlaces.pop()
    if (place === undefined) throw busy()
    startedAt[place] = Infinity
    const stopper = new EventEmitter()
    let stoppedBy: TallystickError | undefined
    const stop = (reason: TallystickError): void => {
      stoppedBy = reason
      stopper.emit('abort')
    }
    const cancel = (): void => stop(cancelled())
    const waitUntil = Date.now() + waitMs
    // The time counts from when a worker takes the call up, so a queue or a slow start costs a call nothing.
    const watch = (): void => {
      const isWaiting = startedAt[place] === Infinity
      const msLeft = (isWaiting ? waitUntil : (startedAt[place] as number) + timeoutMs) - Date.now()
      if (msLeft <= 0) stop(isWaiting ? busy() : timedOut(timeoutMs))
      else timer = setTimeout(watch, Math.min(msLeft, timeoutMs))
    }
    let timer = setTimeout(watch, Math.min(waitMs, timeoutMs))
    signal?.addEventListener('abort', cancel)
    const channel = provider && new MessageChannel()
    if (channel) serveProvider(channel.port1, provider)
    try {
      const task = { place, job, port: channel?.port2 }
      // Piscina's type of `transferList` does not match @types/node 26.
      const answer = await workers.run(task, { signal: stopper, transferList: (channel && [channel.port2]) as never })
      return unwrap<LabRun<object>>(JSON.parse(answer))
    } catch (error) {
      if (error instanceof TallystickError) throw error
      if (stoppedBy) throw stoppedBy
      if (isClosed) throw shutDown()
      throw Object(error).code === 'ERR_WORKER_OUT_OF_MEMORY' ? outOfMemory(heapMb) : workerFailed(error)
    } finally {
      clearTimeout(timer)
      freePlaces.push(place)
      signal?.removeEventListener('abort', cancel)
      channel?.port1.close()
    }
  }

  return {
    run,
    close() {
      isClosed = true
      return workers.destroy()
    },
  }
}
