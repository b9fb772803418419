import { RLP } from '@ethereumjs/rlp'
import { afterEach, expect, test, vi } from 'vitest'
import { findKey } from '../../adapters/gageHome/keys.ts'
import { createWebhook } from '../../adapters/watch/webhook.ts'
import { fitReply } from '../../engine/lab/paging.ts'
import { createLabPool } from '../../engine/lab/pool/createLabPool.ts'
import { decodeRlp } from '../../engine/lab/rlp.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { BASE_OFFER, challenging, KEY, openShop, SHOP } from '../payRig.ts'
import { engineOn } from '../rig.ts'
import { saved, times } from './trial.ts'

// Limits on how many, where memory is not the point.

const sandbox = await createSandbox()
const fresh = await sandbox.snapshot()
afterEach(() => sandbox.revert(fresh))

const OFFER = {
  ...BASE_OFFER,
  network: 'eip155:31337',
  asset: sandbox.network.gage.usdg,
  extra: { name: 'Global Dollar', version: '1' },
}
const outcomeOf = (acting) =>
  acting.then(
    () => 'done',
    ({ code }) => code,
  )

test('an error names 20 faults', async () => {
  const unknown = Object.fromEntries(times(21, (n) => [`field${n}`, 0]))
  const { details } = await sandbox.engine.read({ action: 'wallet', ...unknown }).catch((error) => error)
  expect(details.fields).toEqual(Object.keys(unknown).slice(0, 20))
})

test('a page of history holds 50 intents', async () => {
  for (let item = 0; item < 51; item++) await sandbox.engine.run({ action: 'pay', url: `${sandbox.sellerUrl}?${item}` })
  expect((await sandbox.engine.read({ action: 'history', limit: 50 })).intents).toHaveLength(50)
  expect(await outcomeOf(sandbox.engine.read({ action: 'history', limit: 51 }))).toBe('INVALID_INPUT')
})

test('the newest 50 requests wait for the owner', async () => {
  const engine = await engineOn(sandbox, { policy: { approvalAbove: '0' } })
  const ids = times(51, (n) => `request-${n}`)
  for (const requestId of ids)
    await outcomeOf(engine.run({ action: 'pay', url: `${sandbox.sellerUrl}?${requestId}`, requestId }))
  expect((await engine.owner.standing()).waiting.map(({ id }) => id)).toEqual(ids.slice(1))
})

test('the breaker remembers 1,000 failures, and trips on them even if it was set higher', async () => {
  const { fetch } = openShop({ paid: () => new Response('', { status: 500 }), challenge: () => challenging(OFFER) })
  const engineWith = (breaker) => engineOn(sandbox, { fetch, ledger, policy: { pay: { breaker } } })
  const ledger = memoryStore()
  const unbroken = await engineWith(undefined)
  for (let item = 0; item < 1001; item++) await unbroken.run({ action: 'pay', url: `${SHOP}?${item}` })
  const wary = await engineWith({ failures: 2000, cooldownSeconds: 86_400 })
  expect((await wary.read({ action: 'spending' })).breaker).toEqual({
    failures: 1000,
    trippedUntil: expect.any(Number),
  })
})

const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth))

test.each([
  ['offers', 100, (count) => challenging(...times(count, () => OFFER))],
  ['levels', 32, (depth) => challenging({ ...OFFER, note: nested(depth - 3) })],
])("a challenge's %s stop at %i", async (_, most, challenge) => {
  const previewing = async (size) =>
    (await engineOn(sandbox, { fetch: async () => challenge(size) })).preview({ action: 'pay', url: SHOP })
  expect([await outcomeOf(previewing(most)), await outcomeOf(previewing(most + 1))]).toEqual([
    'done',
    'CHALLENGE_INVALID',
  ])
})

test.each([
  [4_000_000, 'done'],
  [4_000_001, 'UPSTREAM_UNAVAILABLE'],
])("a tool's reply of %i bytes ends as %s", async (bytes, outcome) => {
  async function fetch(_, { body }) {
    const { id, params } = JSON.parse(body ?? '{}')
    if (id === undefined) return new Response(null, { status: 202 })
    const result = { ...params, serverInfo: params.clientInfo, content: [] }
    const reply = JSON.stringify({ jsonrpc: '2.0', id, result }).padEnd(params.name ? bytes : 0)
    return new Response(reply, { headers: { 'content-type': 'application/json' } })
  }
  const engine = await engineOn(sandbox, { fetch })
  expect(await outcomeOf(engine.run({ action: 'pay', url: SHOP, tool: { name: 'a' } }))).toBe(outcome)
})

test('a webhook that was down gets the newest 200 findings', async () => {
  const fetch = vi
    .spyOn(globalThis, 'fetch')
    .mockRejectedValueOnce(new Error('down'))
    .mockResolvedValueOnce(new Response())
  const post = createWebhook('http://127.0.0.1:9', '--webhook')
  const lines = times(201, (n) => ({ text: `${n}`, facts: { n } }))
  await post(lines.slice(0, 200))
  await post(lines.slice(200))
  expect(JSON.parse(fetch.mock.lastCall[1].body).findings).toEqual(lines.slice(1).map(({ facts }) => facts))
  fetch.mockRestore()
})

test('256 calls wait for a lab worker', async () => {
  const pool = createLabPool({ threads: 1 })
  const outcomes = await Promise.all(
    times(258, () => outcomeOf(pool.run({ action: 'run_bytecode', input: { bytecode: '0x00' } }))),
  )
  await pool.close()
  expect(outcomes).toEqual([...times(257, () => 'done'), 'server_busy'])
})

test.each([
  [100_000, 400],
  [100_001, 413],
])("a request of %i characters to the sandbox's gateway gets %i", async (length, status) => {
  const body = '{}'.padEnd(length)
  const reply = await sandbox.fetch(`${sandbox.network.gatewayUrl}/api/auth/create-token`, { method: 'POST', body })
  expect(reply.status).toBe(status)
})

test.each([
  [32 * 2 ** 10, undefined],
  [4 * 2 ** 20, { limit: 3 }],
])('a list in a lab result ends with the item that reaches %i characters', (room, page) => {
  const listOf = (length) => ({ logs: [times(length / 1024, () => 'a'.repeat(1021)), ['b']] })
  expect([fitReply(listOf(room - 1024), page).cut, fitReply(listOf(room), page).cut]).toMatchObject([
    undefined,
    [{ path: 'logs', shown: 1, total: 2 }],
  ])
})

test('RLP nests 8 lists deep', () => {
  const decoded = (depth) => decodeRlp(RLP.encode(nested(depth)))
  expect([decoded(8), decoded(9)]).toEqual([nested(8), undefined])
})

test('of a key file 4 KiB are read', async () => {
  const keyIn = (text) => {
    vi.stubEnv('GAGE_PRIVATE_KEY_FILE', saved(text))
    return outcomeOf(findKey(1)).finally(vi.unstubAllEnvs)
  }
  expect([await keyIn(`${KEY.padStart(4096)}more`), await keyIn(KEY.padStart(4097))]).toEqual(['done', 'INVALID_KEY'])
})
