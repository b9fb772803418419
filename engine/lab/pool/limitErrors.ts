import { TallystickError } from '../../../schemas/errors.ts'

export const outOfMemory = (megabytes: number): TallystickError =>
  new TallystickError('out_of_memory', `The run needed more than its ${megabytes} MB of memory, and was stopped.`, {
    next: 'Lower gasLimit, or ask for less to be explained.',
  })

export const timedOut = (timeoutMs: number): TallystickError =>
  new TallystickError('execution_timeout', `The run took more than ${timeoutMs} ms, and was stopped.`, {
    next: 'Lower gasLimit, or leave out trace, explain and compareWith, which slow it down.',
  })

export const cancelled = (): TallystickError =>
  new TallystickError('request_cancelled', 'The run was cancelled.', { next: 'Call again to run it.', retryable: true })

export const busy = (): TallystickError =>
  new TallystickError('server_busy', 'Too many lab calls are waiting.', { next: 'Try again soon.', retryable: true })

export const shutDown = (): TallystickError =>
  new TallystickError('server_shutdown', 'The lab is shutting down.', { next: 'Try again later.', retryable: true })

export const workerFailed = (cause: unknown): TallystickError =>
  new TallystickError('worker_failed', "The lab's worker failed.", {
    next: 'This is a fault of the lab: report it with the input.',
    cause,
  })
