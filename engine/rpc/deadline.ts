import { AsyncLocalStorage } from 'node:async_hooks'

/** The timeout and abort signal of one engine call. `getMsToTimeout` is negative once the timeout has passed. */
export type Deadline = { getMsToTimeout(): number; signal?: AbortSignal | undefined }

export const NO_DEADLINE: Deadline = { getMsToTimeout: () => Infinity }

/**
 * The deadline that applies to the current JSON-RPC request. It reaches the transport through the async context,
 * because the code in between shares its caches among calls by the identity of the provider.
 */
export const currentDeadline = new AsyncLocalStorage<Deadline>()

/** How long the current caller still waits: 0 once it has timed out or aborted, and `Infinity` without a deadline. */
export const getRemainingMs = ({ signal, getMsToTimeout } = currentDeadline.getStore() ?? NO_DEADLINE): number =>
  signal?.aborted ? 0 : Math.max(0, getMsToTimeout())

/** Lets a transaction that was signed just before the timeout be broadcast. No retry or poll uses this time. */
export const GRACE_MS = 250

/** Node fires a timer with a longer delay at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1
