import { toFunctionSelector, zeroAddress } from 'viem'
import { afterEach, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { send } from '../../fixtures/world/calls.ts'
import { aLoan, engineOn, intercept, nonceOf, poke, WEEK } from '../../property-tests/rig.ts'
import { AssetList, Capabilities, Portfolio } from '../../schemas/gage.ts'
import { erc20At } from '../steps.ts'
import { coreAt, rolloverAt } from './market.ts'

const sandbox = await createSandbox()
const { engine, provider, wallet, world, network } = sandbox
const [usdgSet, gold] = world.generations
const fresh = await sandbox.snapshot()
afterEach(() => sandbox.revert(fresh))

const down = () => Promise.reject(new Error('down'))
const portfolioOn = async (on) => Portfolio.parse(await on.read({ action: 'portfolio', wallet }))
const withSets = (change) => ({ ...network, gage: { ...network.gage, generations: change(network.gage.generations) } })

test('capabilities offer only the terms that vaults fund, and only the actions that the network has', async () => {
  await poke(sandbox, standIn.Registry(usdgSet.registry).setTerms([86_400, WEEK, 3 * WEEK]))
  const all = Capabilities.parse(await engine.read({ action: 'capabilities' }))
  expect(all).toMatchObject({
    originationFeeBps: 100,
    terms: [{ days: 7 }, { days: 21 }],
    lendAssets: [{ symbol: 'USDG' }, { symbol: 'GLD' }],
  })
  expect(all.actions).toHaveLength(12)
  const bare = await engineOn(sandbox, {
    network: withSets((sets) => sets.map((set) => ({ ...set, rolloverRouter: undefined }))),
  })
  const { actions } = await bare.read({ action: 'capabilities' })
  expect(all.actions.filter((action) => !actions.includes(action))).toEqual(['roll', 'auto_roll', 'cancel_auto_roll'])
})

test('assets are those that the registry allows now, read in one call', async () => {
  const config = { allowed: false, lane: 0, minAmount: 0n, maxDealRaw: 0n, maxOpenRaw: 0n }
  await poke(sandbox, standIn.Registry(usdgSet.registry).setERC20Config(world.tokens.SPY, config))
  let calls = 0
  const counting = await engineOn(sandbox, {
    provider: intercept(provider, { eth_call: (_, pass) => ++calls && pass() }),
  })
  const { assets } = AssetList.parse(await counting.read({ action: 'assets' }))
  expect(
    assets.filter(({ asset }) => asset.symbol === 'USDG').map(({ symbol, lane, leverage }) => [symbol, lane, leverage]),
  ).toEqual([
    ['WETH', 'ETH', true],
    ['NVDA', 'STOCK', true],
    ['GLD', 'STOCK', false],
  ])
  expect([assets[0].link, calls]).toEqual([`${network.gage.app}/borrow/weth`, 1])
})

test('a portfolio flags a loan in its last day, and leaves out a private one', async () => {
  await engine.run(aLoan)
  await engine.run(aLoan)
  await poke(sandbox, standIn.PrivateRouter(usdgSet.privateRouter).markPrivate(2n, true))
  await sandbox.advanceTime('5 days')
  expect(await portfolioOn(engine)).toMatchObject({
    loans: [{ loanId: '1', state: 'ACTIVE', nearEnd: false }],
    partial: false,
  })
  await sandbox.advanceTime('1 day')
  const { loans, note } = await portfolioOn(engine)
  expect([loans[0].nearEnd, note]).toEqual([true, expect.stringMatching(/^Ending within a day: loan 1\./)])
})

test('a portfolio of 500 loans with standing rolls is complete, and is read in batches', async () => {
  await sandbox.keeper.hold()
  const pledge = { kind: 0, token: world.tokens.NVDA, amountOrTokenId: 2n * 10n ** 16n }
  await send(provider, wallet, erc20At(pledge.token).approve(usdgSet.core, 10n ** 19n))
  const listing = coreAt(usdgSet.core).list(pledge, 1_000_000n, 1_010_000n, WEEK, sandbox.clock.now() + 86_400, false)
  for (let listed = 0; listed < 500; listed++) await send(provider, wallet, listing)
  const router = rolloverAt(usdgSet.rolloverRouter)
  await send(provider, wallet, coreAt(usdgSet.core).setApprovalForAll(usdgSet.rolloverRouter, true))
  await send(provider, wallet, erc20At(world.tokens.USDG).approve(usdgSet.rolloverRouter, 500n * 1_010_000n))
  for (let id = 1n; id <= 500n; id++)
    await send(provider, wallet, router.setAutoRoll(id, zeroAddress, WEEK, 3600, 30_000n, 30_000n, 1, false, 2 ** 32))
  let requests = 0
  const counting = await engineOn(sandbox, {
    provider: { request: (request) => ++requests && provider.request(request) },
  })
  expect((await portfolioOn(counting)).loans.map(({ loanId, autoRoll }) => [Number(loanId), autoRoll])).toEqual(
    Array.from({ length: 500 }, (_, index) => [500 - index, true]),
  )
  expect(requests).toBeLessThan(25)
})

test('one core that cannot be read is named, and sinks neither a portfolio nor a collect', async () => {
  await engine.run(aLoan)
  const logs = ([{ address }], pass) => (address === usdgSet.core ? down() : pass())
  const gone = { ...network.gage.generations[1], core: `0x${'12'.repeat(20)}`, factory: undefined, retired: true }
  const halfBlind = await engineOn(sandbox, {
    network: withSets((sets) => [...sets, gone]),
    provider: intercept(provider, { eth_getLogs: logs }),
  })
  expect(await portfolioOn(halfBlind)).toMatchObject({
    usdgCredit: '99000000',
    partial: true,
    unread: [
      { of: usdgSet.core, code: 'LOGS_UNREADABLE' },
      { of: gone.core, code: 'READ_FAILED' },
    ],
  })
  const result = await halfBlind.run({ action: 'collect' })
  expect(result).toMatchObject({ status: 'done', balanceChanges: [{ change: '99000000' }] })
  expect(result.notes[0]).toContain(`The loans of ${usdgSet.core} could not be read`)
  expect((await replay(halfBlind.ledger)).error).toBeNull()
})

test('over a long history the indexer is asked first, and the chain if it is down or leaves a loan out', async () => {
  await engine.run(aLoan)
  await engine.run(aLoan)
  await provider.request({ method: 'anvil_mine', params: [100_001] })
  const viaIndexer = await engineOn(sandbox, { provider: intercept(provider, { eth_getLogs: down }) })
  const expected = await portfolioOn(viaIndexer)
  expect(expected).toMatchObject({ loans: [{ loanId: '2' }, { loanId: '1' }], partial: false })
  for (const fetch of [down, async () => Response.json({ items: [{ id: '1' }, { id: '99' }] })]) {
    expect(await portfolioOn(await engineOn(sandbox, { fetch }))).toEqual(expected)
  }
})

test("the fallback log scans start at each generation's startBlock", async () => {
  await provider.request({ method: 'anvil_mine', params: [50] })
  const startBlock = Number(await provider.request({ method: 'eth_blockNumber' }))
  await engine.run(aLoan)
  await sandbox.keeper.hold()
  await sandbox.advanceTime('8 days')
  // Without `SHARE_VIEWS`, as on a retired factory, a vault's loans are found in the core's logs.
  const factoryCode = await provider.request({ method: 'eth_getCode', params: [usdgSet.factory, 'latest'] })
  const selector = toFunctionSelector('SHARE_VIEWS()').slice(2)
  await provider.request({
    method: 'anvil_setCode',
    params: [usdgSet.factory, factoryCode.replaceAll(selector, `${selector.slice(0, -2)}00`)],
  })

  const scans = []
  const eth_getLogs = ([{ address, fromBlock }], pass) => scans.push([address, Number(fromBlock)]) && pass()
  const reader = await engineOn(sandbox, {
    network: withSets((sets) => sets.map((set, index) => ({ ...set, startBlock: startBlock - index }))),
    provider: intercept(provider, { eth_getLogs }),
  })
  expect((await portfolioOn(reader)).loans).toHaveLength(1)
  expect(scans.splice(0)).toEqual([
    [usdgSet.core, startBlock],
    [gold.core, startBlock - 1],
  ])
  const { next } = await reader.preview({ action: 'earn_deposit', vault: usdgSet.vault, amount: '10 USDG' })
  expect([next.label, scans]).toEqual(['Settle vault', [[usdgSet.core, startBlock]]])
})

test('a loan on a retired core is repaid, but neither rolled nor shown as rolling', async () => {
  await engine.run(aLoan)
  await engine.run({ action: 'auto_roll', loanId: '1' })
  expect((await portfolioOn(engine)).loans[0].autoRoll).toBe(true)
  const later = await engineOn(sandbox, { network: withSets(([old, other]) => [{ ...old, retired: true }, other]) })
  const loan = { engine: usdgSet.core, loanId: '1' }
  expect((await portfolioOn(later)).loans[0].autoRoll).toBe(false)
  for (const action of ['roll', 'auto_roll'])
    await expect(later.run({ action, ...loan })).rejects.toMatchObject({ code: 'ROLLOVER_CLOSED' })
  expect((await later.run({ action: 'reclaim', ...loan })).status).toBe('done')
})

test('an instruction for a keeper that gage has replaced is not shown as rolling', async () => {
  await engine.run(aLoan)
  await engine.run({ action: 'auto_roll', loanId: '1' })
  const later = await engineOn(sandbox, {
    network: withSets(([set, other]) => [{ ...set, rolloverExecutor: gold.core }, other]),
  })
  expect((await portfolioOn(later)).loans[0].autoRoll).toBe(false)
})

test("a loan can be repaid within its core's grace", async () => {
  await poke(sandbox, standIn.Core(usdgSet.core).setGrace(172_800))
  await engine.run(aLoan)
  await sandbox.advanceTime('8 days')
  expect((await engine.run({ action: 'reclaim', loanId: '1' })).status).toBe('done')
})

test('a loan says what can be done with it, and what closed it', async () => {
  const actions = async () =>
    (await engine.read({ action: 'loan', loanId: '1' })).actions.map((action) => action.split(' ')[0])
  await sandbox.keeper.hold()
  await engine.run(aLoan)
  expect(await actions()).toEqual(['cancel', 'auto_roll'])
  await sandbox.keeper.release()
  expect(await actions()).toEqual(['reclaim', 'cash_out', 'roll', 'auto_roll'])
  await engine.run({ action: 'cash_out', loanId: '1' })
  expect(await engine.read({ action: 'loan', loanId: '1' })).toMatchObject({ closedBy: 'cash_out', actions: [] })
})

test('a token whose approve returns nothing can be pledged, and an address without code cannot', async () => {
  const { NVDA } = world.tokens
  const rpc = (method, ...params) => provider.request({ method, params })
  const original = `0x${'77'.repeat(20)}`
  await rpc('anvil_setCode', original, await rpc('eth_getCode', NVDA, 'latest'))
  // Runs the real token, and returns its output unless the selector is approve's.
  await rpc(
    'anvil_setCode',
    NVDA,
    `0x365f5f375f5f365f73${original.slice(2)}5af43d5f5f3e6029573d5ffd5b5f3560e01c63095ea7b314153d025ff3`,
  )
  expect(
    await rpc('eth_call', { from: wallet, ...erc20At(NVDA).approve(original, 1n), decode: undefined }, 'latest'),
  ).toBe('0x')
  expect((await engine.run(aLoan)).status).toBe('done')

  await rpc('anvil_setCode', NVDA, '0x')
  await expect(engine.run(aLoan)).rejects.toMatchObject({ code: 'READ_FAILED' })
  expect(await nonceOf(sandbox)).toBe(2)
})
