import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { scratchFile } from '../../../property-tests/rig.ts'
import { assertProperty } from '../../../property-tests/seeded.ts'
import { newestErrors, queryCard } from './cards.ts'
import { currentLiveness } from './liveness.ts'
import { openMetrics, writeEvents, writeSample } from './store.ts'
import { DAY_MS, GRAINS, WINDOWS } from './windows.ts'

const MINUTE_MS = 60_000
/** A Wednesday. */
const now = Date.parse('2027-01-06T10:30:00Z')
const DAY = { window: '24h', grain: 'hour', now }

function emptyMetrics() {
  const database = openMetrics(scratchFile('usage.sqlite'))
  onTestFinished(() => database.close())
  return database
}

const eventAt = (ts, name, call) => ({ ts, actorKey: name, client: { name, version: '1' }, call })

const anyEvent = fc
  .tuple(
    fc.oneof(fc.nat(40 * DAY_MS), fc.nat(2 * DAY_MS), fc.constantFrom(-1, 0, DAY_MS, DAY_MS + 1, 30 * DAY_MS)),
    fc.constantFrom('a', 'b', 'c'),
    fc.option(
      fc.record({
        tool: fc.constantFrom('run_bytecode', 'run_block'),
        durationMs: fc.nat(9),
        forkId: fc.constantFrom('berlin', 'omitted', undefined),
        eips: fc.subarray([7708, 8024]),
        error: fc.constantFrom({ code: 'server_busy' }, undefined),
      }),
      { nil: undefined },
    ),
  )
  .map(([ageMs, name, call]) => eventAt(now - ageMs, name, call))

test('at any grain, each total is that of the events in the window, and so is each bucket', () => {
  const database = emptyMetrics()
  const anyOf = (choices) => fc.constantFrom(...Object.keys(choices))
  const property = fc.property(
    fc.array(anyEvent, { size: 'medium' }),
    anyOf(WINDOWS),
    anyOf(GRAINS),
    (events, window, grain) => {
      database.exec('DELETE FROM events')
      writeEvents(database, events)
      const period = { window, grain, now }
      const inWindow = events.filter(({ ts }) => ts >= now - WINDOWS[window] && ts <= now)
      const models = {
        sessions: (some) => some.filter(({ call }) => !call).length,
        'distinct-fingerprints': (some) => new Set(some.map(({ actorKey }) => actorKey)).size,
        'tool-calls': (some) => some.filter(({ call }) => call).length,
        hardforks: (some) => some.filter(({ call }) => call?.forkId).length,
        'eip-numbers': (some) => some.flatMap(({ call }) => call?.eips ?? []).length,
        'tool-errors': (some) => some.filter(({ call }) => call?.error).length,
      }
      for (const [id, model] of Object.entries(models)) {
        const { series, summary, isEmpty } = queryCard(database, id, period)
        expect([summary.total, isEmpty], id).toEqual([model(inWindow), model(inWindow) === 0])
        const sums = new Map()
        for (const { bucketStart, value } of series) sums.set(bucketStart, (sums.get(bucketStart) ?? 0) + value)
        const inBucket = (start) => inWindow.filter(({ ts }) => ts >= start && ts < start + GRAINS[grain])
        expect([...sums.values()], id).toEqual([...sums.keys()].map((start) => model(inBucket(start))))
      }
      expect(queryCard(database, 'clients', period).summary.total).toBe(models['distinct-fingerprints'](inWindow))
      expect(newestErrors(database, period)).toHaveLength(models['tool-errors'](inWindow))
    },
  )
  return assertProperty(property, { numRuns: 40 })
})

test('all six tools are there even at zero, and weeks begin on Monday in UTC', () => {
  const { series, summary } = queryCard(emptyMetrics(), 'tool-calls', { window: '7d', grain: 'week', now })
  expect(summary.bySeries.map(({ value }) => value)).toEqual([0, 0, 0, 0, 0, 0])
  expect([...new Set(series.map(({ bucketStart }) => new Date(bucketStart).toISOString()))]).toEqual([
    '2026-12-28T00:00:00.000Z',
    '2027-01-04T00:00:00.000Z',
  ])
})

test('the lists stop at 100, the busiest and the newest, while the totals count all', () => {
  const database = emptyMetrics()
  const failed = { tool: 'run_block', durationMs: 1, eips: [7708], error: { code: 'server_busy' } }
  const events = Array.from({ length: 150 }, (_, age) => eventAt(now - age, `client ${age}`, failed))
  writeEvents(database, [...events, eventAt(now - 5, 'client 99')])
  const { total, clients } = queryCard(database, 'clients', DAY).summary
  expect([total, clients.length]).toEqual([150, 100])
  expect(clients[0]).toEqual({ name: 'client 99', version: '1', sessions: 1, calls: 1, lastTs: now - 5 })
  const errors = newestErrors(database, DAY)
  expect([errors.length, errors[0]]).toMatchObject([100, { ts: now, eips: [7708], diagnostic: failed.error }])
})

test('time with a failed check or with none is down, and time before the first start is neither', () => {
  const database = emptyMetrics()
  expect(queryCard(database, 'mcp-liveness-timeline', DAY)).toMatchObject({ isEmpty: true, summary: { total: null } })
  const start = Date.parse('2027-01-06T07:00:00Z')
  // Up from 7:00, failing from 8:00 to 8:15, and not running from 9:00 to 10:00.
  for (let minute = 0; minute < 210; minute++) {
    const statusCode = minute >= 60 && minute < 75 ? undefined : 200
    if (minute < 120 || minute >= 180)
      writeSample(database, { ts: start + minute * MINUTE_MS, statusCode, durationMs: 1 })
  }
  const { series, summary } = queryCard(database, 'mcp-liveness-timeline', DAY)
  expect(series.slice(-5).map(({ value }) => value)).toEqual([null, 100, 75, 50 / 60, 100])
  expect(summary.total).toBeCloseTo((100 * 135.5) / 210)
})

test.each([
  ['up', 200, 2999, 90_000],
  ['degraded', 200, 3000, 0],
  ['degraded', 200, 1, 90_001],
  ['down', 200, 1, 120_001],
  ['down', 500, 1, 0],
])('it is %s after a %i that took %i ms, %i ms ago', (state, statusCode, durationMs, ageMs) => {
  const database = emptyMetrics()
  expect(currentLiveness(database, now).state).toBe('down')
  writeSample(database, { ts: now - ageMs, statusCode, durationMs })
  expect(currentLiveness(database, now).state).toBe(state)
})

test('events go after 180 days and samples after 30, and a longer outage still counts', () => {
  const database = emptyMetrics()
  const daysAgo = (table) =>
    database.prepare(`SELECT (${now} - ts) / ${DAY_MS} FROM ${table} ORDER BY ts`, { returnArrays: true }).all().flat()
  writeEvents(database, [eventAt(now - 181 * DAY_MS, 'a'), eventAt(now - 179 * DAY_MS, 'a')])
  for (const days of [50, 31, 0]) writeSample(database, { ts: now - days * DAY_MS, statusCode: 200, durationMs: 1 })
  expect([daysAgo('events'), daysAgo('health_samples')]).toEqual([[179], [50, 0]])
  expect(queryCard(database, 'mcp-liveness-timeline', DAY).summary.total).toBe(0)
})
