import { numberToHex } from 'viem'
import { afterEach, expect, test } from 'vitest'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { send, view } from '../../fixtures/world/calls.ts'
import { factoryAt, vaultAt } from '../../planner/gage/earn/vaults.ts'
import { coreAt } from '../../planner/gage/market.ts'
import { erc20At } from '../../planner/steps.ts'
import { aLoan, engineOn, intercept, poke, WEEK } from '../rig.ts'

const sandbox = await createSandbox({ policy: { borrow: { perDay: 'off' } } })
const { engine, provider, wallet, world, keeper } = sandbox
const [{ core, factory, vault }] = world.generations
const fresh = await sandbox.snapshot()
afterEach(() => sandbox.revert(fresh))

const rpc = (method, ...params) => provider.request({ method, params })
const word = (number) => numberToHex(number, { size: 32 })
const countOf = (label, { sent }) => sent.filter((step) => step.label === label).length
const aDeposit = { action: 'earn_deposit', vault, amount: '10 USDG' }

/** Lists loans of 1 USDG, which the keeper funds unless it is held. */
async function list(loans) {
  const pledge = { kind: 0, token: world.tokens.NVDA, amountOrTokenId: 2n * 10n ** 16n }
  await send(provider, wallet, erc20At(pledge.token).approve(core, 10n ** 19n))
  const listing = coreAt(core).list(pledge, 1_000_000n, 1_020_000n, WEEK, sandbox.clock.now() + 86_400, false)
  for (let listed = 0; listed < loans; listed++) await send(provider, wallet, listing)
}

/** Repays that many a day later, and picks nothing up. */
async function repay(loans) {
  await sandbox.advanceTime('1 day')
  await send(provider, wallet, erc20At(world.tokens.USDG).approve(core, 10n ** 9n))
  for (let id = 1n; id <= loans; id++) await send(provider, wallet, coreAt(core).reclaim(id, wallet))
}

/** Sets the counter behind a view, as if that many things had been made. */
async function setCount(call, count) {
  for (let slot = 0; slot < 50; slot++) {
    const was = await rpc('eth_getStorageAt', call.to, word(slot), 'latest')
    await rpc('anvil_setStorageAt', call.to, word(slot), word(count))
    if ((await view(provider, call).catch(() => {})) === BigInt(count)) return
    await rpc('anvil_setStorageAt', call.to, word(slot), was)
  }
  throw new Error('No slot holds that count.')
}

test.each([20, 21])('of %i pledges and as many rewards, a collect brings in 20 each', async (loans) => {
  await list(loans)
  await repay(loans)
  const {
    view: { more },
  } = await engine.preview({ action: 'collect' })
  const result = await engine.run({ action: 'collect' })
  expect([countOf('Receive collateral', result), countOf('Claim rewards', result), more]).toEqual([20, 20, loans > 20])
})

test.each([
  ['vaults', factoryAt(factory).count()],
  ['pockets', vaultAt(vault).pocketCount()],
])('5,000 %s are read, and one more is named as unread', async (what, counter) => {
  const unreadWith = async (count) => {
    await setCount(counter, count)
    const { view } = await engine.preview({ action: 'collect' })
    return view.unread.filter(({ code }) => code === 'TOO_MANY')
  }
  expect([await unreadWith(5000), await unreadWith(5001)]).toEqual([[], [{ what, of: counter.to, code: 'TOO_MANY' }]])
})

test.each([
  [100_000, 'NEAR_END'],
  [100_001, 'UNCHECKED'],
])('the oldest of %i loans is %s for the watcher', async (loans, code) => {
  await engine.run(aLoan)
  await sandbox.advanceTime('160 hours')
  await setCount(coreAt(core).loanCount(), loans)
  expect((await engine.read({ action: 'checkup', loansOnly: true })).findings).toMatchObject([{ code }])
})

test.each([
  [20, false],
  [21, true],
])("an indexer's list of %i pages is partial: %s", async (pages, partial) => {
  async function fetch(url) {
    const page = Number(new URL(url).searchParams.get('cursor') ?? 1)
    return Response.json({ items: [], nextCursor: page < pages ? `${page + 1}` : null })
  }
  expect(await (await engineOn(sandbox, { fetch })).read({ action: 'earn_vaults' })).toMatchObject({ partial })
})

test.each([
  [64, 'done'],
  [65, 'SETTLEMENT_DUE'],
])('a deposit in a vault with %i overdue loans ends as %s, after two settlements', async (loans, outcome) => {
  await list(loans)
  await keeper.hold()
  await sandbox.advanceTime('8 days')
  const result = await engine.run(aDeposit)
  expect([result.error?.code ?? result.status, countOf('Settle vault', result)]).toEqual([outcome, 2])
})

test.each([
  [250, 'done'],
  [300, 'SIMULATION_FAILED'],
])('a deposit in a stand-in vault with %i open loans ends as %s', async (loans, outcome) => {
  await list(loans)
  await sandbox.advanceTime('1 day')
  const { status, code } = await engine.run(aDeposit).catch((error) => error)
  expect(status ?? code).toBe(outcome)
})

test.each([
  [64, 1],
  [65, 2],
])('%i pockets take %i claims', async (pockets, claims) => {
  await poke(sandbox, standIn.Vault(vault).seed(wallet, 10n ** 13n, 10n ** 25n))
  await list(pockets)
  await repay(pockets)
  expect(countOf('Claim from vault', await engine.run({ action: 'collect' }))).toBe(claims)
})

test.each([
  [1, false],
  [0, true],
])('a node that gives logs for %i blocks at a time leaves a portfolio partial: %s', async (blocks, partial) => {
  await engine.run(aLoan)
  const eth_getLogs = ([{ fromBlock, toBlock }], pass) =>
    toBlock - fromBlock >= blocks ? Promise.reject(new Error('range')) : pass()
  const narrow = await engineOn(sandbox, { provider: intercept(provider, { eth_getLogs }) })
  expect(await narrow.read({ action: 'portfolio' })).toMatchObject({ partial })
})
