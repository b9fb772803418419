import { setTimeout as delay } from 'node:timers/promises'
import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { systemClock } from '../../adapters/systemClock.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { BASE_OFFER, challenging, openShop, SHOP } from '../../property-tests/payRig.ts'
import { engineOn, eventsOf, intercept } from '../../property-tests/rig.ts'

const sandbox = await createSandbox()
const { chainId } = sandbox.network
const { USDG } = sandbox.world.tokens
const REAL_DOMAIN = { name: 'Global Dollar', version: '1' }
const WRONG_DOMAIN = { name: 'Wrong Dollar', version: '1' }
const createPayment = (index = 0) => ({ action: 'pay', url: `${SHOP}/${index}` })
let ledger = memoryStore()

afterEach(async () => {
  expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
})

/** An engine whose network file and seller both give USDG this `domain`. */
async function createFixture(domain, { onCall = (pass) => pass(), ...options } = {}) {
  const tokens = sandbox.network.tokens.map((token) => (token.address === USDG ? { ...token, eip3009: domain } : token))
  const offer = { ...BASE_OFFER, network: `eip155:${chainId}`, asset: USDG, extra: domain }
  const shop = openShop({ challenge: () => challenging(offer) })
  const node = { callCount: 0 }
  const provider = intercept(sandbox.provider, {
    eth_call(_, pass) {
      node.callCount++
      return onCall(pass)
    },
  })
  const network = { ...sandbox.network, tokens }
  return { shop, node, engine: await engineOn(sandbox, { network, ledger, provider, fetch: shop.fetch, ...options }) }
}

describe("a domain that does not reproduce the token's DOMAIN_SEPARATOR()", () => {
  test.each([WRONG_DOMAIN, { ...REAL_DOMAIN, version: '2' }])('is refused before any hold: %j', async (domain) => {
    const { engine, shop } = await createFixture(domain)
    const error = {
      code: 'DOMAIN_MISMATCH',
      message: `The EIP-712 name "${domain.name}" and version "${domain.version}" that the network file gives USDG on chain ${chainId} do not reproduce the token's DOMAIN_SEPARATOR(), so a payment signed with them could never settle. Correct that token's eip3009 field in the network file.`,
    }
    expect(await engine.preview(createPayment())).toMatchObject({ status: 'refused', limits: { refusal: error } })
    await expect(engine.run(createPayment())).rejects.toMatchObject(error)
    expect((await eventsOf(ledger)).slice(-2).map(({ type }) => type)).toEqual(['Started', 'Refused'])
    expect(shop.payments).toEqual([])
  })

  test('is refused on a payment chain that has a node, and paid on one that has none', async () => {
    const [{ symbol, decimals }] = sandbox.network.tokens.filter(({ address }) => address === USDG)
    // The separator of the mock includes the sandbox's chain id, so no domain on Base reproduces it.
    const tokens = [{ symbol, decimals, address: USDG, eip3009: REAL_DOMAIN }]
    const network = {
      ...sandbox.network,
      paymentChains: [{ chainId: 8453, blockTimeMs: 2000, confirmations: 1, tokens }],
    }
    const { fetch } = openShop({ challenge: () => challenging({ ...BASE_OFFER, asset: USDG, extra: REAL_DOMAIN }) })
    const providers = { 8453: intercept(sandbox.provider, { eth_chainId: () => '0x2105' }) }
    const withNode = await engineOn(sandbox, { network, ledger, fetch, providers })
    await expect(withNode.run(createPayment())).rejects.toMatchObject({ details: { chainId: 8453 } })
    const withoutNode = await engineOn(sandbox, { network, ledger, fetch })
    expect((await withoutNode.run(createPayment())).status).toBe('done')
  })

  test('stays refused when the node goes down', async () => {
    let isDown = false
    const onCall = (pass) => (isDown ? Promise.reject(new Error('down')) : pass())
    const { engine } = await createFixture(WRONG_DOMAIN, { onCall })
    for (const index of [1, 2, 3]) {
      await expect(engine.run(createPayment(index))).rejects.toMatchObject({ code: 'DOMAIN_MISMATCH' })
      isDown = true
      await sandbox.clock.sleep(60_000)
    }
  })

  test('is refused once a node that was down is back', async () => {
    let isDown = true
    const onCall = (pass) => (isDown ? Promise.reject(new Error('down')) : pass())
    const { engine } = await createFixture(WRONG_DOMAIN, { onCall })
    expect((await engine.run(createPayment(1))).status).toBe('done')
    isDown = false
    await sandbox.clock.sleep(60_000)
    await expect(engine.run(createPayment(2))).rejects.toMatchObject({ code: 'DOMAIN_MISMATCH' })
  })
})

test('a verified domain costs one eth_call, for concurrent and later payments alike', async () => {
  const { engine, node, shop } = await createFixture(REAL_DOMAIN)
  await Promise.all([1, 2, 3].map((index) => engine.run(createPayment(index))))
  await sandbox.clock.sleep(600_000)
  await engine.run(createPayment(4))
  expect([node.callCount, shop.payments.length]).toEqual([1, 4])
})

test.each([
  ['reverts', () => Promise.reject(Object.assign(new Error('execution reverted'), { code: 3 }))],
  ['returns no data', () => '0x'],
  ['is rate limited', () => Promise.reject(Object.assign(new Error('Too many requests'), { code: 429 }))],
])('if DOMAIN_SEPARATOR() %s, payments go on and only the first waits, for 2 s at most', async (_, onCall) => {
  const { engine, node } = await createFixture(REAL_DOMAIN, { onCall })
  const startMs = sandbox.clock.elapsedMs()
  await engine.run(createPayment(1))
  const { callCount } = node
  expect((await engine.run(createPayment(2))).status).toBe('done')
  expect(node.callCount).toBe(callCount)
  expect(sandbox.clock.elapsedMs() - startMs).toBeLessThanOrEqual(2000)
})

test('a node that never responds does not block a payment', async () => {
  const { engine } = await createFixture(REAL_DOMAIN, { onCall: () => new Promise(() => {}), clock: systemClock })
  expect((await engine.run(createPayment(), { timeoutMs: 60_000 })).status).toBe('done')
})

test('a caller that aborts during the check signs nothing, and the next payment is checked', async () => {
  const controller = new AbortController()
  function onCall(pass) {
    if (controller.signal.aborted) return pass()
    controller.abort()
    return delay(1).then(() => Promise.reject(new Error('down')))
  }
  const { engine } = await createFixture(WRONG_DOMAIN, { onCall })
  await expect(engine.run(createPayment(), { signal: controller.signal })).rejects.toMatchObject({ code: 'TIMED_OUT' })
  await expect(engine.run(createPayment())).rejects.toMatchObject({ code: 'DOMAIN_MISMATCH' })
})
