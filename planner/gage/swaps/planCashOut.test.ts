import { describe, expect, test } from 'vitest'
import { standIn } from '../../../fixtures/contracts/standIn.ts'
import { aLoan, intercept, poke, WEEK } from '../../../property-tests/rig.ts'
import {
  changes,
  INSTRUCTION,
  inCall,
  labels,
  openSwapRig,
  revertingRoute,
  THIEF,
} from '../../../property-tests/swapRig.ts'

const { sandbox, engineWith, lying, interrupted, lateRevertOf, refusalOf } = await openSwapRig()
const { engine, world, network } = sandbox
const [usdgSet, gldSet] = world.generations

const cashOut = (fields = {}) => ({ action: 'cash_out', loanId: '1', ...fields })
const setSpread = (bps) => poke(sandbox, standIn.Aggregator(world.exchange.aggregator).setSpreadBps(bps))
/** GLD has no pool. */
const aLoanOnGold = { ...aLoan, token: 'GLD', collateral: '1 GLD' }

test('a sale repays the loan and pays the wallet the net that was shown', async () => {
  await engine.run({ ...aLoan, principal: '100000000', cap: '100850001' })
  await setSpread(0)
  await sandbox.setPrice('NVDA', '150 USDG')
  const figures = { gross: '150000000', financeFee: '10086', fee: '245699', net: '48894214', source: 'kyberswap' }
  expect((await engine.preview(cashOut())).view).toMatchObject(figures)
  const result = await engine.run(cashOut())
  expect(labels(result)).toEqual(['Approve loan', 'Cash out'])
  expect(changes(result)).toEqual({ USDG: 48_894_214n })
  expect(await engine.read({ action: 'loan', loanId: '1' })).toMatchObject({ state: 'REPAID' })
})

test('slippage is measured on the net, however small a part of the gross that is', async () => {
  await engine.run(aLoan)
  await sandbox.setPrice('NVDA', '103 USDG')
  const { net, minimumNet } = (await engine.preview(cashOut({ maxSlippageBps: 10 }))).view
  expect(BigInt(minimumNet)).toBe((BigInt(net) * 9990n + 9999n) / 10_000n)
})

test("a loan in another asset is cashed out in that asset, with minNet in that asset's units", async () => {
  const { engine: capped } = await sandbox.connect({ tokens: { GLD: { perDay: '1 GLD' } } })
  const { loan } = await capped.run({ ...aLoan, lendAsset: 'GLD', principal: '0.4 GLD', cap: '0.404 GLD' })
  expect(loan.engine).toBe(gldSet.core)
  expect(await refusalOf(cashOut({ ...loan, minNet: '0.32 GLD' }))).toMatchObject({ code: 'BELOW_MIN_NET' })
  expect(changes(await engine.run(cashOut(loan))).GLD / 10n ** 15n).toBe(313n)
})

test('minNet is the floor when it is the highest, and refuses a sale below it', async () => {
  await engine.run(aLoan)
  const { net } = (await engine.preview(cashOut())).view
  expect((await engine.preview(cashOut({ minNet: net }))).view.minimumNet).toBe(net)
  const refused = { code: 'BELOW_MIN_NET', details: { net, details: { net } } }
  expect(await refusalOf(cashOut({ minNet: `${BigInt(net) + 1n}` }))).toMatchObject(refused)
})

test.each([
  ['NOT_RUNNING', () => engine.run({ action: 'reclaim', loanId: '1' })],
  ['NO_SALE', () => sandbox.setPrice('NVDA', '100 USDG')],
  ['TERM_ENDED', () => sandbox.keeper.hold().then(() => sandbox.advanceTime(WEEK))],
  ['NOT_FOUND', () => poke(sandbox, standIn.PrivateRouter(usdgSet.privateRouter).markPrivate(1n, true))],
])('a loan that cannot be sold is refused as %s', async (code, arrange) => {
  await engine.run(aLoan)
  await arrange()
  expect(await refusalOf(cashOut())).toMatchObject({ code })
})

test.each([undefined, usdgSet.rolloverRouter])(
  'a core whose router is %s cashes nothing out',
  async (cashoutRouter) => {
    await engine.run(aLoan)
    const generations = network.gage.generations.map((set) => ({ ...set, cashoutRouter }))
    const without = await engineWith({ network: { ...network, gage: { ...network.gage, generations } } })
    expect(await refusalOf(cashOut(), without)).toMatchObject({ code: 'CASHOUT_CLOSED' })
  },
)

