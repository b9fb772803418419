import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { answerJsonRpc, createErrorReply, refuseBatch } from '../../property-tests/mockProvider.ts'
import { classifyError } from './classifyError.ts'
import { currentDeadline } from './deadline.ts'
import { createHttpTransport, createProviderTransport } from './transport.ts'

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'] }))
afterEach(() => {
  expect(vi.getTimerCount()).toBe(0)
  vi.useRealTimers()
})

const echo = { request: async ({ params }) => params[0] }
const tooManyRequests = (headers) => new Response('Too Many Requests', { status: 429, headers })

/** A transport to a node that echoes each call's parameter, unless `intercept` gives a response. */
function connect(intercept = (_calls, _init) => undefined, url = 'http://node.localhost') {
  const batches = []
  const transport = createHttpTransport(url, async (url, init) => {
    const body = JSON.parse(init.body)
    const calls = [body].flat()
    batches.push({ size: calls.length, atMs: performance.now(), url, init })
    return (await intercept(calls, init)) ?? answerJsonRpc(echo, body)
  })
  const request = (value = 0, options) => transport.request({ method: 'echo', params: [value] }, options)
  const requestMany = (count) => Promise.all(range(count).map((value) => request(value)))
  return { batches, request, requestMany, countCalls: () => batches.reduce((sum, { size }) => sum + size, 0) }
}
const range = (count) => [...Array(count).keys()]

/** Runs the timers until none is left. It gives the result or the class of the error, and when that came. */
async function settle(promise) {
  const outcome = promise.catch(classifyError).then((value) => [value, performance.now()])
  await vi.runAllTimersAsync()
  return outcome
}
const withTimeout = (timeoutMs, task, signal) =>
  currentDeadline.run({ getMsToTimeout: () => timeoutMs - performance.now(), signal }, task)
const hang = (_calls, { signal }) => new Promise((_, reject) => signal.addEventListener('abort', reject))

test('requests of one turn share batches of at most 50, and replies are matched by id', async () => {
  const { batches, requestMany } = connect((calls) =>
    Response.json(calls.map(({ id, params }) => ({ id, result: params[0] })).reverse()),
  )
  expect(await settle(requestMany(120))).toEqual([range(120), 0])
  expect(batches.map(({ size }) => size)).toEqual([50, 50, 20])
})

test('at most 8 batches are in flight', async () => {
  const { batches, requestMany } = connect(() => new Promise((resolve) => setTimeout(resolve, 100)))
  await settle(requestMany(500))
  expect(batches.map(({ atMs }) => atMs)).toEqual([...Array(8).fill(0), 100, 100])
})

test.each(['drpc', 'base', 'geth'].flatMap((provider) => [1, 3, 10].map((size) => ({ provider, size }))))(
  'a batch limit of $size, refused as by $provider, is learnt once',
  async (limit) => {
    const { batches, requestMany, countCalls } = connect((calls) => refuseBatch(calls, limit))
    expect((await settle(requestMany(43)))[0]).toEqual(range(43))
    expect(countCalls()).toBeLessThanOrEqual(limit.provider === 'geth' ? 3 * 43 : 2 * 43)
    batches.length = 0
    expect((await settle(requestMany(43)))[0]).toEqual(range(43))
    expect(countCalls()).toBe(43)
  },
)

test('a method that fails its whole batch fails alone, and the batch size recovers', async () => {
  const { batches, request, requestMany } = connect((calls) =>
    calls.some(({ params }) => params[0] === 'forbidden') ? new Response('Forbidden', { status: 403 }) : undefined,
  )
  const results = Promise.all([1, 'forbidden', 2, 3].map((value) => request(value).catch(classifyError)))
  expect((await settle(results))[0]).toEqual([1, 'rejected', 2, 3])
  await settle(requestMany(100))
  batches.length = 0
  await settle(requestMany(50))
  expect(batches).toHaveLength(1)
})

test('1 s of HTTP 429 is waited out with few requests', async () => {
  const { batches, requestMany } = connect(() => (performance.now() < 1000 ? tooManyRequests() : undefined))
  const [results, elapsedMs] = await settle(requestMany(43))
  expect(results).toEqual(range(43))
  expect(elapsedMs).toBeLessThan(3000)
  expect(batches.filter(({ atMs }) => atMs < 1000).length).toBeLessThanOrEqual(4)
})

test('a rate limit that counts calls is met with smaller batches', async () => {
  const callsBySecond = []
  const { requestMany } = connect(({ length }) => {
    const second = Math.floor(performance.now() / 1000)
    const callCount = (callsBySecond[second] ?? 0) + length
    if (callCount > 10) return tooManyRequests()
    callsBySecond[second] = callCount
  })
  expect((await settle(requestMany(43)))[0]).toEqual(range(43))
})

