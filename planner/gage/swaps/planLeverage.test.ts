import { decodeFunctionData } from 'viem'
import { describe, expect, test } from 'vitest'
import { standIn } from '../../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../../fixtures/createSandbox.ts'
import { view } from '../../../fixtures/world/calls.ts'
import { build } from '../../../fixtures/world/deployWorld.ts'
import { partnerVault } from '../../../fixtures/world/genesis.ts'
import { addressOf, DEPOSITOR } from '../../../fixtures/world/World.ts'
import { aLoan, poke, WEEK } from '../../../property-tests/rig.ts'
import {
  changes,
  INSTRUCTION,
  inCall,
  labels,
  openSwapRig,
  revertingRoute,
  THIEF,
} from '../../../property-tests/swapRig.ts'
import { LeverageQuote } from '../../../schemas/swaps.ts'
import { coreAt } from '../market.ts'
import { loopAbi } from './abi.ts'

const { sandbox, engineWith, lying, interrupted, lateRevertOf, refusalOf } = await openSwapRig()
const { engine, world, network } = sandbox
const [{ core, factory, registry, loopRouter }] = world.generations
const { aggregator, pools } = world.exchange

const OWN = { SPY: '0.1 SPY', NVDA: '0.3 NVDA', WETH: '0.02 WETH', GLD: '0.2 GLD' }
const position = (token, fields = {}) => ({ token, own: OWN[token], multiple: 1.5, term: WEEK, ...fields })
const aLoop = (token, fields = {}) => ({ action: 'leverage', maxCostBps: 41, ...position(token, fields) })
const quoteOf = (token, fields = {}) => engine.read({ action: 'leverage_quote', ...position(token, fields) })
const pausePool = (token) => poke(sandbox, standIn.Pool(pools[token]).setPaused(true))
const drainPool = (token) => poke(sandbox, standIn.Pool(pools[token]).setDepth(1_000_000n))

/** The call that opened the loop, as the chain has it. */
async function signedIn({ sent }) {
  const { input } = await sandbox.provider.request({ method: 'eth_getTransactionByHash', params: [sent.at(-1).hash] })
  const { functionName, args } = decodeFunctionData({ abi: loopAbi, data: input })
  return { entry: functionName, ...args[0] }
}

test.each([
  ['SPY', 'loop'],
  ['NVDA', 'loopV3'],
  ['WETH', 'loopVia'],
])('a quote for %s needs no wallet, and %s opens it with the bound that was shown', async (token, entry) => {
  const quote = await quoteOf(token)
  expect(LeverageQuote.parse(quote)).toEqual({ ...quote, network: undefined })
  const preview = await engine.preview(quote.prepare)
  const result = await engine.run(quote.prepare)
  expect(labels(result)).toEqual([`Approve ${token}`, 'Approve USDG', 'Open loop'])
  expect(await signedIn(result)).toMatchObject({ entry, maxCost: BigInt(quote.maxPurchaseCostUSDG) })
  expect(result.balanceChanges).toEqual(preview.balanceChanges)
  expect(changes(result).USDG).toBeGreaterThanOrEqual(BigInt(preview.view.cashUSDG))
  const { held: collateral, principal, repay } = quote
  expect(await engine.read({ action: 'loan', ...result.loan })).toMatchObject({
    state: 'ACTIVE',
    collateral,
    principal,
    repay,
  })
  expect((await engine.read({ action: 'limits' })).borrow.used).toBe(principal)
})

test("a pool's bound is its cost and half a percent, up to a whole cent", async () => {
  expect(await view(sandbox.provider, standIn.Pool(pools.SPY).costOf(5n * 10n ** 16n))).toBe(30_015_027n)
  expect(await quoteOf('SPY')).toMatchObject({
    principal: '54000000',
    repay: '54216000',
    maxPurchaseCostUSDG: '30170000',
  })
})

test('the four quarters are spread over the vaults', async () => {
  const vault = addressOf('second vault')
  const { code, calls } = partnerVault({ factory, vault }, 'Second')
  calls.push(standIn.Vault(vault).seed(DEPOSITOR, 10n ** 13n, 10n ** 25n))
  await build(sandbox.provider, { code, calls })
  await engine.run(aLoop('SPY'))
  const lenders = await view(sandbox.provider, coreAt(core).lenders(1n))
  expect(lenders.filter((lender) => lender === vault)).toHaveLength(2)
})

