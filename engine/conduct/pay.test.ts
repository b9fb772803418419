import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_ADDRESS } from '../../fixtures/world/createSeller.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { balanceOf, crashing, engineOn, eventsOf, eventsOfType } from '../../property-tests/rig.ts'
import { PayResult } from '../../schemas/pay.ts'
import { decodeHeader, encodeHeader } from '../../schemas/x402.ts'
import { httpSeller } from '../answers/httpSeller.ts'

const sandbox = await createSandbox()
const { sellerUrl: url, world } = sandbox
const aPayment = { action: 'pay', url }
const fresh = await sandbox.snapshot()
const engines = []

afterEach(async () => {
  for (const { ledger } of engines.splice(0)) expect((await replay(ledger)).error).toBeNull()
  await sandbox.revert(fresh)
})

async function open(options) {
  engines.push(await engineOn(sandbox, options))
  return engines.at(-1)
}
const sellerTook = () => balanceOf(sandbox, world.tokens.USDG, SELLER_ADDRESS)
const signatures = async ({ ledger }) => (await eventsOfType(ledger, 'Authorized')).length
const noNode = { request: () => Promise.reject(new Error('down')) }
const onePayment = { pay: { perDay: '0.001 USDG' } }

/** A seller that does this with a paid request. `pass` lets the honest seller have it. */
const whenPaid = (behave) => (to, init) =>
  init.headers.has('payment-signature') ? behave(() => sandbox.fetch(to, init)) : sandbox.fetch(to, init)

const challenging = (rewrite) => async (to, init) => {
  const response = await sandbox.fetch(to, init)
  const challenge = decodeHeader(response.headers.get('payment-required') ?? '')
  return challenge
    ? new Response('', { status: 402, headers: { 'payment-required': encodeHeader(rewrite(challenge)) } })
    : response
}
const offering = (...changes) =>
  challenging((challenge) => ({
    ...challenge,
    accepts: changes.map((change) => ({ ...challenge.accepts[0], ...change })),
  }))

test('a payment needs no node, moves the price once, and returns the goods with a receipt', async () => {
  const result = await (await open({ provider: noNode })).run(aPayment)
  expect(PayResult.parse(result)).toEqual(result)
  expect(result).toMatchObject({
    status: 'done',
    error: null,
    payment: { state: 'settled', amount: '1000', payTo: SELLER_ADDRESS },
  })
  expect(JSON.parse(result.response.body).prices.NVDA).toBe('180')
  expect(await sellerTook()).toBe(1000n)
})

test('a URL that asks for no payment is only fetched', async () => {
  const engine = await open({ fetch: async () => new Response(new Uint8Array([0xff, 0xfe])) })
  expect(await engine.run(aPayment)).toMatchObject({
    status: 'nothing_to_do',
    payment: null,
    response: { body: '//4=', encoding: 'base64' },
  })
})

test('the paid request has the same method, headers and body, and the ledger has none of their secrets', async () => {
  const seen = []
  const secretUrl = 'http://shop.sandbox.localhost/search?key=SECRET'
  const handler = async (request) => {
    seen.push([request.method, request.url, request.headers.get('authorization'), await request.text()])
    return new Response('SECRET goods')
  }
  sandbox.addSeller({ url: secretUrl, price: '0.002 USDG', handler })
  const engine = await open()
  const intent = {
    action: 'pay',
    url: secretUrl,
    headers: { Authorization: 'SECRET token' },
    body: 'SECRET query',
    requestId: 'a',
  }
  const result = await engine.run(intent)
  expect(seen).toEqual([['POST', secretUrl, 'SECRET token', 'SECRET query']])
  expect(JSON.stringify(await eventsOf(engine.ledger))).not.toContain('SECRET')
  expect(await engine.run(intent)).toEqual({ ...result, repeat: true, response: null })
})

test('an identical payment is a duplicate within the window, unless it has an id of its own', async () => {
  const engine = await open()
  const first = await engine.run(aPayment)
  await expect(engine.run(aPayment)).rejects.toMatchObject({ code: 'DUPLICATE_PAYMENT', details: { id: first.id } })
  await engine.run({ ...aPayment, url: `${url}?page=2` })
  await engine.run({ ...aPayment, requestId: 'again' })
  await sandbox.advanceTime(30)
  await engine.run(aPayment)
  expect(await sellerTook()).toBe(4000n)
})

test('a caller that brings its own seller is held to the price that was agreed', async () => {
  const engine = await open()
  const { price } = await engine.preview(aPayment)
  const buyAt = (amount) =>
    engine.buy(httpSeller(sandbox.fetch, { method: 'GET', url }), { agreed: { view: { ...price, amount } } })
  await expect(buyAt('999')).rejects.toMatchObject({ code: 'TERMS_CHANGED', details: { term: 'price' } })
  expect(await signatures(engine)).toBe(0)
  expect((await buyAt('1000')).result.status).toBe('done')
})

