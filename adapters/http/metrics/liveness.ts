import type { DatabaseSync } from 'node:sqlite'
import { bucketStarts, type Span } from './windows.ts'

export const POLL_MS = 60_000
const SLOW_MS = 3000
const LATE_MS = 90_000
const MISSING_MS = 120_000

type Sample = { ts: number; ok: number; duration_ms: number }

export type Liveness = {
  state: 'up' | 'degraded' | 'down'
  lastCheckTs: number | null
  lastOk: boolean | null
  lastDurationMs: number | null
  pollIntervalMs: number
  message: string
}

export function currentLiveness(database: DatabaseSync, now: number): Liveness {
  const last = database.prepare('SELECT * FROM health_samples ORDER BY id DESC LIMIT 1').get() as Sample | undefined
  const [state, message] = judge(last, now)
  return {
    state,
    lastCheckTs: last?.ts ?? null,
    lastOk: last ? last.ok === 1 : null,
    lastDurationMs: last?.duration_ms ?? null,
    pollIntervalMs: POLL_MS,
    message,
  }
}

function judge(last: Sample | undefined, now: number): [Liveness['state'], string] {
  if (!last) return ['down', 'There has been no check yet.']
  if (!last.ok) return ['down', 'The last check failed.']
  if (now - last.ts > MISSING_MS) return ['down', 'There has been no check for over two minutes.']
  if (now - last.ts > LATE_MS) return ['degraded', 'The next check is late.']
  return [last.duration_ms >= SLOW_MS ? 'degraded' : 'up', `The last check took ${last.duration_ms} ms.`]
}

/**
 * The percentage of time that was up, in each bucket and in all, or null before the first sample. A server that is down
 * takes no samples, so it is time that is counted: a good sample vouches for it until the next, or until that is late.
 */
export function uptime(database: DatabaseSync, span: Span): { byBucket: (number | null)[]; total: number | null } {
  const first = Number(database.prepare('SELECT min(ts) AS ts FROM health_samples').get()?.ts ?? Infinity)
  const samples = database
    .prepare('SELECT ts, ok FROM health_samples WHERE ts BETWEEN ? AND ? ORDER BY ts')
    .all(span.from - LATE_MS, span.to) as Sample[]
  const spells: { start: number; end: number }[] = []
  for (const [index, { ts, ok }] of samples.entries()) {
    if (!ok) continue
    const end = Math.min(ts + LATE_MS, samples[index + 1]?.ts ?? Infinity)
    const last = spells.at(-1)
    if (last?.end === ts) last.end = end
    else spells.push({ start: ts, end })
  }

  function percentUp(since: number, until: number): number | null {
    const [from, to] = [Math.max(since, span.from, first), Math.min(until, span.to)]
    const upMs = spells.reduce((sum, { start, end }) => sum + Math.max(0, Math.min(end, to) - Math.max(start, from)), 0)
    return to > from ? (100 * upMs) / (to - from) : null
  }
  return {
    byBucket: bucketStarts(span).map((start) => percentUp(start, start + span.step)),
    total: percentUp(span.from, span.to),
  }
}