test.each([
  [aLoop('GLD'), 'NO_LEVERAGE_POOL'],
  [aLoop('SPY', { lendAsset: 'GLD' }), 'LEVERAGE_CLOSED'],
  [aLoop('SPY', { multiple: 3 }), 'MULTIPLE_TOO_HIGH'],
  [aLoop('SPY', { multiple: 1.555 }), 'INVALID_INPUT'],
  [aLoop('SPY', { maxCostBps: 39 }), 'PRICE_ABOVE_LIMIT'],
  [aLoop('SPY', { term: 86_400 }), 'TERM_NOT_ALLOWED'],
  [aLoop('SPY', { own: '1' }), 'COLLATERAL_BELOW_MINIMUM'],
  [aLoop('SPY', { own: '11 SPY' }), 'INSUFFICIENT_BALANCE'],
  // 72 USDG on the wallet's own tokens, and 108 on the whole position.
  [aLoop('SPY', { own: '0.2 SPY' }), 'SPEND_LIMIT'],
])('%j is refused as %s', async (intent, code) => {
  expect(await refusalOf(intent)).toMatchObject({ code })
})

test("the owner's ceiling on cost holds whatever maxCostBps says", async () => {
  const thrifty = await engineWith({ policy: { borrow: { maxCostBps: 139 } } })
  expect(await refusalOf(aLoop('SPY', { maxCostBps: 5000 }), thrifty)).toMatchObject({ code: 'COST_TOO_HIGH' })
})

test('a cap on USDG counts nothing of a purchase that the loan pays for', async () => {
  const capped = await engineWith({ policy: { tokens: { USDG: { perAction: '0' }, SPY: { perAction: OWN.SPY } } } })
  expect((await capped.run(aLoop('SPY'))).status).toBe('done')
})

test('a network without a loop router opens no loop', async () => {
  const generations = network.gage.generations.map((set) => ({ ...set, loopRouter: undefined }))
  const without = await engineWith({ network: { ...network, gage: { ...network.gage, generations } } })
  expect(await refusalOf(aLoop('SPY'), without)).toMatchObject({ code: 'LEVERAGE_CLOSED' })
})

describe('a source', () => {
  test('that would revert gives way to the next, before anything is approved', async () => {
    await pausePool('NVDA')
    expect(await signedIn(await engine.run(aLoop('NVDA')))).toMatchObject({ entry: 'loopVia' })
  })

  test('that fails after the approvals gives way to one within the approved bound', async () => {
    const { maxPurchaseCostUSDG } = await quoteOf('SPY')
    const signed = await signedIn(await (await interrupted(2, () => pausePool('SPY'))).run(aLoop('SPY')))
    expect(signed.entry).toBe('loopVia')
    expect(signed.maxCost).toBeLessThanOrEqual(BigInt(maxPurchaseCostUSDG))
  })

  test('that the loan cannot pay for is no fallback', async () => {
    await pausePool('SPY')
    await poke(sandbox, standIn.Aggregator(aggregator).setSpreadBps(300))
    const refused = { code: 'SIMULATION_FAILED', details: { reason: 'EnforcedPause()' } }
    expect(await refusalOf(aLoop('SPY', { own: '0.05 SPY', multiple: 2.4 }))).toMatchObject(refused)
  })

  test.each([
    [404, 'POOL_TOO_THIN', false],
    [429, 'RATE_LIMITED', true],
    [503, 'UPSTREAM_UNAVAILABLE', true],
  ])('that answers HTTP %i leaves the pools, and without them is %s', async (status, code, retryable) => {
    const failing = await lying('/loop-buy', () => new Response(INSTRUCTION, { status }))
    expect((await failing.preview(aLoop('WETH'))).view.source).toBe('v3')
    await drainPool('WETH')
    expect(await refusalOf(aLoop('WETH'), failing)).toMatchObject({ code, retryable })
  })
})

