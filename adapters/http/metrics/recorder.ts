import { createHash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { UsageEvent } from './store.ts'
import type { Client, RequestUsage } from './usage.ts'

const BATCH = { events: 100, ms: 500 }
const MOST_UNWRITTEN = 10_000
const REMEMBERED_CLIENTS = 10_000
const UNKNOWN: Client = { name: 'unknown', version: 'unknown' }

/** It goes no further than this file. */
export type Peer = { ip?: string; userAgent?: string }

export type Recorder = {
  record(peer: Peer, usage: RequestUsage): void
  flush(): Promise<unknown>
}

/** Turns requests into batches of events. No call waits for it: when `write` falls far behind, events are dropped. */
export function createRecorder(pepper: string, write: (events: UsageEvent[]) => Promise<unknown>): Recorder {
  const hash = (...parts: (string | undefined)[]): string =>
    createHash('sha256')
      .update([pepper, ...parts].join('\0'))
      .digest('hex')
  // A call that names no client is attributed to the client that last opened a session from the same `Peer`.
  const introduced = new LRUCache<string, Client>({ max: REMEMBERED_CLIENTS })
  let batch: UsageEvent[] = []
  let unwritten = 0
  let timer: NodeJS.Timeout | undefined
  let writing: Promise<unknown> = Promise.resolve()

  function flush(): Promise<unknown> {
    const events = batch
    batch = []
    clearTimeout(timer)
    if (events.length === 0) return writing
    writing = write(events).finally(() => {
      unwritten -= events.length
    })
    return writing
  }

  function add(event: UsageEvent): void {
    if (unwritten >= MOST_UNWRITTEN) return
    unwritten++
    if (batch.push(event) === 1) timer = setTimeout(flush, BATCH.ms)
    if (batch.length >= BATCH.events) void flush()
  }

  return {
    flush,
    record({ ip, userAgent }, { client: namedClient, opensSession, calls }) {
      const peer = hash(ip, userAgent)
      if (opensSession && namedClient) introduced.set(peer, namedClient)
      const client = namedClient ?? introduced.get(peer) ?? UNKNOWN
      const who = { ts: Date.now(), actorKey: hash(client.name, client.version, ip), client }
      if (opensSession) add(who)
      for (const call of calls) add({ ...who, call })
    },
  }
}