describe("a sale's price", () => {
  test.each([
    ['v3', aLoan],
    ['v4', { ...aLoan, token: 'SPY', collateral: '0.3 SPY' }],
  ])("must come within 1% of the net of gage's own %s pool", async (_, loan) => {
    await engine.run(loan)
    await setSpread(45)
    expect((await engine.preview(cashOut())).status).toBe('approval_required')
    await setSpread(55)
    expect(await refusalOf(cashOut({ minNet: '1' }))).toMatchObject({ code: 'SALE_BELOW_ROUTE' })
  })

  test('is not held to a pool that would revert', async () => {
    await engine.run(aLoan)
    await setSpread(55)
    await poke(sandbox, standIn.Pool(world.exchange.pools.NVDA).setPaused(true))
    expect((await engine.run(cashOut())).status).toBe('done')
  })

  test("needs, without a pool, the rates service's value or the caller's minNet", async () => {
    await engine.run(aLoanOnGold)
    expect((await engine.preview(cashOut())).status).toBe('approval_required')
    const alone = await lying('/instant/', () => new Response('', { status: 503 }))
    expect(await refusalOf(cashOut(), alone)).toMatchObject({ code: 'SALE_UNCONFIRMED' })
    await setSpread(1100)
    expect(await refusalOf(cashOut())).toMatchObject({ code: 'SALE_UNCONFIRMED' })
    expect((await engine.run(cashOut({ minNet: '120 USDG' }))).status).toBe('done')
  })

  test('is confirmed by a pool only while the rates service cannot say', async () => {
    await engine.run(aLoan)
    await poke(sandbox, standIn.Pool(world.exchange.pools.NVDA).setDepth(500_000_000n))
    await setSpread(2000)
    expect(await refusalOf(cashOut())).toMatchObject({ code: 'SALE_UNCONFIRMED' })
    const alone = await lying('/instant/', () => new Response('', { status: 503 }))
    expect((await alone.preview(cashOut())).status).toBe('approval_required')
  })

  test('is not left uncompared when the node cannot show a pool', async () => {
    await engine.run(aLoan)
    const pool = world.exchange.pools.NVDA.toLowerCase()
    const provider = intercept(sandbox.provider, {
      eth_getCode: ([address], pass) => (address.toLowerCase() === pool ? Promise.reject(new Error('busy')) : pass()),
    })
    expect(await refusalOf(cashOut(), await engineWith({ provider }))).toMatchObject({ code: 'UNAVAILABLE' })
  })

  test('is held to the floor by the router, where the route itself would take less', async () => {
    await engine.run(aLoan)
    const { net } = (await engine.preview(cashOut())).view
    const fall = () => sandbox.setPrice('NVDA', '179.99 USDG')
    expect(await lateRevertOf(cashOut({ minNet: net }), fall)).toBe('InsufficientOutput()')
  })

  test('may fall after the approval as far as the planned floor', async () => {
    await engine.run(aLoan)
    const { net, minimumNet } = (await engine.preview(cashOut())).view
    const { USDG } = changes(await (await interrupted(1, () => sandbox.setPrice('NVDA', '179.8 USDG'))).run(cashOut()))
    expect(USDG).toBeLessThan(BigInt(net))
    expect(USDG).toBeGreaterThanOrEqual(BigInt(minimumNet))
  })

  test('stops the sale if it falls further', async () => {
    await engine.run(aLoan)
    const result = await (await interrupted(1, () => sandbox.setPrice('NVDA', '179.5 USDG'))).run(cashOut())
    expect(result).toMatchObject({
      status: 'stopped',
      error: { code: 'PRICE_MOVED', retryable: true },
      unsent: ['Cash out'],
    })
  })
})

describe('a lying valuation service', () => {
  const says = (fields) => (body) => Object.assign(body, fields)

  test.each([
    ['recipient', inCall((swap) => Object.assign(swap, { recipient: THIEF }))],
    ['fees', inCall((swap) => Object.assign(swap.outputData[0], { feeRecipients: [THIEF], fees: [1n] }))],
    ['executor', inCall((swap) => Object.assign(swap, { executor: THIEF }))],
    ['minimum', inCall((swap) => Object.assign(swap.outputData[0], { minAmount: 1n }))],
    ['aggregator', says({ executor: THIEF })],
    ['chain', says({ chainId: '4663' })],
    ['loan', says({ router: THIEF })],
    ['loan', says({ cap: '1' })],
    ['pledge', says({ amountIn: '1' })],
    ['deadline', says({ deadline: 1 })],
    ['lifetime', says({ deadline: 2 ** 39 })],
    ['cost', says({ flashFee: '1000000' })],
    ['slippage', says({ callSlippageBps: 51 })],
    ['minimum', says({ amountOut: '200000000' })],
    ['shape', says({ schema: INSTRUCTION })],
  ])('with the wrong %s gets nothing signed', async (field, lie) => {
    await engine.run(aLoan)
    const refused = { code: 'NO_SALE', retryable: true, details: { field } }
    expect(await refusalOf(cashOut(), await lying('/cashout-sale', lie))).toMatchObject(refused)
  })

  test("cannot speak through a source's name or a route's revert", async () => {
    await engine.run(aLoan)
    const named = await lying('/cashout-sale', says({ source: INSTRUCTION }))
    expect((await named.preview(cashOut())).view.source).toBe('kyberswap')
    const reverting = await lying('/cashout-sale', revertingRoute)
    expect(await refusalOf(cashOut(), reverting)).toMatchObject({ code: 'SIMULATION_FAILED' })
  })

  test('is asked for a route through pools alone when its first one fails', async () => {
    await engine.run(aLoan)
    const flaky = await lying(
      '/cashout-sale',
      (body, url) => url.includes('sources=pools') || revertingRoute(body, url),
    )
    expect((await flaky.run(cashOut())).status).toBe('done')
  })
})

test.each([
  [429, 'RATE_LIMITED'],
  [503, 'UPSTREAM_UNAVAILABLE'],
])('HTTP %i is a retryable %s, not the lack of a sale', async (status, code) => {
  await engine.run(aLoan)
  const failing = await lying('/cashout-sale', () => new Response(INSTRUCTION, { status }))
  expect(await refusalOf(cashOut(), failing)).toMatchObject({ code, retryable: true })
})
