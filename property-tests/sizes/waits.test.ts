import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { setImmediate } from 'node:timers'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'
import { keccak256 } from 'viem'
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest'
import { HTTP_LIMITS } from '../../adapters/http/limits.ts'
import { listen } from '../../adapters/http/listen.ts'
import { createServer as createMcpServer } from '../../adapters/mcp/createServer.ts'
import { operationTools } from '../../adapters/mcp/tools.ts'
import { MCPGateway } from '../../adapters/sdk/MCPGateway.ts'
import { createWebhook } from '../../adapters/watch/webhook.ts'
import { createChain } from '../../engine/chain/createChain.ts'
import { RpcCode } from '../../engine/chain/rpcError.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { isolated, tallystick } from '../cli.ts'
import { aLoan, crashing, engineOn, intercept } from '../rig.ts'
import { program, saved, tryEach } from './trial.ts'

const sandbox = await createSandbox()
const { clock, provider, network } = sandbox
const aPayment = { action: 'pay', url: sandbox.sellerUrl }
const fresh = await sandbox.snapshot()
afterEach(async () => {
  vi.useRealTimers()
  vi.restoreAllMocks()
  await sandbox.revert(fresh)
})

/** `/silent` never answers, and `/stalled` stops in the middle of its reply. */
const mock = createServer(({ url }, response) => {
  if (url.startsWith('/stalled')) response.setHeader('content-type', 'application/json').write('{')
})
await once(mock.listen(0, '127.0.0.1'), 'listening')
afterAll(() => mock.close().closeAllConnections())
const origin = `http://127.0.0.1:${mock.address().port}`

const codeOf = (outcome) => outcome?.code ?? outcome?.error?.code ?? outcome

/** How `act` stands half a second before and after a time of fake timers, which starts once `isWaiting` resolves. */
async function around(seconds, act, isWaiting) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  vi.spyOn(AbortSignal, 'timeout').mockImplementation((ms) => {
    const controller = new AbortController()
    setTimeout(() => controller.abort(), ms)
    return controller.signal
  })
  const ending = act().then(codeOf, codeOf)
  const now = (promise) => Promise.race([promise, new Promise(setImmediate).then(() => 'waiting')])
  // A batch for the node leaves on a timer of its own.
  while ((await now(isWaiting)) === 'waiting') await vi.advanceTimersByTimeAsync(0)
  await vi.advanceTimersByTimeAsync(seconds * 1000 - 500)
  const before = await now(ending)
  await vi.advanceTimersByTimeAsync(1000)
  return [before, await ending]
}

const engineAt = (urls, options) => engineOn(sandbox, { network: { ...network, ...urls }, fetch, ...options })
const QUOTE = { action: 'borrow_quote', token: 'SPY', maxCollateral: '0.25 SPY', term: 604_800 }

const PARTIES = {
  node: async (rpcUrl) => (await engineAt({ rpcUrl }, { provider: undefined })).read({ action: 'wallet' }),
  service: async (ratesUrl) => (await engineAt({ ratesUrl })).read(QUOTE),
  seller: async (url) => (await engineAt()).run({ action: 'pay', url }),
  'paid tool': async (url) => (await engineAt()).run({ action: 'pay', url, tool: { name: 'a' } }),
  gateway: async (gatewayUrl) => (await engineAt({ gatewayUrl })).read({ action: 'gateway_search', query: '' }),
  "gateway's tool": (url) => new MCPGateway({ url }).callTool('a', 'b', {}),
  webhook: (url) => createWebhook(url, '--webhook')([{ text: 'a', facts: {} }]),
}

test.each([
  ['silent', 'node', 'UNAVAILABLE', 30],
  ['stalled', 'node', 'UNAVAILABLE', 30],
  ['silent', 'service', 'UPSTREAM_UNAVAILABLE', 25],
  ['stalled', 'service', 'UPSTREAM_UNAVAILABLE', 25],
  ['silent', 'seller', 'UPSTREAM_UNAVAILABLE', 60],
  ['stalled', 'paid tool', 'UPSTREAM_UNAVAILABLE', 60],
  ['silent', 'gateway', 'UPSTREAM_UNAVAILABLE', 60],
  ['stalled', 'gateway', 'UPSTREAM_UNAVAILABLE', 60],
  ['silent', "gateway's tool", 'UPSTREAM_UNAVAILABLE', 60],
  ['silent', 'webhook', 'it could not be reached', 10],
])('a %s %s ends as %s after %i s', async (manner, party, code, seconds) => {
  const asking = () => PARTIES[party](`${origin}/${manner}`)
  expect(await around(seconds, asking, once(mock, 'request'))).toEqual(['waiting', code])
})

test('a seller that falls silent once it is paid leaves the payment unknown after 60 s', async () => {
  const isPaid = ({ headers }) => new Headers(headers).has('payment-signature')
  const fickle = (url, init) => (isPaid(init) ? fetch(`${origin}/silent`, init) : sandbox.fetch(url, init))
  const paying = async () => (await (await engineOn(sandbox, { fetch: fickle })).run(aPayment)).payment.state
  expect(await around(60, paying, once(mock, 'request'))).toEqual(['waiting', 'unknown'])
})