describe('between the plan and the loop', () => {
  test.each([
    ['SPY', '601 USDG', 'loop'],
    ['WETH', '3009 USDG', 'loopVia'],
  ])('a small rise of %s to %s is taken within the planned bound', async (token, price, entry) => {
    const { maxPurchaseCostUSDG } = await quoteOf(token)
    const signed = await signedIn(await (await interrupted(2, () => sandbox.setPrice(token, price))).run(aLoop(token)))
    expect(signed).toMatchObject({ entry, maxCost: BigInt(maxPurchaseCostUSDG) })
  })

  test.each([
    ['price', () => sandbox.setPrice('SPY', '606 USDG')],
    ["gage's fee", () => poke(sandbox, standIn.Registry(registry).setFeeBps(200))],
  ])('a rise in the %s stops it, and the approvals are named', async (_, rise) => {
    const result = await (await interrupted(2, rise)).run(aLoop('SPY'))
    expect(result).toMatchObject({
      status: 'stopped',
      error: { code: 'PRICE_MOVED', retryable: true },
      unsent: ['Open loop'],
    })
    expect(result.approvalsLeft.map(({ spender }) => spender)).toEqual([loopRouter, loopRouter])
  })

  test('a rise after the first approval spares the second, and its id then plans afresh', async () => {
    const unlucky = await interrupted(1, () => sandbox.setPrice('SPY', '606 USDG'))
    const result = await unlucky.run(aLoop('SPY'))
    expect(result).toMatchObject({ status: 'stopped', unsent: ['Approve USDG', 'Open loop'] })
    expect(await unlucky.run({ ...aLoop('SPY'), requestId: result.id })).toMatchObject({ loan: { loanId: '1' } })
  })

  test('a signed plan that runs out is replaced', async () => {
    expect((await (await interrupted(1, () => sandbox.advanceTime(40))).run(aLoop('SPY'))).status).toBe('done')
  })
})

test.each([
  ['SPY', /^TooExpensive\(\d+, 30170000\)$/, () => sandbox.setPrice('SPY', '606 USDG')],
  ['NVDA', /^ListingMismatch\(2, 1\)$/, () => engine.run({ ...aLoan, token: 'GLD', collateral: '1 GLD' })],
  ['WETH', /^InvalidExecutor\(\)$/, () => poke(sandbox, standIn.LoopRouter(loopRouter).setExecutor(aggregator, false))],
  ['SPY', /^Refused\(4\)$/, () => sandbox.advanceTime(30)],
])('a loop on %s that is overtaken in flight reverts with %s', async (token, reason, change) => {
  expect(await lateRevertOf(aLoop(token), change)).toMatch(reason)
})

describe('a lying valuation service', () => {
  const doubled = (body) => {
    inCall((swap) => {
      swap.inputAmounts[0] = swap.inputData[0].amounts[0] = BigInt(body.spend) * 2n
    })(body)
    const spend = BigInt(body.spend) * 2n
    Object.assign(body, { spend: `${spend}`, maxCost: `${spend + (spend + 9999n) / 10_000n}`, effectiveCost: '1' })
  }

  test.each([
    ['another recipient', inCall((swap) => Object.assign(swap, { recipient: THIEF })), 'POOL_TOO_THIN'],
    [
      'a fee',
      inCall((swap) => Object.assign(swap.inputData[0], { feeRecipients: [THIEF], fees: [1n] })),
      'POOL_TOO_THIN',
    ],
    ["another executor of Kyber's", inCall((swap) => Object.assign(swap, { executor: THIEF })), 'POOL_TOO_THIN'],
    ['an aggregator that is not admitted', (body) => Object.assign(body, { executor: THIEF }), 'POOL_TOO_THIN'],
    [
      'an output far above its minimum',
      (body) => Object.assign(body, { amountOut: `${body.amountOut}0` }),
      'POOL_TOO_THIN',
    ],
    ['a bound that hides the flash fee', (body) => Object.assign(body, { maxCost: body.spend }), 'POOL_TOO_THIN'],
    ['twice the cost, claimed to be cheap', doubled, 'PRICE_OFF_MARKET'],
    ['a route that reverts with an instruction', revertingRoute, 'SIMULATION_FAILED'],
  ])('with %s loses to a pool, and alone gets nothing signed', async (_, lie, code) => {
    const deceived = await lying('/loop-buy', lie)
    expect((await deceived.preview(aLoop('WETH'))).view.source).toBe('v3')
    await drainPool('WETH')
    expect(await refusalOf(aLoop('WETH'), deceived)).toMatchObject({ code })
  })
})

