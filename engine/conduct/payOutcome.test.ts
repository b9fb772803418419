import { parseSignature } from 'viem'
import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_ADDRESS } from '../../fixtures/world/createSeller.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { noNode } from '../../property-tests/payRig.ts'
import { balanceOf, crashing, engineOn, eventsOf, eventsOfType, intercept, poke } from '../../property-tests/rig.ts'
import { decodeHeader, encodeHeader } from '../../schemas/x402.ts'
import { localAccount } from '../localAccount.ts'

const sandbox = await createSandbox()
const { sellerUrl: url, world } = sandbox
const aPayment = { action: 'pay', url }
const named = (requestId) => ({ ...aPayment, requestId })
const fresh = await sandbox.snapshot()
let ledger = memoryStore()

afterEach(async () => {
  expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
  await sandbox.revert(fresh)
})

const open = (options = {}, methods = {}) =>
  engineOn(sandbox, { ledger, provider: intercept(sandbox.provider, methods), ...options })
const sellerTook = () => balanceOf(sandbox, world.tokens.USDG, SELLER_ADDRESS)
const count = async (type) => (await eventsOfType(ledger, type)).length
const spendingOf = (engine) => engine.read({ action: 'spending' })
const down = () => Promise.reject(new Error('down'))
const whenPaid = (behave) => (to, init) =>
  init.headers.has('payment-signature') ? behave(() => sandbox.fetch(to, init)) : sandbox.fetch(to, init)
const ignoring = whenPaid(async () => new Response('', { status: 500 }))
const takingSilently = whenPaid((pass) => pass().then(down))

describe('a retry', () => {
  test.each([503, 429, 404, 307])('reaches a seller that answered %i before naming a price', async (status) => {
    const failing = await open({ fetch: async () => new Response('later', { status }) })
    expect(await failing.run(named('a'))).toMatchObject({
      status: 'stopped',
      error: { code: 'SELLER_FAILED', retryable: status > 404 },
      response: { status, body: 'later' },
    })
    expect(await (await open()).run(named('a'))).toMatchObject({ status: 'done', repeat: false })
  })

  test('is a duplicate whatever its maxAmount, method or headers', async () => {
    const engine = await open()
    await engine.run(aPayment)
    for (const change of [{ maxAmount: '0.005 USDG' }, { method: 'DELETE' }, { headers: { a: 'b' } }]) {
      await expect(engine.run({ ...aPayment, ...change })).rejects.toMatchObject({ code: 'DUPLICATE_PAYMENT' })
    }
  })

  test('under its id may renew its headers and maxAmount, but not change its method or body', async () => {
    const engine = await open()
    await engine.run({ ...named('a'), headers: { authorization: 'old' } })
    const renewed = { ...named('a'), headers: { authorization: 'new' }, maxAmount: '5000' }
    expect((await engine.run(renewed)).repeat).toBe(true)
    for (const change of [{ method: 'DELETE' }, { body: 'x' }]) {
      await expect(engine.run({ ...renewed, ...change })).rejects.toMatchObject({ code: 'ID_REUSED' })
    }
  })

  test('with another maxAmount joins a payment whose outcome is unknown', async () => {
    const engine = await open({ provider: noNode, fetch: takingSilently })
    await engine.run(aPayment)
    await sandbox.advanceTime(60)
    await engine.run({ ...aPayment, maxAmount: '5000' })
    expect([await count('Authorized'), await sellerTook()]).toEqual([1, 1000n])
  })

  test('is told of a settlement that a restart found, and pays again only an hour after being told', async () => {
    await (await open({ provider: noNode, fetch: takingSilently })).run(aPayment)
    await sandbox.advanceTime(35)
    const engine = await open()
    expect(await engine.run(aPayment)).toMatchObject({ repeat: true, error: { code: 'PAID_WITHOUT_REPLY' } })
    expect((await engine.run(aPayment)).repeat).toBe(true)
    expect(await sellerTook()).toBe(1000n)
    await sandbox.advanceTime(3600)
    expect((await engine.run(aPayment)).repeat).toBe(false)
  })

  test('in a dry run does not send even a payment that was signed before', async () => {
    await (await open({ fetch: ignoring })).run(named('a'))
    const { error } = await (await open({ policy: { pay: { dryRun: true } } })).run(named('a'))
    expect([error.code, await sellerTook()]).toEqual(['OUTCOME_UNKNOWN', 0n])
  })

  test('is no duplicate of a hold that the signer failed on', async () => {
    const broken = await open({ account: { ...sandbox.account, signTypedData: down } })
    await expect(broken.run(aPayment)).rejects.toMatchObject({ code: 'SIGNER_FAILED' })
    expect((await (await open()).run(aPayment)).status).toBe('done')
  })

  test.each([
    ['signs with another key', localAccount(`0x${'07'.repeat(32)}`).signTypedData],
    ['gives no signature', async () => '0x12'],
  ])('is not sent if the signer %s', async (_, signTypedData) => {
    const faulty = await open({ account: { ...sandbox.account, signTypedData } })
    await expect(faulty.run(aPayment)).rejects.toMatchObject({ code: 'SIGNER_FAILED' })
    expect([await count('Authorized'), (await spendingOf(faulty)).day.used]).toEqual([0, '0'])
  })

  test('is no duplicate of a hold whose process died before signing', async () => {
    await expect((await open({ ledger: crashing(ledger, 3, 'after') })).run(aPayment)).rejects.toThrow('crash')
    expect([await count('Held'), await count('Authorized')]).toEqual([1, 0])
    expect((await (await open()).run(aPayment)).status).toBe('done')
  })

  test('offers the same signature under the offer as it now stands, and none if the price has changed', async () => {
    const sent = []
    let change = {}
    const engine = await open({
      async fetch(to, init) {
        const payment = decodeHeader(init.headers.get('payment-signature') ?? '')
        if (payment) return sent.push(payment) && new Response('', { status: 500 })
        const challenge = decodeHeader((await sandbox.fetch(to, init)).headers.get('payment-required'))
        const accepts = [{ ...challenge.accepts[0], ...change }]
        return new Response('', {
          status: 402,
          headers: { 'payment-required': encodeHeader({ ...challenge, accepts }) },
        })
      },
    })
    for (change of [{ quote: 1 }, { quote: 2 }, { amount: '2000' }]) await engine.run(named('a'))
    expect(sent.map(({ accepted }) => accepted.quote)).toEqual([1, 2])
    expect(sent[1].payload).toEqual(sent[0].payload)
  })
})