test('the backoff doubles up to 4 s, has jitter, and ends within 30 s', async () => {
  const { batches, request } = connect(() => tooManyRequests())
  const [outcome, elapsedMs] = await settle(request())
  expect(outcome).toBe('rate_limited')
  expect(elapsedMs).toSatisfy((ms) => ms > 26_000 && ms <= 30_000)
  const gaps = batches.slice(1).map(({ atMs }, index) => atMs - batches[index].atMs)
  const shares = gaps.map((gapMs, index) => gapMs / Math.min(200 * 2 ** index, 4000))
  expect(shares.filter((share) => share < 0.5 || share > 1.01)).toEqual([])
  expect(new Set(shares).size).toBeGreaterThan(5)
})

test.each([
  ['seconds', () => '12'],
  ['a date', () => new Date(Date.now() + 12_000).toUTCString()],
])('Retry-After in %s delays every request, also a new one', async (_, getHeader) => {
  vi.setSystemTime(0)
  const { batches, request } = connect(() =>
    batches.length === 1 ? tooManyRequests({ 'retry-after': getHeader() }) : undefined,
  )
  const first = request(1)
  await vi.advanceTimersByTimeAsync(5000)
  expect((await settle(Promise.all([first, request(2)])))[0]).toEqual([1, 2])
  expect(batches[1].atMs).toBe(12_000)
})

test("a Retry-After past the caller's timeout fails at once, and does not fail a caller with time", async () => {
  const { batches, request } = connect(() =>
    batches.length === 1 ? tooManyRequests({ 'retry-after': '12' }) : undefined,
  )
  const other = request(2)
  expect(await settle(withTimeout(2000, request))).toEqual(['rate_limited', 0])
  expect(await other).toBe(2)
})

test("a request in flight is cancelled 250 ms after its caller's timeout", async () => {
  const { batches, request } = connect(hang)
  expect(await settle(withTimeout(2000, request))).toEqual(['deadline', 2250])
  expect(batches.map(({ init }) => init.signal.aborted)).toEqual([true])
})

test('an abort ends a backoff', async () => {
  const { batches, request } = connect(() => tooManyRequests({ 'retry-after': '12' }))
  const controller = new AbortController()
  setTimeout(() => controller.abort(), 500)
  expect(await settle(withTimeout(60_000, request, controller.signal))).toEqual(['deadline', 750])
  expect(batches).toHaveLength(1)
})

const replyWith = (code, message) => (calls) => Response.json(createErrorReply(calls[0].id, code, message))

test.each([
  ['lagging', 6, replyWith(-32000, 'header not found')],
  ['server_error', 4, () => new Response('<html>', { status: 502 })],
  ['server_error', 4, replyWith(-32603, 'internal error')],
  ['unreachable', 4, () => Promise.reject(new TypeError('fetch failed'))],
  ['no_response', 2, hang],
  ['state_pruned', 1, replyWith(-32000, 'metadata is not found, 1234')],
  ['rejected', 1, replyWith(-32601, 'the method does not exist')],
  ['rejected', 1, replyWith(3, 'execution reverted: rate limit')],
  ['rejected', 1, () => new Response('<html>')],
])('a request that keeps failing as %s is attempted %i times', async (kind, attemptCount, intercept) => {
  const { batches, request } = connect(intercept)
  expect([(await settle(request()))[0], batches.length]).toEqual([kind, attemptCount])
})

test.each([
  ['rate_limited', { status: 429, message: 'Quota exceeded; each batch item counts as 1 call' }],
  ['batch_limit', { status: 500, code: 31, message: 'Too many requests in one batch (limit 3)' }],
  ['batch_limit', { status: 200, code: -32014, message: 'batch request count exceeds 3' }],
  ['batch_limit', { status: 200, code: -32600, message: 'Too many requests in one batch' }],
  ['batch_limit', { status: 413 }],
])('a failure is %s with %j', (kind, error) => {
  expect(classifyError(error)).toBe(kind)
})

test('a batch that keeps getting a bare HTTP 500 is sent 4 times in all', async () => {
  const { batches, requestMany } = connect(() => new Response(null, { status: 500 }))
  expect([(await settle(requestMany(43)))[0], batches.length]).toEqual(['server_error', 4])
})

test('a request with retryCount 0 is attempted once', async () => {
  const { batches, request } = connect(() => tooManyRequests())
  expect([(await settle(request(0, { retryCount: 0 })))[0], batches.length]).toEqual(['rate_limited', 1])
})

test("a URL's user and password go into the Authorization header", async () => {
  const { batches, request } = connect(undefined, 'http://me:p%40ss@node.localhost/key')
  await settle(request())
  const [{ url, init }] = batches
  expect([url, init.headers.get('authorization')]).toEqual(['http://node.localhost/key', `Basic ${btoa('me:p@ss')}`])
})

test("a provider's rate limit is retried, and its other errors are passed on unchanged", async () => {
  const errors = [{ status: 429 }, { code: -32005, message: 'limit exceeded' }, new Error('its own')]
  const expected = errors.at(-1)
  const transport = createProviderTransport({ request: () => Promise.reject(errors.shift()) })
  expect((await settle(transport.request({ method: 'eth_call' }).catch((error) => error)))[0]).toBe(expected)
})
