import { setImmediate as idle } from 'node:timers/promises'

// Virtual time. The bundle points the engine's own timers here too (see bundle.ts), so nothing waits for real.

export type Timer = { atMs: number; fire?: () => void; unref(): Timer }

/** How many turns of the event loop may pass with no timer set before the work counts as stuck. */
const MOST_IDLE_TURNS = 1000

/** Latest first, and at equal times in reverse order of setting. */
let timers: Timer[] = []
let currentMs = 0

export const nowMs = (): number => currentMs

export function setTimeout(fire: () => void, ms = 0): Timer {
  const timer: Timer = { atMs: currentMs + Math.max(0, ms), fire, unref: () => timer }
  timers.splice(timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer)
  return timer
}

export function clearTimeout(timer: Timer | undefined): void {
  if (timer) timer.fire = undefined
}

export function sleep<Value>(ms: number, value?: Value, { signal }: { signal?: AbortSignal } = {}): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    setTimeout(() => resolve(value as Value), ms)
    signal?.addEventListener('abort', () => reject(signal.reason))
  })
}

export function abortAfter(ms: number): AbortSignal {
  const controller = new AbortController()
  setTimeout(() => controller.abort(), ms)
  return controller.signal
}

export function resetTime(): void {
  timers = []
  currentMs = 0
}

/**
 * Runs `work` to its end. Whenever all of it is waiting, time leaps to the next timer, so the order of events follows
 * from the delays alone. `onTick` runs before each timer, while nothing else does.
 */
export async function drive<Result>(work: Promise<Result>, untilMs: number, onTick: () => unknown): Promise<Result> {
  let isOver = false
  const ending = work.finally(() => {
    isOver = true
  })
  ending.catch(() => {})
  for (let idleTurns = 0; ; ) {
    await idle()
    if (isOver) return ending
    while (timers.length && !timers.at(-1)?.fire) timers.pop()
    const timer = timers.pop()
    idleTurns = timer ? 0 : idleTurns + 1
    currentMs = timer?.atMs ?? currentMs
    if (idleTurns > MOST_IDLE_TURNS || currentMs > untilMs) throw new Error('A call never returned.')
    await onTick()
    timer?.fire?.()
  }
}
