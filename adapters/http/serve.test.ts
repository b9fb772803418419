import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import vectors from '../../engine/lab/vectors.json' with { type: 'json' }
import { MCP_CLIENTS, PINNED_CLIENT } from '../../property-tests/mcpClients.ts'
import { ENDLESS, outcomeOf, rpc, send, startServer, toolCall } from '../../property-tests/served.ts'
import { LAB_LIMITS } from '../../schemas/lab.ts'
import { HTTP_LIMITS } from './limits.ts'

const TOOLS = 'describe_capabilities run_bytecode run_transaction run_block generate_artifact inspect_artifact'.split(
  ' ',
)
const ALICE = '0x00000000000000000000000000000000000a11ce'
const SMALL = { bytecode: '0x6001' }
const CANCELLATION = '{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}'

// The gage variables would stop any command that read them.
const server = await startServer(['--workers', '1', '--queue', '1'], { GAGE_NETWORK: 'none', GAGE_PRIVATE_KEY: 'bad' })
afterAll(server.stop)
const { mcpUrl } = server
const healthUrl = new URL('/healthz', mcpUrl)
const call = async (name, input, options = {}) => outcomeOf(await send(mcpUrl, options, toolCall(name, input)))

async function connectClient(sdk) {
  const client = sdk.createClient()
  await client.connect(new sdk.HttpTransport(new URL(mcpUrl)))
  onTestFinished(() => client.close())
  return client
}

test.each(MCP_CLIENTS)('$label sees the six tools, and runs one', async (sdk) => {
  const client = await connectClient(sdk)
  expect(client.getNegotiatedProtocolVersion?.()).toBe(sdk.revision)
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(TOOLS)
  expect(await client.callTool({ name: 'run_bytecode', arguments: SMALL })).toMatchObject({
    structuredContent: { gasUsed: '3', finalStack: ['0x1'] },
  })
  await expect(client.callTool({ name: 'gage_borrow', arguments: {} })).rejects.toThrow('There is no such tool.')
})

test('`subscriptions/listen` ends at once, because the tool list never changes', async () => {
  const subscription = await (await connectClient(PINNED_CLIENT)).listen({ toolsListChanged: true })
  expect([subscription.honoredFilter, await subscription.closed]).toEqual([{}, 'graceful'])
})

test('the answers are those of the Feel Your Protocol lab, with no initialize first', async () => {
  for (const { name, tool, input, expect: expected } of vectors) {
    const { code, result } = await call(tool, input)
    expect.soft(result ?? { error: code }, name).toMatchObject(expected)
  }
})

test('a request gets one event and no session, and a notification 202', async () => {
  const { status, headers, body } = await send(mcpUrl, {}, rpc('ping'))
  expect([status, headers['content-type'], headers['mcp-session-id']]).toEqual([200, 'text/event-stream', undefined])
  expect(body).toBe('event: message\ndata: {"result":{},"jsonrpc":"2.0","id":1}\n\n')
  expect(await send(mcpUrl, {}, '{"jsonrpc":"2.0","method":"notifications/initialized"}')).toMatchObject({
    status: 202,
  })
})

test('GET and DELETE are 405, and /healthz names the tools', async () => {
  for (const method of ['GET', 'DELETE']) {
    const { status, headers, body } = await send(mcpUrl, { method })
    expect([status, headers.allow, JSON.parse(body)]).toEqual([
      405,
      'POST',
      { jsonrpc: '2.0', error: { code: -32000, message: 'Method Not Allowed' }, id: null },
    ])
  }
  expect(JSON.parse((await send(healthUrl)).body)).toMatchObject({ status: 'ok', service: 'tallystick', tools: TOOLS })
  expect(healthUrl.hostname).toBe('127.0.0.1')
})

test.each([
  ['a foreign Host', 403, { host: 'localhost.example.com' }],
  ['a foreign Origin', 403, { origin: 'https://example.com' }],
  ['an opaque Origin', 403, { origin: 'null' }],
  ['a local Host and Origin', 200, { host: 'localhost:1', origin: 'http://[::1]:6274' }],
  ['an Accept without events', 406, { accept: 'application/json' }],
  ['another content type', 415, { 'content-type': 'text/plain' }, 'hello'],
  ['an unknown protocol version', 400, { 'mcp-protocol-version': '1999-01-01' }],
  ['bad JSON', 400, {}, '{"jsonrpc":'],
  ['no body', 400, {}, ''],
  ['bad JSON-RPC', 400, {}, '{"id":1}'],
  ['a byte order mark', 200, {}, `\ufeff${rpc('ping')}`],
  ['a batch that cancels its own call', 200, {}, `[${toolCall('run_bytecode', SMALL)},${CANCELLATION}]`],
  ['a long batch', 400, {}, `[${Array(HTTP_LIMITS.batchMessages + 1).fill(rpc('ping'))}]`],
  ['a large envelope', 413, {}, rpc('initialize', { clientInfo: { icons: Array(10_000).fill(0) } })],
  ['a length past the limit', 413, { 'content-length': HTTP_LIMITS.bodyBytes + 1, connection: 'close' }],
  ['chunks past the limit', 413, { 'transfer-encoding': 'chunked' }, ' '.repeat(HTTP_LIMITS.bodyBytes + 1)],
  ['too many values', 413, {}, '['.repeat(HTTP_LIMITS.bodyMarks + 1)],
])('%s gets %i', async (_, status, headers, body = rpc('ping')) => {
  expect((await send(mcpUrl, { headers }, body)).status).toBe(status)
})

