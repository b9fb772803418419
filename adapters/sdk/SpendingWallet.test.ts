import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { inspect } from 'node:util'
import { hexToBytes, pad, toHex } from 'viem'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { memoryStore } from '../../ledger/memoryStore.ts'
import {
  BASE_OFFER,
  challenging,
  KEY,
  noNodes,
  openShop,
  outcomeOf,
  SHOP,
  SHOP_ADDRESS,
  stillClock,
  walletAt,
} from '../../property-tests/payRig.ts'
import { scratchFile } from '../../property-tests/rig.ts'
import { createSandbox, SpendingLimitExceededError, SpendingPolicyError, SpendingWallet } from '../index.ts'
import { openTill, walletSettings } from './paying.ts'

const PHRASE = `${'test '.repeat(11)}junk`
const inMemory = { ledger: ':memory:' }
const failing = () => openShop({ paid: () => new Response('', { status: 500 }) })
const costing = (amount) => openShop({ challenge: () => challenging({ ...BASE_OFFER, amount }) })

let items = 0
const buy = (wallet) => outcomeOf(wallet.fetch(`${SHOP}?item=${items++}`))
async function buyInTurn(wallet, times) {
  const outcomes = []
  while (outcomes.length < times) outcomes.push(await buy(wallet))
  return outcomes
}
function heard(wallet, event) {
  const payloads = []
  wallet.on(event, (payload) => payloads.push(payload))
  return payloads
}

describe('its key', () => {
  test.each([
    [0, '0xa0802456D22e0479b81B09014Bd100ebBEf392FE'],
    [1, '0xCB447E850Ef8601D38ed65ec8Dbf7898Eb84Ec43'],
  ])('number %i of a phrase is the one that rickydata derives', async (index, address) => {
    expect(await SpendingWallet.fromSeedPhrase(PHRASE, index, {}, 1, inMemory)).toMatchObject({ address, isHD: true })
  })

  test('is refused without being quoted if it is none', async () => {
    await expect(SpendingWallet.fromPrivateKey(`0x${'ff'.repeat(32)}`)).rejects.toThrow(
      'The private key is not valid (expected a number on the secp256k1 curve). Correct that and try again.',
    )
    await expect(SpendingWallet.fromSeedPhrase(`${PHRASE}s`)).rejects.toThrow(
      'The seed is not valid (phrase: word 12 is not in the BIP-39 wordlist). Correct that and try again.',
    )
  })

  test('is not shown, and is overwritten when the wallet is destroyed', async () => {
    const key = hexToBytes(KEY)
    await (await openTill(key, walletSettings(), inMemory)).close()
    expect(key).toEqual(new Uint8Array(32))

    const wallet = await walletAt(openShop())
    expect(Object.keys(wallet)).toEqual(['address', 'isHD', 'fetch'])
    expect(inspect(wallet, { depth: 10, showHidden: true })).not.toContain(KEY.slice(2))
    await buy(wallet)
    wallet.destroy()
    expect([await buy(wallet), wallet.getSpending().callCount]).toEqual(['CALL_LIMIT', 1])
  })
})

test.each([
  [{ maxPerDay: Number.NaN }, 'maxPerDay: expected dollars as a number from 0 up, or Infinity'],
  [{ maxPerCall: -1 }, 'maxPerCall: expected dollars as a number from 0 up, or Infinity'],
  [{ maxPerWeek: '5' }, 'maxPerWeek: expected dollars as a number from 0 up, or Infinity'],
  [{ maxPerSession: 1e-7 }, 'maxPerSession: expected at most 6 decimals'],
  [{ maxPerday: 1 }, 'maxPerday: no such field'],
  [
    { requireApprovalAbove: 0 },
    'approvalCallback: missing, so nobody could approve a payment above requireApprovalAbove',
  ],
  [
    { allowedEndpoints: ['a.example/path'] },
    'allowedEndpoints[0]: expected a host such as api.example.com, with no path',
  ],
])('the policy %o makes no wallet', async (policy, fault) => {
  await expect(SpendingWallet.fromPrivateKey(KEY, policy, 1, inMemory)).rejects.toThrow(
    `The spending policy is not valid (${fault}). Correct that and try again.`,
  )
})