describe('an abandoned payment', () => {
  test('whose logs cannot be read counts as spent, and holds up no later one', async () => {
    await (await open({ provider: noNode, fetch: takingSilently })).run(named('taken'))
    await (await open({ provider: noNode, fetch: ignoring })).run(named('ignored'))
    await sandbox.advanceTime('2 hours')
    const engine = await open({}, { eth_getLogs: down })
    expect(await spendingOf(engine)).toMatchObject({ day: { used: '1000' }, count: 1, unknown: [] })
  })

  test("is looked for only in the blocks of its authorization's life", async () => {
    const mine = (seconds) => sandbox.provider.request({ method: 'anvil_mine', params: ['0x1f4', seconds] })
    await mine('0xa')
    await (await open({ provider: noNode, fetch: takingSilently })).run(named('a'))
    await mine('0xa')
    const spans = []
    const noting = ([{ fromBlock, toBlock }], pass) => spans.push(toBlock - fromBlock) && pass()
    const engine = await open({}, { eth_getLogs: noting })
    expect(spans).toHaveLength(1)
    expect(spans[0]).toBeLessThanOrEqual((120 + 300) / 10 + 2)
    expect((await engine.run(named('a'))).payment.transaction).toMatch(/^0x/)
  })

  test('that was cancelled on chain is given back before it expires', async () => {
    const { nonce } = (await (await open({ fetch: ignoring })).run(named('a'))).payment
    const { wallet: authorizer, network } = sandbox
    const signature = await sandbox.account.signTypedData({
      domain: { name: 'Global Dollar', version: '1', chainId: network.chainId, verifyingContract: world.tokens.USDG },
      types: {
        CancelAuthorization: [
          { name: 'authorizer', type: 'address' },
          { name: 'nonce', type: 'bytes32' },
        ],
      },
      primaryType: 'CancelAuthorization',
      message: { authorizer, nonce },
    })
    const { r, s, yParity } = parseSignature(signature)
    await poke(
      sandbox,
      standIn.GlobalDollar(world.tokens.USDG).cancelAuthorization(authorizer, nonce, 27 + yParity, r, s),
    )
    expect((await spendingOf(await open())).day.used).toBe('0')
  })

  test('is left alone if its run signed another while the chain was being asked', async () => {
    const gate = () => {
      const [reached, opened] = [{}, {}]
      for (const side of [reached, opened]) side.promise = new Promise((resolve) => Object.assign(side, { resolve }))
      const wait = (_, pass) => {
        reached.resolve()
        return opened.promise.then(pass)
      }
      return { reached, opened, wait }
    }
    const [resuming, restarting] = [gate(), gate()]
    await (await open({ fetch: ignoring })).run(named('a'))
    let isResuming = false
    const engine = await open(
      { fetch: ignoring },
      { eth_getBlockByNumber: (_, pass) => (isResuming ? resuming.wait(_, pass) : pass()) },
    )
    isResuming = true
    const resumed = engine.run(named('a'))
    await resuming.reached.promise
    await sandbox.advanceTime('2 hours')
    const restarted = open({}, { eth_call: restarting.wait })
    await restarting.reached.promise
    resuming.opened.resolve()
    const { payment } = await resumed
    restarting.opened.resolve()
    expect((await spendingOf(await restarted)).unknown).toMatchObject([{ validBefore: payment.validBefore }])
    expect([await count('Authorized'), await count('Released')]).toEqual([2, 1])
  })

  test('with no node is closed a week after it expired, and its id never pays again', async () => {
    let asked = 0
    const provider = { request: () => ++asked && down() }
    const engine = await open({ provider, fetch: ignoring, policy: { pay: { perSession: '1 USDG' } } })
    for (let index = 0; index < 20; index++) await engine.run(named(`p${index}`))
    await sandbox.advanceTime(7 * 86_400 + 299)
    await engine.run(named('early'))
    expect(await count('Lapsed')).toBe(0)
    await sandbox.advanceTime(60)
    asked = 0
    expect(await engine.run(named('p0'))).toMatchObject({ repeat: true, error: { code: 'PAYMENT_LAPSED' } })
    expect(asked).toBeLessThanOrEqual(2)
    expect(await spendingOf(engine)).toMatchObject({
      unknown: [{ id: 'early' }],
      count: 21,
      session: { used: '21000' },
    })
  })

  test('gives its session back what the chain releases, whichever process learns of it', async () => {
    const engine = await open({ fetch: ignoring, policy: { pay: { perSession: '1000' } } })
    await engine.run(named('a'))
    await expect(engine.run(named('b'))).rejects.toMatchObject({ code: 'SPEND_LIMIT_SESSION' })
    await sandbox.advanceTime(300)
    await open()
    expect((await spendingOf(engine)).session).toEqual({ limit: '1000', used: '0', left: '1000' })
  })
})