test('real state is refused by name, and is not offered', async () => {
  for (const [tool, input, field] of [
    ['run_bytecode', { ...SMALL, atBlock: 'latest' }, 'atBlock'],
    ['run_transaction', { transactionHash: `0x${'1'.repeat(64)}` }, 'transactionHash'],
    ['run_block', { transactions: Array(9).fill({ from: ALICE }), atBlock: '' }, 'atBlock'],
    ['generate_artifact', { transactionHash: '0x' }, 'transactionHash'],
  ]) {
    const { code, text } = await call(tool, input)
    expect([code, text]).toEqual(['invalid_input', expect.stringContaining(`${field} needs real state`)])
  }
  const { result } = await call('describe_capabilities', {})
  expect(result.bounds).toMatchObject({ timeoutMs: 15_000, queuedCalls: 1 })
  const offered = JSON.stringify(result.additions) + (await send(mcpUrl, {}, rpc('tools/list'))).body
  expect(offered).not.toMatch(/"(atBlock|transactionHash)"/)
})

test('the largest legal input is admitted even at three bytes a character, and one character more is refused', async () => {
  // The list and its string count 8 characters each.
  const longest = '€'.repeat(LAB_LIMITS.inputCharacters - 16)
  expect((await call('inspect_artifact', { artifact: [longest] })).result).toMatchObject({ wellFormed: false })
  expect(await call('inspect_artifact', { artifact: [`${longest}€`] })).toMatchObject({ code: 'input_too_large' })
})

test('an input with a million faults is refused for its first', async () => {
  const transactions = Array(100).fill({ from: ALICE, authorizationList: Array(2000).fill({}) })
  expect((await call('run_block', { transactions })).text).toBe(
    'MCP error -32602: The input is not valid (transactions[0].authorizationList[0].chainId: missing). Correct that and try again.',
  )
})

/** Of three endless calls one runs, one waits and one is refused, so by then the server is full. */
async function fillUp(signal?: AbortSignal) {
  const calls = [1, 2, 3].map(() => call('run_bytecode', ENDLESS, { signal }).catch(() => ({ code: 'left' })))
  expect(await Promise.race(calls)).toMatchObject({ code: 'server_busy' })
  return calls
}

/** Uncancelled, the two endless calls would hold the worker for 30 s. */
const waitUntilIdle = () =>
  vi.waitFor(async () => {
    const outcomes = await Promise.all([call('run_bytecode', SMALL), call('run_bytecode', SMALL)])
    expect(outcomes.map(({ result }) => result?.gasUsed)).toEqual(['3', '3'])
  }, 14_000)

test('a full server still describes itself, and a disconnect frees both the worker and the place in the queue', async () => {
  const leave = new AbortController()
  await fillUp(leave.signal)
  expect((await call('describe_capabilities', {})).result).toMatchObject({ baselineForkId: 'fusaka' })
  leave.abort()
  await waitUntilIdle()
})

test('a cancellation on 2026-07-28 frees the worker and the queue', async () => {
  const client = await connectClient(PINNED_CLIENT)
  const cancellation = new AbortController()
  const calls = [1, 2, 3].map(() =>
    client.callTool({ name: 'run_bytecode', arguments: ENDLESS }, { signal: cancellation.signal }).catch(() => {}),
  )
  expect((await Promise.race(calls)).content[0].text).toContain('server_busy')
  cancellation.abort()
  await waitUntilIdle()
})

test('on SIGTERM calls in progress are told so, and it exits cleanly having logged nothing', async () => {
  const calls = await fillUp()
  expect(await server.stop()).toBe(0)
  const codes = (await Promise.all(calls)).map(({ code }) => code)
  expect(codes.sort()).toEqual(['server_busy', 'server_shutdown', 'server_shutdown'])
  expect(server.log()).toBe('')
})
