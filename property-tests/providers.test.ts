import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { createPublicClient, http } from 'viem'
import { afterAll, afterEach, describe, expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createChain } from '../engine/chain/createChain.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { answerJsonRpc, refuseBatch } from './mockProvider.ts'
import { aLoan, engineOn, intercept, nonceOf } from './rig.ts'

const sandbox = await createSandbox()
const initialState = await sandbox.snapshot()
let ledger = memoryStore()
let proxy = { callCount: 0 }

const server = serve({
  hostname: '127.0.0.1',
  port: 0,
  overrideGlobalObjects: false,
  async fetch(request) {
    const body = await request.json()
    proxy.callCount += [body].flat().length
    return (
      (await proxy.refuse?.([body].flat())) ?? answerJsonRpc(intercept(sandbox.provider, proxy.methods ?? {}), body)
    )
  },
})
await once(server, 'listening')
const rpcUrl = `http://127.0.0.1:${server.address().port}/secret-key`
afterAll(() => server.close().closeAllConnections())

async function reset() {
  if (ledger.length() > 0) expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
  await sandbox.revert(initialState)
}
afterEach(reset)

function openEngine(behaviour = {}) {
  proxy = { callCount: 0, ...behaviour }
  return engineOn(sandbox, { network: { ...sandbox.network, rpcUrl }, provider: undefined, ledger })
}
const rejectWith = (message, code = -32000) => Promise.reject({ code, message: `${message} (${rpcUrl})` })

async function borrow(behaviour) {
  expect(await (await openEngine(behaviour)).run(aLoan)).toMatchObject({ status: 'done', loan: { loanId: '1' } })
  expect(await nonceOf(sandbox)).toBe(2)
  return proxy.callCount
}

const usualCallCount = await borrow()
await reset()

describe('a borrow finishes through', () => {
  test.each(['eth_chainId', 'eth_getStorageAt', 'eth_sendRawTransaction'])(
    '1 s of HTTP 429 from %s on',
    async (first) => {
      let untilMs
      await borrow({
        refuse(calls) {
          if (calls.some(({ method }) => method === first)) untilMs ??= performance.now() + 1000
          return performance.now() < untilMs ? new Response('Too Many Requests', { status: 429 }) : undefined
        },
      })
      expect(untilMs).toBeDefined()
    },
  )

  test.each(['drpc', 'base', 'geth'].flatMap((provider) => [3, 10].map((size) => ({ provider, size }))))(
    'a batch limit of $size, refused as by $provider, with at most twice the calls',
    async (limit) => {
      const callCount = await borrow({ refuse: (calls) => refuseBatch(calls, limit) })
      expect(callCount).toBeGreaterThan(usualCallCount)
      expect(callCount).toBeLessThanOrEqual(2 * usualCallCount)
    },
  )

  test.each(['eth_call', 'eth_getStorageAt', 'eth_getTransactionCount'])(
    'one "header not found" for %s',
    async (method) => {
      let callCount = 0
      await borrow({
        methods: { [method]: (_, pass) => (++callCount === 1 ? rejectWith('header not found') : pass()) },
      })
      expect(callCount).toBeGreaterThan(1)
    },
  )
})

test.each([
  ['a lost connection', () => Promise.reject(new TypeError('fetch failed'))],
  ['a timeout', (signal) => once(signal, 'abort').then(() => Promise.reject(signal.reason))],
])('a borrow through a viem client survives %s', async (_, failRequest) => {
  proxy = { callCount: 0 }
  let requestCount = 0
  const fetchFn = (url, init) => (++requestCount === 1 ? failRequest(init.signal) : fetch(url, init))
  const provider = createPublicClient({ transport: http(rpcUrl, { fetchFn, batch: true, timeout: 1000 }) })
  expect((await (await engineOn(sandbox, { provider, ledger })).run(aLoan)).status).toBe('done')
})

test("a Retry-After past the call's timeout is reported at once as a rate limit", async () => {
  const engine = await openEngine({
    refuse: () => new Response(null, { status: 429, headers: { 'retry-after': '12' } }),
  })
  await expect(engine.run(aLoan, { timeoutMs: 2000 })).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    details: { failure: 'rate_limited' },
    message: 'The node is rate limiting requests. Try again later, or use a node with a higher rate limit.',
  })
  expect(proxy.callCount).toBe(2)
})