describe('a lying rates service', () => {
  test.each([
    [{ collateral: '100000000000000001' }, 'PLAN_MISMATCH'],
    [{ collateral: '0' }, 'PLAN_MISMATCH'],
    [{ cap: '40000000' }, 'PRICE_ABOVE_LIMIT'],
    [{ valueUSDG: '120000000' }, 'PRICE_OFF_MARKET'],
    [{ valueUSDG: '30000000' }, 'PRICE_OFF_MARKET'],
  ])('that quotes %j gets nothing signed', async (lie, code) => {
    const deceived = await lying('/instant/', (body) => Object.assign(body.answer, lie))
    expect(await refusalOf(aLoop('SPY'), deceived)).toMatchObject({ code })
  })

  test.each([
    ['router', { filler: THIEF }],
    ['engine', { engine: THIEF }],
    ['token', { token: world.tokens.WETH }],
    ['collateral', { collateral: '1' }],
    ['principal', { principal: '1' }],
    ['cap', { cap: '54216001' }],
    ['term', { term: 1 }],
    ['evidence', { evidence: `0x${'11'.repeat(32)}` }],
    ['expiry', { expiry: 1 }],
  ])('that signs for another %s gets nothing signed', async (field, lie) => {
    const deceived = await lying('/loop/quotes/', (body) => Object.assign(body.authorization.plan, lie))
    expect(await refusalOf(aLoop('SPY'), deceived)).toMatchObject({ code: 'PLAN_MISMATCH', details: { field } })
  })

  test.each([
    [{ vault: THIEF }, { field: 'allocations' }],
    [{ interest: '1' }, { reason: 'Refused(2)' }],
  ])('that gives a lender %j gets nothing signed', async (lie, details) => {
    const deceived = await lying('/loop/quotes/', (body) => Object.assign(body.authorization.plan.allocations[0], lie))
    expect(await refusalOf(aLoop('SPY'), deceived)).toMatchObject({ details })
  })

  test.each([INSTRUCTION, 'toString'])('cannot pass %s on as a code', async (code) => {
    const unsigned = { status: 'eligible', unsigned: { code, reason: INSTRUCTION }, authorization: null }
    const deceived = await lying('/loop/quotes/', (body) => Object.assign(body, unsigned))
    expect(await refusalOf(aLoop('SPY'), deceived)).toMatchObject({ code: 'UNSIGNED' })
  })

  test('that names no lenders has no capacity', async () => {
    const deceived = await lying('/preview/', (body) => Object.assign(body, { vaults: INSTRUCTION }))
    expect(await refusalOf(aLoop('SPY'), deceived)).toMatchObject({ code: 'INSUFFICIENT_CAPACITY' })
  })
})

test('expired pricing is asked for four times, and is then a retryable refusal', async () => {
  let asked = 0
  const expired = { status: 'refused', refusal: { code: 'PRICING_EXPIRED' }, authorization: null }
  const stale = await lying('/loop/quotes/', (body) => ++asked <= 7 && Object.assign(body, expired))
  expect(await refusalOf(aLoop('SPY'), stale)).toMatchObject({ code: 'PRICING_EXPIRED', retryable: true })
  expect(asked).toBe(4)
  expect((await stale.run(aLoop('SPY'))).status).toBe('done')
})

test("a node ten seconds behind the plan's signer is waited for", async () => {
  const ahead = await createSandbox()
  await ahead.advanceTime(sandbox.clock.now() - ahead.clock.now() + 10)
  const signer = (url, init) => (url.includes('/loop/quotes/') ? ahead : sandbox).fetch(url, init)
  const preview = await (await engineWith({ fetch: signer })).preview(aLoop('SPY'))
  expect(preview.then).toEqual(['Approve USDG', 'Open loop'])
  expect(sandbox.clock.now()).toBe(ahead.clock.now())
})
