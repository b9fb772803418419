import { randomBytes } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import type { DatabaseSync } from 'node:sqlite'
import { openExistingDatabase, readPragma, runInTransaction } from '../../../ledger/sqlite.ts'
import { InvalidInputError } from '../../../schemas/parse.ts'
import type { Client, ToolCall } from './usage.ts'
import { DAY_MS } from './windows.ts'

/** "talm", which tells our metrics from a ledger or any other database. */
const APPLICATION_ID = 0x74616c6d
const BUSY_TIMEOUT_MS = 5000
const KEPT_DAYS = { events: 180, samples: 30 }

const SCHEMA = `
  PRAGMA application_id = ${APPLICATION_ID};
  CREATE TABLE events (
    id INTEGER PRIMARY KEY, ts INTEGER NOT NULL, kind TEXT NOT NULL,
    actor_key TEXT NOT NULL, client_name TEXT NOT NULL, client_version TEXT NOT NULL,
    tool TEXT, outcome TEXT, duration_ms INTEGER, fork_id TEXT, eips_json TEXT, error_json TEXT
  ) STRICT;
  CREATE INDEX events_by_time ON events (ts);
  CREATE INDEX sessions_by_time ON events (ts) WHERE kind = 'session_open';
  CREATE INDEX errors_by_time ON events (ts) WHERE outcome = 'error';
  CREATE INDEX eips_by_time ON events (ts) WHERE eips_json IS NOT NULL;
  CREATE TABLE health_samples (
    id INTEGER PRIMARY KEY, ts INTEGER NOT NULL, ok INTEGER NOT NULL, status_code INTEGER, duration_ms INTEGER NOT NULL
  ) STRICT;
`

/** Without a `call`, it is a client's `initialize` or `server/discover`. */
export type UsageEvent = { ts: number; actorKey: string; client: Client; call?: ToolCall }
export type HealthSample = { ts: number; statusCode?: number; durationMs: number }

const unusable = (problem: string): Error => new InvalidInputError('MCP_METRICS_DB', [{ path: [], problem }])

/** The metrics in this file, which is made if there is none. Any other database is left as it is. */
export function openMetrics(file: string): DatabaseSync {
  try {
    mkdirSync(dirname(file), { recursive: true })
    if (!existsSync(file)) writeFileSync(file, '', { mode: 0o600, flag: 'a' })
    const database = openExistingDatabase(file, BUSY_TIMEOUT_MS)
    if (readPragma(database, 'page_count') === 0) database.exec(`BEGIN; ${SCHEMA} COMMIT;`)
    if (readPragma(database, 'application_id') === APPLICATION_ID) {
      database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL')
      return database
    }
    database.close()
  } catch (error) {
    throw unusable(`${file} cannot be used: ${(error as Error).message}`)
  }
  throw unusable(`${file} is another database: name a new file`)
}

/** It is kept beside the database and not in it, so that a copy of the database alone cannot be searched for an IP address. */
export function keptPepper(file: string): string {
  const path = `${file}.pepper`
  if (!existsSync(path)) writeFileSync(path, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flag: 'wx' })
  const pepper = readFileSync(path, 'utf8').trim()
  if (!pepper) throw unusable(`${path} is empty: delete it, and a new pepper is made`)
  return pepper
}

export function writeEvents(database: DatabaseSync, events: UsageEvent[]): void {
  const insert = database.prepare('INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)')
  runInTransaction(database, () => {
    for (const { ts, actorKey, client, call } of events) {
      const { tool = null, durationMs = null, forkId = null, eips = [], error } = call ?? {}
      const who = [ts, call ? 'tool_call' : 'session_open', actorKey, client.name, client.version]
      const what = [tool, call ? (error ? 'error' : 'ok') : null, durationMs, forkId]
      insert.run(...who, ...what, eips.length > 0 ? JSON.stringify(eips) : null, error ? JSON.stringify(error) : null)
    }
  })
}

/** Old rows go at the same time. The very first sample stays, to tell a long outage from the time before any start. */
export function writeSample(database: DatabaseSync, { ts, statusCode, durationMs }: HealthSample): void {
  database
    .prepare('INSERT INTO health_samples VALUES (NULL, ?, ?, ?, ?)')
    .run(ts, Number(statusCode === 200), statusCode ?? null, durationMs)
  database.prepare('DELETE FROM events WHERE ts < ?').run(ts - KEPT_DAYS.events * DAY_MS)
  database.prepare('DELETE FROM health_samples WHERE ts < ? AND id > 1').run(ts - KEPT_DAYS.samples * DAY_MS)
}
