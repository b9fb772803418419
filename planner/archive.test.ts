import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { incidentOf } from '../engine/history/incident.ts'
import { pastOf } from '../engine/history/past.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { noNode } from '../property-tests/payRig.ts'
import { aLoan, engineOn, eventsOf, eventsOfType, forge, intercept, nonceOf } from '../property-tests/rig.ts'

const sandbox = await createSandbox()
const initialSnapshot = await sandbox.snapshot()
const payment = { action: 'pay', url: sandbox.sellerUrl }
let ledger = memoryStore()

afterEach(async () => {
  expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
  await sandbox.revert(initialSnapshot)
})

const openEngine = (options = {}) => engineOn(sandbox, { ledger, ...options })
const countEvents = async (type) => (await eventsOfType(ledger, type)).length
const getOpenIntents = async () => (await pastOf(ledger)).journal.books.open
const interceptPaid = (onPaid) => (url, init) =>
  init.headers.has('payment-signature') ? onPaid(() => sandbox.fetch(url, init)) : sandbox.fetch(url, init)
const loseReply = interceptPaid((pass) => pass().then(() => Promise.reject(new Error('down'))))

/** Pays for each intent at once, for callers that abort once the seller has replied. */
async function payAndAbort(intents, options = {}) {
  const controller = new AbortController()
  let pendingCount = intents.length
  const allPaid = Promise.withResolvers()
  const fetch = interceptPaid(async (pass) => {
    const response = await pass()
    if (--pendingCount === 0) allPaid.resolve(controller.abort())
    return allPaid.promise.then(() => response)
  })
  const engine = await openEngine({ fetch, ...options })
  await Promise.all(intents.map((intent) => engine.run(intent, { signal: controller.signal })))
}

describe.each(['23 hours', '25 hours', '400 days'])('a retry without an id after %s', (duration) => {
  test('gets the result of a payment whose caller aborted, and only the next request pays', async () => {
    await payAndAbort([payment])
    await sandbox.advanceTime(duration)
    const engine = await openEngine()
    expect(await engine.run(payment)).toMatchObject({ id: 'auto:1', status: 'done', repeat: true })
    expect(await countEvents('Authorized')).toBe(1)
    expect((await engine.run(payment)).repeat).toBe(false)
  })

  test.each([
    ['PAID_WITHOUT_REPLY', {}, 60],
    ['PAYMENT_LAPSED', { provider: noNode }, '8 days'],
  ])('gets %s, for an hour from then on', async (code, options, untilClosed) => {
    await (await openEngine({ provider: noNode, fetch: loseReply })).run(payment)
    await sandbox.advanceTime(untilClosed)
    const engine = await openEngine(options)
    await sandbox.advanceTime(duration)
    for (const seconds of [3599, 1]) {
      expect(await engine.run(payment)).toMatchObject({ id: 'auto:1', repeat: true, error: { code } })
      await sandbox.advanceTime(seconds)
    }
    expect(await countEvents('Authorized')).toBe(1)
    expect((await engine.run(payment)).repeat).toBe(false)
  })
})

test('a late retry gets the result of a transaction whose caller aborted', async () => {
  const controller = new AbortController()
  const provider = intercept(sandbox.provider, {
    eth_sendRawTransaction: (_, pass) =>
      pass().finally(async () => (await nonceOf(sandbox)) === 2 && controller.abort()),
  })
  const engine = await openEngine({ provider })
  const { loan } = await engine.run(aLoan, { signal: controller.signal })
  await sandbox.advanceTime('30 days')
  await engine.run(payment)
  expect(await getOpenIntents()).toEqual([])
  expect(await engine.run(aLoan)).toMatchObject({ loan, repeat: true })
  expect(await nonceOf(sandbox)).toBe(2)
})

test('later purchases of the same URL neither hide an archived result nor consume it', async () => {
  await payAndAbort([payment])
  await sandbox.advanceTime('2 days')
  const engine = await openEngine()
  await engine.run({ ...payment, requestId: 'other' })
  await sandbox.advanceTime(60)
  expect(await engine.run(payment, { signal: AbortSignal.abort() })).toMatchObject({ id: 'auto:1' })
  expect(await engine.run(payment)).toMatchObject({ id: 'auto:1', repeat: true })
})

test('each of several identical undelivered payments answers one retry, by its id or without', async () => {
  const policy = { pay: { duplicateWindowSeconds: 0 } }
  await payAndAbort([payment, payment, payment], { policy })
  await sandbox.advanceTime('2 days')
  const engine = await openEngine({ policy })
  const results = []
  for (const requestId of ['auto:2', undefined, undefined, undefined]) {
    const { id, repeat } = await engine.run({ ...payment, requestId })
    results.push(`${id} ${repeat}`)
  }
  expect(results).toEqual(['auto:2 true', 'auto:1 true', 'auto:3 true', 'auto:4 false'])

  await sandbox.advanceTime('1 hour')
  for (const id of ['auto:1', 'auto:2', 'auto:3', 'auto:4']) {
    expect((await replay(await incidentOf(id, await pastOf(ledger, sandbox.clock.now())))).error).toBeNull()
  }
})

test('neither the wallet state nor an archive grows with the number of undelivered results', async () => {
  const createIntents = (index) => [
    { ...payment, url: `${payment.url}?${index}` },
    { ...payment, requestId: `id-${index}` },
  ]
  await payAndAbort(Array.from({ length: 15 }, (_, index) => createIntents(index)).flat())
  await sandbox.advanceTime('2 days')
  const engine = await openEngine()
  for (const intent of createIntents(3)) expect((await engine.run(intent)).repeat).toBe(true)
  expect(await getOpenIntents()).toEqual([])
  expect((await eventsOfType(ledger, 'Archived')).map(({ archive }) => archive.results.length)).toEqual(
    Array(30).fill(1),
  )
})

test('a payment that settles after its run was taken over is found, although the successor learns nothing', async () => {
  const [isResent, isSettled] = [Promise.withResolvers(), Promise.withResolvers()]
  const failLate = interceptPaid(() => {
    isResent.resolve()
    return isSettled.promise.then(() => new Response('', { status: 500 }))
  })
  const successor = await openEngine({ provider: noNode, fetch: failLate })
  const controller = new AbortController()
  let retry
  const fetch = interceptPaid(async (pass) => {
    const response = await pass()
    controller.abort()
    await sandbox.advanceTime(91)
    retry = successor.run(payment)
    return isResent.promise.then(() => response)
  })
  await (await openEngine({ fetch })).run(payment, { signal: controller.signal })
  isSettled.resolve()
  expect((await retry).error.code).toBe('OUTCOME_UNKNOWN')
  expect(await successor.run(payment)).toMatchObject({ id: 'auto:1', status: 'done', repeat: true })
})

test.each([
  ['Archived', ({ archive }) => ({ archive: { ...archive, results: [] } })],
  ['Archived', ({ at }) => ({ at: at - 100_000 })],
  ['Delivered', ({ id, archive }) => ({ archive: { ...archive, results: [{ id }] } })],
])('a rewritten %s event fails replay', async (type, getChange) => {
  await payAndAbort([payment])
  await sandbox.advanceTime('2 days')
  await (await openEngine()).run(payment)
  const events = await eventsOf(ledger)
  const event = events.find((candidate) => candidate.type === type)
  const { error } = await replay(forge(events.with(event.seq - 1, { ...event, ...getChange(event) })))
  expect(error).toMatchObject({ code: 'REPLAY_MISMATCH', details: { seq: event.seq } })
})
