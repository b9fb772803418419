import { createHash } from 'node:crypto'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createRecorder } from './recorder.ts'
import { describeClient } from './usage.ts'

const CALL = { tool: 'run_bytecode', durationMs: 1, eips: [] }
const PEER = { ip: '203.0.113.9', userAgent: 'node' }

test('a call is put down to the client that last introduced itself from there, and is written within 500 ms', () => {
  vi.useFakeTimers()
  onTestFinished(vi.useRealTimers)
  const written = []
  const { record } = createRecorder('pepper', async (events) => written.push(...events))
  record(PEER, { client: { name: 'agent', version: '1' }, opensSession: true, calls: [] })
  record(PEER, { calls: [CALL] })
  record({ ...PEER, userAgent: 'curl' }, { calls: [CALL] })
  vi.advanceTimersByTime(500)
  expect(written.map(({ client }) => client.name)).toEqual(['agent', 'agent', 'unknown'])
  expect(written[1].actorKey).toBe(
    createHash('sha256').update(['pepper', 'agent', '1', PEER.ip].join('\0')).digest('hex'),
  )
})

test('events go in batches of 100, and past 10000 unwritten they are dropped until the disk catches up', async () => {
  const sizes = []
  const { record, flush } = createRecorder('pepper', async ({ length }) => sizes.push(length))
  record(PEER, { calls: Array(10_050).fill(CALL) })
  await flush()
  record(PEER, { calls: [CALL] })
  await flush()
  expect(sizes).toEqual([...Array(100).fill(100), 1])
})

test.each([
  ['claude-code', 'claude-code'],
  ['<script>', '<script>'],
  ['bot at 10.0.0.7 and fe80::1 for ann@example.com', 'bot at [address] and [address] for [address]'],
  [`0x${'ab'.repeat(10)}\u200b${'cd'.repeat(10)}`, '[hex]'],
  ['\u001b[2J\u202egnp', '[2Jgnp'],
  ['z'.repeat(10_000), 'z'.repeat(80)],
  [' ', 'unknown'],
])('client name %# is kept short, plain and free of addresses', (name, kept) => {
  expect(describeClient({ name, version: '1.2.3' })).toEqual({ name: kept, version: '1.2.3' })
})