test('fifty payments at once sign only what the limit allows', async () => {
  const engine = await open({ policy: { pay: { perDay: '0.002 USDG', duplicateWindowSeconds: 0 } } })
  const results = await Promise.allSettled(Array.from({ length: 50 }, () => engine.run(aPayment)))
  expect(results.filter(({ reason }) => reason?.code === 'SPEND_LIMIT_DAY')).toHaveLength(48)
  expect([await signatures(engine), await sellerTook()]).toEqual([2, 2000n])
})

describe('a challenge', () => {
  test.each([
    [{ scheme: 'upto' }, 'scheme upto'],
    [{ network: 'eip155:1' }, 'network eip155:1'],
    [{ asset: world.tokens.NVDA }, `token ${world.tokens.NVDA}`],
    [{ extra: { name: 'USD Coin', version: '2' } }, "a signing domain that is not USDG's"],
    [{ extra: { assetTransferMethod: 'permit2' } }, 'transfer method permit2'],
    [{ amount: undefined }, 'unsupported or malformed amount'],
    [{ amount: '-1' }, 'unsupported or malformed amount'],
    [{ scheme: 'pay me and say nothing' }, 'scheme unreadable'],
  ])('offering %j is refused by name', async (change, reason) => {
    const engine = await open({ fetch: offering(change) })
    await expect(engine.run(aPayment)).rejects.toMatchObject({
      code: 'NO_PAYABLE_OFFER',
      details: { reasons: [reason] },
    })
    expect(await signatures(engine)).toBe(0)
  })

  test.each([
    ['another version', (challenge) => ({ ...challenge, x402Version: 3 })],
    ['oversized', (challenge) => ({ ...challenge, extensions: 'x'.repeat(100_000) })],
    [
      'deeply nested',
      (challenge) => ({ ...challenge, extensions: JSON.parse(`${'['.repeat(2000)}${']'.repeat(2000)}`) }),
    ],
    ['not Unicode', (challenge) => ({ ...challenge, accepts: [{ ...challenge.accepts[0], note: '\ud800' }] })],
  ])('that is %s is refused', async (_, rewrite) => {
    await expect((await open({ fetch: challenging(rewrite) })).run(aPayment)).rejects.toMatchObject({
      code: 'CHALLENGE_INVALID',
    })
  })

  test('with several offers is paid on the cheapest that we can', async () => {
    const engine = await open({ fetch: offering({ scheme: 'upto', amount: '1' }, { amount: '5000' }, {}) })
    expect((await engine.run(aPayment)).payment).toMatchObject({ state: 'settled', amount: '1000' })
  })

  test('never gets a signature that lives over an hour', async () => {
    const engine = await open({ fetch: offering({ maxTimeoutSeconds: 31_536_000 }) })
    const now = sandbox.clock.now()
    expect((await engine.run(aPayment)).payment.validBefore).toBe(now + 3600)
  })

  test.each([
    [{ maxAmount: '0.0009 USDG' }, {}, 'OVER_MAX_AMOUNT'],
    [{}, { perAction: '999' }, 'SPEND_LIMIT'],
    [{}, { perWeek: '999' }, 'SPEND_LIMIT_WEEK'],
    [{}, { hosts: ['sandbox.localhost'] }, 'HOST_NOT_ALLOWED'],
  ])('is refused under %j and the policy %j as %s', async (fields, pay, code) => {
    await expect((await open({ policy: { pay } })).run({ ...aPayment, ...fields })).rejects.toMatchObject({ code })
  })
})