test('a send that returns its receipt waits 30 s for a block', async () => {
  const { request } = await createChain()
  const [from] = await request({ method: 'eth_accounts' })
  const sending = () => request({ method: 'eth_sendTransactionSync', params: [{ from, to: from, nonce: 1 }] })
  expect(await around(30, sending)).toEqual(['waiting', RpcCode.noReceiptYet])
})

/** For timers that vitest cannot reach. It says what each was set to, and lets it end at once. */
const HURRY = `import timers from 'node:timers/promises'
import { syncBuiltinESMExports } from 'node:module'
const hurried = (wait) => (ms, ...rest) => wait(ms < 60_000 ? ms : (console.error('WAITED', ms), 100), ...rest)
AbortSignal.timeout = hurried(AbortSignal.timeout)
timers.setTimeout = hurried(timers.setTimeout)
syncBuiltinESMExports()`
const hurrying = () => ({ NODE_OPTIONS: `--import ${saved(HURRY, 'hurry.mjs')}` })

test('a silent faucet is given 2 minutes, and the key is kept', async () => {
  const env = isolated({ ...hurrying(), GAGE_FAUCET_URL: `${origin}/silent` })
  expect(await tallystick(['init', '--network', 'testnet'], env)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Its new key is in.*The faucet did not answer/s),
    stderr: expect.stringContaining('WAITED 120000\n'),
  })
})

tryEach([
  {
    name: 'minutes of a call in which a person never answers',
    accepted: [],
    refused: 60,
    command: (minutes) => ({
      ...program(async ({ createSandbox }, timeoutMs) => {
        const { engine, sellerUrl: url } = await createSandbox({ policy: { approvalAbove: '0' } })
        return engine.run({ action: 'pay', url }, { timeoutMs, approve: () => new Promise(() => {}) })
      }, minutes * 60_000),
      env: hurrying(),
    }),
    prints: '',
    says: /WAITED 900000\nAPPROVAL_NEEDED/,
  },
])

describe("by the engine's clock", () => {
  async function secondsOf(act) {
    const start = clock.elapsedMs()
    const outcome = await act().catch((error) => error)
    return [codeOf(outcome), Math.floor((clock.elapsedMs() - start) / 1000)]
  }
  const neverMining = () =>
    engineOn(sandbox, { provider: intercept(provider, { eth_sendRawTransaction: ([raw]) => keccak256(raw) }) })

  test('a call takes 5 minutes at most', async () => {
    const engine = await neverMining()
    expect(await secondsOf(() => engine.run(aLoan))).toEqual(['TX_PENDING', 300])
  })

  test('a call over MCP takes 50 s at most', async () => {
    const [near, far] = InMemoryTransport.createLinkedPair()
    const client = new Client({ name: 'test', version: '1' })
    await createMcpServer(operationTools({ engine: neverMining, hasKey: true, readOnly: false }), '').connect(far)
    await client.connect(near)
    const { action, ...loan } = aLoan
    const calling = async () => (await client.callTool({ name: 'gage_borrow', arguments: loan })).structuredContent
    expect(await secondsOf(calling)).toEqual(['TX_PENDING', 50])
  })

  test.each([
    [aLoan, 30],
    [aPayment, 90],
  ])('a run of %j that is silent is taken over after %i s', async (intent, seconds) => {
    const [ledger, request] = [memoryStore(), { ...intent, requestId: 'a' }]
    const doomed = await engineOn(sandbox, { ledger: crashing(ledger, 2, 'after') })
    await expect(doomed.run(request)).rejects.toThrow('crash')
    const heir = await engineOn(sandbox, { ledger })
    await sandbox.advanceTime(seconds - 1)
    await expect(heir.run(request, { timeoutMs: 0 })).rejects.toMatchObject({ code: 'IN_PROGRESS' })
    expect(await secondsOf(async () => (await heir.run(request)).status)).toEqual(['done', 1])
  })

  test('a node that stays behind is given 20 looks', async () => {
    let [looks, stale] = [0]
    const eth_getBlockByNumber = async (_, pass) => (stale && ++looks ? stale : pass())
    const engine = await engineOn(sandbox, { provider: intercept(provider, { eth_getBlockByNumber }) })
    const before = await provider.request({ method: 'eth_getBlockByNumber', params: ['latest', false] })
    await engine.run(aLoan)
    stale = before
    expect([await engine.run({ action: 'collect' }).catch(codeOf), looks]).toEqual(['UNAVAILABLE', 20])
  })
})

test.concurrent.each([
  ['stays silent', ''],
  ['never ends its headers', 'POST /mcp HTTP/1.1\r\nhost: localhost\r\na: '],
  ['never ends its body', 'POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 1000000\r\n\r\n'],
])("the lab's server hangs up on a client that %s", async (_, start) => {
  // Node keeps these timers itself, so the limit is shortened instead.
  HTTP_LIMITS.connectionMs = 1000
  const server = await listen(
    { fetch: (request) => request.text().catch(String).then(Response.json) },
    '127.0.0.1',
    0,
    '',
  )
  const socket = connect(new URL(server.origin).port, '127.0.0.1')
    .on('error', () => {})
    .resume()
  const [began, dripping] = [Date.now(), setInterval(() => start && socket.write('a'), 100)]
  socket.write(start)
  await new Promise((resolve) => socket.on('close', resolve))
  clearInterval(dripping)
  await server.close()
  expect((Date.now() - began) / 1000).toSatisfy((seconds) => seconds > 0.9 && seconds < 30)
})