test('an offer that repeats the URL is echoed whole, and leaves none of its secrets in the ledger', async () => {
  let accepted
  const repeating = async (to, init) => {
    accepted = decodeHeader(init.headers.get('payment-signature') ?? '')?.accepted
    if (accepted) return new Response('goods')
    const [offer] = decodeHeader((await sandbox.fetch(to, init)).headers.get('payment-required')).accepts
    const accepts = [
      { scheme: to, network: to, extra: { name: to } },
      { ...offer, resource: to, extra: { ...offer.extra, to } },
    ]
    return new Response('', { status: 402, headers: { 'payment-required': encodeHeader({ x402Version: 2, accepts }) } })
  }
  await (await open({ fetch: repeating })).run({ action: 'pay', url: `${url}?key=SECRET` })
  expect(accepted.resource).toBe(`${url}?key=SECRET`)
  expect(JSON.stringify(await eventsOf(ledger))).not.toContain('SECRET')
})

describe('a payment above the approval threshold', () => {
  const policy = { approvalAbove: '999' }

  test.each([
    [undefined, 'APPROVAL_NEEDED'],
    [() => false, 'APPROVAL_DECLINED'],
    [() => 'yes', 'APPROVAL_DECLINED'],
    [down, 'APPROVAL_DECLINED'],
  ])('is not signed when the answer comes from %s', async (approve, code) => {
    const engine = await open({ policy })
    await expect(engine.run(aPayment, { approve })).rejects.toMatchObject({ code })
    expect([await count('Authorized'), (await spendingOf(engine)).day.used]).toEqual([0, '0'])
  })

  test('keeps its hold while a person thinks, and its life starts once they agree', async () => {
    const engine = await open({ policy: { ...policy, pay: { perDay: '1000' } } })
    async function approve() {
      await sandbox.advanceTime('10 minutes')
      await expect(engine.run(named('b'))).rejects.toMatchObject({ code: 'SPEND_LIMIT_DAY' })
      return true
    }
    const asked = sandbox.clock.now()
    expect((await engine.run(aPayment, { approve })).payment).toMatchObject({
      state: 'settled',
      validBefore: asked + 900,
    })
  })

  test('stops waiting when its caller goes', async () => {
    const caller = new AbortController()
    const approve = () => new Promise(() => caller.abort())
    await expect((await open({ policy })).run(aPayment, { approve, signal: caller.signal })).rejects.toMatchObject({
      code: 'TIMED_OUT',
    })
  })
})