test('a node that does not respond ends a run as TIMED_OUT, and a read as UNAVAILABLE', async () => {
  const engine = await openEngine({ refuse: () => new Promise(() => {}) })
  await expect(engine.run(aLoan, { timeoutMs: 50 })).rejects.toMatchObject({ code: 'TIMED_OUT' })
  await expect(engine.read({ action: 'wallet' }, { timeoutMs: 50 })).rejects.toMatchObject({
    code: 'UNAVAILABLE',
    details: { failure: 'deadline' },
  })
})

test("a fork uses the same transport, and names Nitro's pruned state", async () => {
  proxy = { refuse: (calls) => refuseBatch(calls, { size: 1, provider: 'base' }) }
  const fork = await createChain({ fork: rpcUrl })
  const getBalance = (address) => fork.request({ method: 'eth_getBalance', params: [address, 'latest'] })
  expect(BigInt(await getBalance(sandbox.wallet))).toBe(10n ** 19n)
  proxy = { methods: { eth_getBalance: () => rejectWith('metadata is not found, 7') } }
  await expect(getBalance(sandbox.world.tokens.USDG)).rejects.toThrow('no longer has the state of the forked block')
})

describe('a transaction that the node keeps rejecting', () => {
  test.each([
    ['insufficient funds for gas * price + value', 'insufficient_funds'],
    ['max fee per gas less than block base fee', 'fee_too_low'],
    ['tx fee (2.00 ether) exceeds the configured cap (1.00 ether)', 'fee_too_high'],
    ['intrinsic gas too low', 'gas_too_low'],
    ['exceeds block gas limit', 'gas_too_high'],
    ['oversized data', 'too_large'],
    ['nonce too high', 'nonce_too_high'],
    ['invalid sender', 'invalid_signature'],
    ['internal error', 'internal_error'],
    ['something new', 'other'],
  ])('with "%s" is reported as %s', async (message, cause) => {
    const engine = await openEngine({ methods: { eth_sendRawTransaction: () => rejectWith(message) } })
    const startMs = sandbox.clock.elapsedMs()
    const { error } = await engine.run(aLoan)
    expect(error).toMatchObject({ code: 'TX_PENDING', details: { rejection: { cause, rpcCode: -32000 } } })
    expect(error.message).not.toMatch(/keep waiting|secret-key/)
    expect(sandbox.clock.elapsedMs() - startMs).toBeLessThan(10_000)
  })

  test('keeps its hold, names its cause to other requests, and is mined once when the node accepts it', async () => {
    const isListing = async () => (await nonceOf(sandbox)) === 1
    const eth_sendRawTransaction = async (_, pass) => ((await isListing()) ? rejectWith('internal error') : pass())
    const engine = await openEngine({ methods: { eth_sendRawTransaction } })
    const request = { ...aLoan, requestId: 'a' }
    const { error, sent } = await engine.run(request)
    const cause =
      'internal error, which is also how a Nitro sequencer refuses a transaction that it screens (JSON-RPC error -32000)'
    const remedy =
      'Call again with requestId "a" on another node, or have the owner run `tallystick do cancel_transaction`.'
    expect(error.message).toBe(
      `Transaction ${sent[1].hash} is signed, and the node rejects it: ${cause}. It could still be mined. What it counts against a limit stays held. ${remedy} A new id could do it twice.`,
    )
    expect((await engine.read({ action: 'limits' })).borrow.used).toBe('100000000')
    expect((await engine.run(request)).error).toEqual(error)
    await expect(engine.run({ ...aLoan, requestId: 'b' })).rejects.toMatchObject({
      code: 'WALLET_BUSY',
      message: `The wallet is still busy with request "a". The node rejects its transaction: ${cause}. ${remedy}`,
    })
    proxy.methods = {}
    expect(await engine.run(request)).toMatchObject({ status: 'done', sent: [{}, { hash: sent[1].hash }] })
  })

  test.each([
    [429, 'rate_limited'],
    [502, 'server_error'],
  ])('with HTTP %i is reported as %s', async (status, cause) => {
    const provider = intercept(sandbox.provider, { eth_sendRawTransaction: () => Promise.reject({ status }) })
    const { error } = await (await engineOn(sandbox, { provider, ledger })).run(aLoan, { timeoutMs: 20_000 })
    expect(error).toMatchObject({ code: 'TX_PENDING', details: { rejection: { cause, status } } })
  })

  test.each(['already known', 'nonce too low'])('with "%s" is still awaited', async (message) => {
    const engine = await openEngine({ methods: { eth_sendRawTransaction: () => rejectWith(message) } })
    expect((await engine.run(aLoan, { timeoutMs: 12_000 })).error.message).toContain('to keep waiting')
  })
})