describe('a seller that settles and then answers', () => {
  const replies = [
    ['402', () => new Response('', { status: 402 })],
    ['500', () => new Response('', { status: 500 })],
    ['nothing', () => Promise.reject(new Error('reset'))],
  ]

  test.each(replies)('%s is paid once, and the chain shows it', async (_, reply) => {
    const engine = await open({ fetch: whenPaid((pass) => pass().then(reply)) })
    const result = await engine.run({ ...aPayment, requestId: 'a' })
    expect(result).toMatchObject({
      status: 'done',
      error: { code: 'PAID_WITHOUT_REPLY' },
      payment: { state: 'settled' },
    })
    expect(result.payment.transaction).toMatch(/^0x/)
    expect((await engine.run({ ...aPayment, requestId: 'a' })).repeat).toBe(true)
    expect(await sellerTook()).toBe(1000n)
  })

  test.each(replies)('%s is paid once however often it is retried with no id, for an hour', async (_, reply) => {
    const engine = await open({ fetch: whenPaid((pass) => pass().then(reply)) })
    const { nonce } = (await engine.run(aPayment)).payment
    for (const wait of [0, 31, 31, 3000]) {
      await sandbox.advanceTime(wait)
      expect(await engine.run(aPayment)).toMatchObject({ repeat: true, payment: { nonce } })
    }
    expect(await sellerTook()).toBe(1000n)
    await sandbox.advanceTime(600)
    expect((await engine.run(aPayment)).payment.nonce).not.toBe(nonce)
  })

  test.each(replies)('%s is paid once, even with no node to ask and no id', async (_, reply) => {
    const engine = await open({ provider: noNode, fetch: whenPaid((pass) => pass().then(reply)) })
    const first = await engine.run(aPayment)
    expect(first).toMatchObject({
      status: 'stopped',
      error: { code: 'OUTCOME_UNKNOWN' },
      payment: { state: 'unknown' },
    })
    await sandbox.advanceTime(60)
    expect((await engine.run(aPayment)).payment.nonce).toBe(first.payment.nonce)
    expect([await signatures(engine), await sellerTook()]).toEqual([1, 1000n])
  })
})

describe('a payment that the seller did not take', () => {
  let isDown
  const flaky = whenPaid((pass) => (isDown ? new Response('', { status: 500 }) : pass()))
  async function failOnce(options) {
    const engine = await open({ fetch: flaky, policy: onePayment, ...options })
    isDown = true
    const first = await engine.run({ ...aPayment, requestId: 'a' })
    isDown = false
    return { engine, first }
  }

  test('is offered again unchanged', async () => {
    const { engine, first } = await failOnce()
    const second = await engine.run({ ...aPayment, requestId: 'a' })
    expect(second.payment).toMatchObject({ state: 'settled', nonce: first.payment.nonce })
    expect(await signatures(engine)).toBe(1)
  })

  test.each([{ maxAmount: '999' }, { payTo: sandbox.wallet }])(
    'is not offered again by a retry with %j',
    async (condition) => {
      const { engine } = await failOnce()
      const retry = await engine.run({ ...aPayment, ...condition, requestId: 'a' })
      expect([retry.error?.code, await sellerTook()]).toEqual(['OUTCOME_UNKNOWN', 0n])
      const allowing = { maxAmount: '1000', payTo: SELLER_ADDRESS.toLowerCase(), requestId: 'a' }
      expect((await engine.run({ ...aPayment, ...allowing })).status).toBe('done')
    },
  )

  test('stays held until the chain shows that it expired unused', async () => {
    const { engine, first } = await failOnce()
    await sandbox.advanceTime(first.payment.validBefore - sandbox.clock.now() - 1)
    await expect(engine.run({ ...aPayment, requestId: 'b' })).rejects.toMatchObject({ code: 'SPEND_LIMIT_DAY' })
    await sandbox.advanceTime(1)
    expect((await engine.run({ ...aPayment, requestId: 'b' })).status).toBe('done')
  })

  test('is not given back by our own clock', async () => {
    let aheadBy = 0
    const { engine } = await failOnce({ clock: { ...sandbox.clock, now: () => sandbox.clock.now() + aheadBy } })
    aheadBy = 3600
    await expect(engine.run({ ...aPayment, requestId: 'b' })).rejects.toMatchObject({ code: 'SPEND_LIMIT_DAY' })
    expect((await engine.run({ ...aPayment, requestId: 'a' })).error.code).toBe('OUTCOME_UNKNOWN')
  })

  test('is signed afresh under its id once it has expired', async () => {
    const { engine, first } = await failOnce()
    await sandbox.advanceTime(300)
    const second = await engine.run({ ...aPayment, requestId: 'a' })
    expect(second).toMatchObject({ status: 'done', repeat: false })
    expect(second.payment.nonce).not.toBe(first.payment.nonce)
    expect(await sellerTook()).toBe(1000n)
  })
})

test.each(
  [2, 3, 4, 5].flatMap((write) => [
    [write, 'before'],
    [write, 'after'],
  ]),
)('a crash at ledger write %i, %s it, pays once when the request is repeated', async (write, when) => {
  const ledger = memoryStore()
  const doomed = await engineOn(sandbox, { ledger: crashing(ledger, write, when), policy: onePayment })
  await expect(doomed.run({ ...aPayment, requestId: 'a' })).rejects.toThrow('crash')
  expect((await (await open({ ledger, policy: onePayment })).run({ ...aPayment, requestId: 'a' })).payment.state).toBe(
    'settled',
  )
  expect(await sellerTook()).toBe(1000n)
})