test.each([
  [{ policy: { pay: { dryRun: true } } }, "policy: a wallet's policy is an argument of its own"],
  [{ network: 'sandbox' }, 'network: the sandbox has a key of its own; use sandbox.spendingWallet()'],
  [{ account: {} }, 'account: a wallet signs with the key that it is made from'],
])('the options %j, which it would not obey, make no wallet', async (options, fault) => {
  await expect(SpendingWallet.fromPrivateKey(KEY, {}, 1, { ...inMemory, ...options })).rejects.toThrow(fault)
})

test('a misspelt period is not taken for one without a limit', async () => {
  const wallet = await walletAt(openShop())
  expect(() => wallet.getRemainingBudget('daily')).toThrow(
    'The period is not valid (expected one of "day"|"week"|"session")',
  )
})

test('its totals count a payment that was on its way when it was destroyed', async () => {
  function paid() {
    wallet.destroy()
    return new Response('goods')
  }
  const wallet = await walletAt(openShop({ paid }))
  expect([await buy(wallet), wallet.getSpending().totalSpent]).toEqual(['paid', 0.0005])
})

describe('its caps', () => {
  test.each([
    ['maxPerSession', 0.005, 10, 'SESSION_LIMIT'],
    ['maxPerDay', 0.01, 20, 'DAILY_LIMIT'],
    ['maxPerWeek', 0.05, 100, 'WEEKLY_LIMIT'],
    ['maxPerDay', 0, 0, 'DAILY_LIMIT'],
    ['maxPerCall', 0.000499, 0, 'CALL_LIMIT'],
  ])('%s of $%d admits exactly %i payments of $0.0005', async (cap, dollars, admitted, violation) => {
    const wallet = await walletAt(openShop(), { [cap]: dollars })
    expect(await buyInTurn(wallet, admitted + 1)).toEqual([...Array(admitted).fill('paid'), violation])
    const spent = admitted && dollars
    const sums = { totalSpent: spent, sessionSpent: spent, daySpent: spent, weekSpent: spent }
    expect(wallet.getSpending()).toEqual({ ...sums, callCount: admitted })
  })

  test('hold against fifty calls at once, and a person is asked about those alone that fit', async () => {
    const shop = openShop()
    const approvalCallback = vi.fn(() => new Promise((agree) => setImmediate(agree, true)))
    const wallet = await walletAt(shop, { maxPerSession: 0.001, requireApprovalAbove: 0, approvalCallback })
    const outcomes = await Promise.all(Array.from({ length: 50 }, () => buy(wallet)))
    expect(outcomes.filter((outcome) => outcome === 'SESSION_LIMIT')).toHaveLength(48)
    expect([shop.payments.length, approvalCallback.mock.calls.length]).toEqual([2, 2])
  })

  test('survive a restart by default, and a new object is a new session', async () => {
    const home = dirname(scratchFile('home'))
    vi.stubEnv('TALLYSTICK_HOME', home)
    onTestFinished(vi.unstubAllEnvs)
    const start = () =>
      SpendingWallet.fromPrivateKey(KEY, { maxPerDay: 0.0015, maxPerSession: 0.001 }, 1, {
        fetch: openShop().fetch,
        providers: noNodes,
      })
    const first = await start()
    expect(await buyInTurn(first, 3)).toEqual(['paid', 'paid', 'SESSION_LIMIT'])
    first.destroy()
    const second = await start()
    expect([second.getSpending().sessionSpent, second.getRemainingBudget('day')]).toEqual([0, 0.0005])
    expect(await buyInTurn(second, 2)).toEqual(['paid', 'DAILY_LIMIT'])
    second.destroy()
    expect(existsSync(join(home, `${second.address.toLowerCase()}.sqlite`))).toBe(true)
  })

  test('roll: a day later the day is free again, and the week is not', async () => {
    const clock = stillClock()
    const wallet = await walletAt(openShop(), { maxPerDay: 0.0005, maxPerWeek: 0.001 }, { clock })
    const outcomes = []
    for (const seconds of [0, 86_399, 1, 86_400, 5 * 86_400]) {
      clock.pass(seconds)
      outcomes.push(await buy(wallet))
    }
    expect(outcomes).toEqual(['paid', 'DAILY_LIMIT', 'paid', 'WEEKLY_LIMIT', 'paid'])
  })

  test('refuse with an error that says what is left, and tell the listeners', async () => {
    const wallet = await walletAt(openShop(), { maxPerDay: 0.0006 })
    const [rejected, warnings] = [heard(wallet, 'payment:rejected'), heard(wallet, 'spending:warning')]
    await buy(wallet)
    const error = await wallet.fetch(SHOP).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(SpendingLimitExceededError)
    expect(error).toBeInstanceOf(SpendingPolicyError)
    const message =
      'To pay 0.0005 USDC would pass the daily limit of 0.0006 USDC, of which 0.0001 USDC is left. Ask for less, wait, or have the owner raise pay.perDay.'
    expect(rejected).toEqual([{ reason: 'DAILY_LIMIT', message }])
    expect(warnings).toEqual([{ period: 'day', percentUsed: 500 / 6, spent: 0.0005, limit: 0.0006 }])
  })
})

