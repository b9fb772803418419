import type { DatabaseSync } from 'node:sqlite'
import { labOperations } from '../../../engine/labOperations.ts'
import { uptime } from './liveness.ts'
import type { Diagnostic } from './usage.ts'
import { bucketStarts, type Period, type Span, spanOf } from './windows.ts'

const MOST_ROWS = 100
const IN_WINDOW = 'ts BETWEEN @from AND @to'
const BUCKET = 'CAST((ts - @origin) / @step AS INTEGER)'

export type Point = { bucketStart: number; series: string; value: number | null }
export type ClientRow = { name: string; version: string; sessions: number; calls: number; lastTs: number }
/** It covers the whole window, whatever the grain. `bySeries` has the largest first. */
export type Summary = { total: number | null; bySeries?: { series: string; value: number }[]; clients?: ClientRow[] }
export type CardResult = Omit<Period, 'now'> & { cardId: CardId; series: Point[]; summary: Summary; isEmpty: boolean }
export type ErrorRow = {
  id: number
  ts: number
  tool: string
  forkId: string | null
  eips: number[]
  diagnostic: Diagnostic
}

type Query = (database: DatabaseSync, span: Span) => Pick<CardResult, 'series' | 'summary'>

/** Runs `sql`, which may name any of the fields of `span` as parameters. */
const selectRows = <Row>(database: DatabaseSync, span: Span, sql: string): Row[] =>
  database.prepare(sql, { allowUnknownNamedParameters: true }).all(span) as Row[]

const pointsOf = (span: Span, series: string, valueAt: (bucket: number) => number | null): Point[] =>
  bucketStarts(span).map((bucketStart, bucket) => ({ bucketStart, series, value: valueAt(bucket) }))

/** Counts the rows of `source` by bucket and by the expression `by`. The series in `always` are there even at zero. */
const counts =
  (by: string, source: string, always: string[] = []): Query =>
  (database, span) => {
    const rows = selectRows<{ bucket: number; series: string; value: number }>(
      database,
      span,
      `SELECT ${BUCKET} AS bucket, CAST(${by} AS TEXT) AS series, count(*) AS value
         FROM ${source} AND ${IN_WINDOW} GROUP BY 1, 2`,
    )
    const tallies = new Map(always.map((series) => [series, [] as number[]]))
    for (const { bucket, series, value } of rows) {
      tallies.set(series, Object.assign(tallies.get(series) ?? [], { [bucket]: value }))
    }
    const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0)
    const bySeries = [...tallies].map(([series, values]) => ({ series, value: sum(values) }))
    return {
      series: [...tallies].flatMap(([series, values]) => pointsOf(span, series, (bucket) => values[bucket] ?? 0)),
      summary: { total: sum(rows.map(({ value }) => value)), bySeries: bySeries.sort((a, b) => b.value - a.value) },
    }
  }

const liveness: Query = (database, span) => {
  const { byBucket, total } = uptime(database, span)
  return { series: pointsOf(span, 'uptime', (bucket) => byBucket[bucket] ?? null), summary: { total } }
}

/** A client that comes on several days is in several buckets, and counts once in the total. */
const fingerprints: Query = (database, span) => {
  const rows = selectRows<{ bucket: number | null; value: number }>(
    database,
    span,
    `WITH seen AS MATERIALIZED (SELECT DISTINCT ${BUCKET} AS bucket, actor_key FROM events WHERE ${IN_WINDOW})
       SELECT bucket, count(*) AS value FROM seen GROUP BY 1 UNION ALL SELECT NULL, count(DISTINCT actor_key) FROM seen`,
  )
  const values = new Map(rows.map(({ bucket, value }) => [bucket, value]))
  const series = pointsOf(span, 'fingerprints', (bucket) => values.get(bucket) ?? 0)
  return { series, summary: { total: values.get(null) ?? 0 } }
}

/** Anyone can make up names, so only the busiest are listed. The total counts all. */
const clients: Query = (database, span) => {
  const rows = selectRows<ClientRow & { total: number }>(
    database,
    span,
    `SELECT client_name AS name, client_version AS version, sum(kind = 'session_open') AS sessions,
         sum(kind = 'tool_call') AS calls, max(ts) AS lastTs, count(*) OVER () AS total
       FROM events WHERE ${IN_WINDOW} GROUP BY 1, 2 ORDER BY count(*) DESC, 1, 2 LIMIT ${MOST_ROWS}`,
  )
  return { series: [], summary: { total: rows[0]?.total ?? 0, clients: rows.map(({ total: _, ...client }) => client) } }
}

const TOOLS = labOperations.map(({ tool }) => tool)

const QUERIES = {
  'mcp-liveness-timeline': liveness,
  'distinct-fingerprints': fingerprints,
  sessions: counts("'sessions'", "events WHERE kind = 'session_open'", ['sessions']),
  clients,
  'tool-calls': counts('tool', "events WHERE kind = 'tool_call'", TOOLS),
  hardforks: counts('fork_id', 'events WHERE fork_id IS NOT NULL'),
  'eip-numbers': counts('eip.value', 'events, json_each(eips_json) AS eip WHERE eips_json IS NOT NULL'),
  'tool-errors': counts('tool', "events WHERE outcome = 'error'", TOOLS),
}

export type CardId = keyof typeof QUERIES
export const CARD_IDS = Object.keys(QUERIES) as CardId[]

export function queryCard(database: DatabaseSync, cardId: CardId, period: Period): CardResult {
  const { series, summary } = QUERIES[cardId](database, spanOf(period))
  const isEmpty = summary.total === (cardId === 'mcp-liveness-timeline' ? null : 0)
  return { cardId, window: period.window, grain: period.grain, series, summary, isEmpty }
}

export const newestErrors = (database: DatabaseSync, period: Period): ErrorRow[] =>
  selectRows<{ json: string }>(
    database,
    spanOf(period),
    `SELECT json_object('id', id, 'ts', ts, 'tool', tool, 'forkId', fork_id,
         'eips', json(ifnull(eips_json, '[]')), 'diagnostic', json(error_json)) AS json
       FROM events WHERE outcome = 'error' AND ${IN_WINDOW} ORDER BY ts DESC, id DESC LIMIT ${MOST_ROWS}`,
  ).map(({ json }) => JSON.parse(json))
