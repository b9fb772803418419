type Turn = {
  urgent?: boolean
  /** If this aborts while the task waits, it leaves the queue and runs at once, out of turn. */
  impatience?: () => AbortSignal
}

export type Mutex = <T>(task: () => Promise<T>, turn?: Turn) => Promise<T>

/** Runs tasks one at a time: the urgent ones first, and otherwise in the order they came. */
export function createMutex(): Mutex {
  const waiting = { urgent: new Set<() => void>(), other: new Set<() => void>() }
  let busy = false

  const getsTurn = (queue: Set<() => void>, signal?: AbortSignal): Promise<boolean> =>
    new Promise((resolve) => {
      const wake = (): void => {
        queue.delete(wake)
        signal?.removeEventListener('abort', wake)
        resolve(!signal?.aborted)
      }
      queue.add(wake)
      signal?.addEventListener('abort', wake)
      if (signal?.aborted) wake()
    })

  return async (task, { urgent, impatience } = {}) => {
    if (busy && !(await getsTurn(waiting[urgent ? 'urgent' : 'other'], impatience?.()))) return task()
    busy = true
    try {
      return await task()
    } finally {
      const [wakeNext] = waiting.urgent.size ? waiting.urgent : waiting.other
      if (wakeNext) wakeNext()
      else busy = false
    }
  }
}