test('a price has no ceiling but the caps, and above the threshold a person decides', async () => {
  const approvalCallback = vi.fn().mockResolvedValueOnce(true).mockResolvedValue(false)
  const wallet = await walletAt(costing('60000'), { maxPerCall: 1, requireApprovalAbove: 0.05, approvalCallback })
  expect(await buyInTurn(wallet, 2)).toEqual(['paid', 'APPROVAL_DECLINED'])
  expect(approvalCallback).toHaveBeenLastCalledWith({
    amountUsd: 0.06,
    endpoint: 'https://shop.example',
    chainId: 8453,
    payTo: SHOP_ADDRESS,
    dailySpending: 0.06,
    weeklySpending: 0.06,
    sessionSpending: 0.06,
  })
})

test.each([
  ['shop.example', SHOP, 'paid'],
  ['https://Shop.Example:443/', SHOP, 'paid'],
  ['shop.example:8443', 'https://shop.example:8443/', 'paid'],
  ['http://shop.example', 'http://shop.example/', 'paid'],
  ['localhost:3000', 'http://localhost:3000/', 'paid'],
  ['shop.example', 'https://eu.shop.example/', 'ENDPOINT_NOT_ALLOWED'],
  ['shop.example', 'https://shop.example:8443/', 'ENDPOINT_NOT_ALLOWED'],
  ['shop.example', 'http://shop.example/', 'ENDPOINT_NOT_ALLOWED'],
  ['shop.example', 'https://myshop.example/', 'ENDPOINT_NOT_ALLOWED'],
])('with %s allowed, %s is %s', async (entry, url, outcome) => {
  expect(await outcomeOf((await walletAt(openShop(), { allowedEndpoints: [entry] })).fetch(url))).toBe(outcome)
})

test('of ten identical calls at once, one is paid', async () => {
  const wallet = await walletAt(openShop())
  const outcomes = await Promise.all(Array.from({ length: 10 }, () => outcomeOf(wallet.fetch(SHOP))))
  expect(outcomes.sort()).toEqual([...Array(9).fill('DUPLICATE_PAYMENT'), 'paid'])
})

describe('its breaker', () => {
  test('trips on unconfirmed payments, outlives a restart, and is not kept open by its own refusals', async () => {
    const [shop, clock, ledger] = [failing(), stillClock(), memoryStore()]
    const wallet = await walletAt(shop, {}, { clock, ledger })
    const trips = heard(wallet, 'circuit-breaker:tripped')
    expect((await buyInTurn(wallet, 20)).slice(5)).toEqual(Array(15).fill('CIRCUIT_BREAKER'))
    expect([shop.payments.length, trips]).toEqual([5, [{ failureCount: 5, threshold: 5 }]])

    const restarted = await walletAt(openShop(), {}, { clock, ledger })
    const outcomes = []
    while (outcomes.length < 7) {
      clock.pass(50)
      outcomes.push(await buy(restarted))
    }
    expect(outcomes).toEqual([...Array(5).fill('CIRCUIT_BREAKER'), 'paid', 'paid'])
  })

  test('is announced each time that it trips', async () => {
    const clock = stillClock()
    const wallet = await walletAt(failing(), { circuitBreakerThreshold: 1 }, { clock })
    const trips = heard(wallet, 'circuit-breaker:tripped')
    await buyInTurn(wallet, 2)
    clock.pass(301)
    await buyInTurn(wallet, 2)
    expect(trips).toEqual(Array(2).fill({ failureCount: 1, threshold: 1 }))
  })

  test('does not add up failures that are further apart than its cooldown', async () => {
    const [shop, clock] = [failing(), stillClock()]
    const wallet = await walletAt(shop, { circuitBreakerThreshold: 2 }, { clock })
    await buy(wallet)
    clock.pass(301)
    expect((await buyInTurn(wallet, 3)).map((outcome) => outcome === 'CIRCUIT_BREAKER')).toEqual([false, false, true])
  })

  test('forgets its failures at a confirmed payment', async () => {
    const statuses = [500, 200, 500, 200]
    const shop = openShop({ paid: () => new Response('', { status: statuses.shift() }) })
    await buyInTurn(await walletAt(shop, { circuitBreakerThreshold: 2 }), 4)
    expect(statuses).toEqual([])
  })
})

test('a dry run checks everything, and signs, counts and emits nothing', async () => {
  const shop = openShop()
  const wallet = await walletAt(shop, { dryRun: true })
  const events = [heard(wallet, 'payment:signed'), heard(wallet, 'payment:rejected')]
  await expect(wallet.fetch(SHOP)).rejects.toThrow(
    `This is a dry run: a payment of 0.0005 USDC to ${SHOP_ADDRESS} is within the limits, and nothing was signed. Turn dryRun off to pay.`,
  )
  expect([shop.requests.length, wallet.getSpending().callCount, events]).toEqual([1, 0, [[], []]])
  expect(await buy(await walletAt(shop, { dryRun: true, maxPerCall: 0 }))).toBe('CALL_LIMIT')
})

describe('its listeners', () => {
  test('hear of a payment once it is counted and before it is sent, and cannot break it', async () => {
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
    onTestFinished(() => warn.mockRestore())
    const shop = openShop()
    const wallet = await walletAt(shop)
    const seen = []
    wallet.on('payment:signed', () => JSON.parse('not JSON'))
    wallet.on('payment:signed', (receipt) => seen.push(receipt, wallet.getSpending().callCount, shop.payments.length))
    expect(await buy(wallet)).toBe('paid')
    const { signature, authorization } = shop.payments[0].payload
    expect(seen).toMatchObject([{ amountUsd: 0.0005, to: SHOP_ADDRESS, signature, nonce: authorization.nonce }, 1, 0])
    expect(warn).toHaveBeenCalledOnce()
  })

  test('hear of a low balance after paying, which is read only if one listens', async () => {
    const request = vi.fn(async ({ method }) => (method === 'eth_call' ? pad(toHex(250_000)) : toHex(10n ** 17n)))
    const wallet = await walletAt(openShop(), {}, { providers: { 8453: { request } } })
    // The first payment verifies the token's domain.
    await buy(wallet)
    request.mockClear()
    await buy(wallet)
    expect(request).not.toHaveBeenCalled()
    const lows = heard(wallet, 'balance:low')
    await buy(wallet)
    expect(lows).toEqual([{ balance: 0.25, threshold: 1 }])
    expect(await wallet.getBalance()).toEqual({ usdc: 0.25, eth: 0.1 })
    await expect(wallet.getBalance(undefined, 137)).rejects.toMatchObject({ code: 'UNAVAILABLE' })
  })
})

test("the sandbox's wallet pays its sellers, gets back what expires unused, and reaches nothing else", async () => {
  const sandbox = await createSandbox()
  const wallet = await sandbox.spendingWallet({ maxPerDay: 0.002 })
  const outcomes = heard(wallet, 'payment:outcome')
  const before = await wallet.getBalance()
  sandbox.addSeller({
    url: 'http://broken.localhost/',
    price: '0.002 USDG',
    handler: () => new Response('', { status: 500 }),
  })
  expect((await wallet.fetch('http://broken.localhost/')).status).toBe(500)
  expect(await outcomeOf(wallet.fetch(sandbox.sellerUrl))).toBe('DAILY_LIMIT')
  await sandbox.advanceTime('5 minutes')
  expect((await (await wallet.fetch(sandbox.sellerUrl)).json()).prices.NVDA).toBe('180')
  expect(outcomes.map(({ payment }) => payment.state)).toEqual(['unknown', 'settled'])
  expect(wallet.getSpending()).toMatchObject({ totalSpent: 0.001, sessionSpent: 0.001, callCount: 1 })
  expect((await wallet.getBalance()).usdc).toBeCloseTo(before.usdc - 0.001, 6)
  await expect(wallet.fetch('http://elsewhere.localhost/')).rejects.toThrow('Nothing in the sandbox serves')
  wallet.destroy()
  expect((await sandbox.engine.read({ action: 'spending' })).count).toBe(1)
})
