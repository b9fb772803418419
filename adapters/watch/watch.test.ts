import { numberToHex } from 'viem'
import { expect, test } from 'vitest'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { send, view } from '../../fixtures/world/calls.ts'
import { OPERATOR } from '../../fixtures/world/World.ts'
import { coreAt } from '../../planner/gage/market.ts'
import { erc20At } from '../../planner/steps.ts'
import { HOUR } from '../../planner/time.ts'
import { aLoan, balanceOf, engineOn, intercept, nonceOf, poke, WEEK } from '../../property-tests/rig.ts'
import { createWatcher } from './watch.ts'

const sandbox = await createSandbox({ policy: { borrow: { perDay: 'off' } } })
const { engine, provider, wallet, network, clock, keeper } = sandbox
const [{ core, rolloverRouter }] = network.gage.generations
const usdg = erc20At(network.gage.usdg)
const fresh = await sandbox.snapshot()

/** Loans of these many USDG, each costing 1 more, with the keeper held. */
async function borrow(sizes, { rolls = false, collect = true } = {}) {
  await sandbox.revert(fresh)
  for (const size of sizes) {
    const { loan } = await engine.run({ ...aLoan, principal: `${size} USDG`, cap: `${size + 1} USDG` })
    if (rolls) await engine.run({ action: 'auto_roll', ...loan })
  }
  if (collect) await engine.run({ action: 'collect' })
  await keeper.hold()
}
const loan = (loanId) => engine.read({ action: 'loan', loanId })
const leave = async (seconds) => sandbox.advanceTime((await loan('1')).endsAt - seconds - clock.now())
const keepOnly = async (dollars) =>
  send(
    provider,
    wallet,
    usdg.transfer(OPERATOR, (await balanceOf(sandbox, network.gage.usdg, wallet)) - BigInt(dollars * 1e6)),
  )
const watcher = (repay = false, on = engine, every = 300) => createWatcher(on, { every, repay }, clock.now)
const told = async (round) => (await round()).news.map(({ level, code }) => `${level} ${code}`)
const down = () => Promise.reject(new Error('https://user:secret@node'))

test('a roll is left to the keeper until the last hour, and each turn of events is told once', async () => {
  await borrow([100], { rolls: true })
  const round = watcher(true)
  expect(await told(round)).toEqual(['notice ALL_WELL'])
  expect(await told(round)).toEqual([])
  await leave(5 * HOUR)
  expect(await told(round)).toEqual(['notice NEAR_END', 'notice ALL_WELL'])
  await leave(3 * HOUR)
  expect(await told(round)).toEqual(['urgent ROLL_MISSED'])
  await leave(2.5 * HOUR)
  expect(await round()).toMatchObject({ verdict: 'attention', news: [] })
  await leave(HOUR + 1)
  expect(await told(round)).toEqual(['urgent ROLL_MISSED'])
  await leave(HOUR)
  expect(await told(round)).toEqual(['cleared ROLL_MISSED', 'notice REPAID', 'notice ALL_WELL'])
})

test.each([1, 300, 1800, 3600])('checking every %i s, a second check still falls before the end', async (every) => {
  await borrow([100])
  await leave(2 * every + 300)
  expect((await engine.read({ action: 'checkup', every })).due).toHaveLength(1)
})

test('without repay it signs nothing, and a forfeited pledge is never told as cleared', async () => {
  await borrow([100])
  const [round, nonce] = [watcher(), await nonceOf(sandbox)]
  await leave(20 * HOUR)
  expect(await told(round)).toEqual(['warning NEAR_END'])
  await leave(1)
  expect(await told(round)).toEqual(['urgent NEAR_END'])
  await leave(0)
  expect(await told(round)).toEqual(['warning FORFEITED'])
  await keeper.release()
  expect([(await loan('1')).state, await round()]).toMatchObject(['DEFAULTED', { verdict: 'attention', news: [] }])
  expect(await nonceOf(sandbox)).toBe(nonce)
})

test.each([
  ['the wallet needs 2 USDG by then, and can pay 1 USDG', () => keepOnly(1)],
  ['needs an allowance of 101 USDG, and has 0 USDG', () => send(provider, wallet, usdg.approve(rolloverRouter, 0n))],
  ['no longer approved', () => send(provider, wallet, coreAt(core).setApprovalForAll(rolloverRouter, false))],
  ['gage has paused rolls', () => poke(sandbox, standIn.RolloverRouter(rolloverRouter).setPaused(true))],
])('a standing roll that cannot be made is told days ahead: %s', async (reason, spoil) => {
  await borrow([100], { rolls: true })
  await spoil()
  const [first] = (await watcher()()).news
  expect(first).toMatchObject({ code: 'ROLL_BLOCKED', level: 'warning', message: expect.stringContaining(reason) })
})

test('short of money, it repays the loans that come to most, and says what is missing', async () => {
  await borrow([59, 49, 49])
  await keepOnly(100)
  await leave(600)
  const { news } = await watcher(true)()
  expect(await Promise.all(['1', '2', '3'].map(loan))).toMatchObject(
    ['ACTIVE', 'REPAID', 'REPAID'].map((state) => ({ state })),
  )
  expect(news.at(-1)).toMatchObject({ level: 'urgent', message: expect.stringContaining('Send it 60 USDG.') })
})

test('with no service and no logs it still collects what it needs and repays, and does not say all is well', async () => {
  await borrow([100], { collect: false })
  await keepOnly(2)
  expect(await told(watcher())).toEqual(['warning UNCOLLECTED'])
  await leave(600)
  const bare = await engineOn(sandbox, { fetch: down, provider: intercept(provider, { eth_getLogs: down }) })
  const { verdict, news } = await watcher(true, bare)()
  expect([verdict, news[0].code, (await loan('1')).state]).toEqual(['incomplete', 'REPAID', 'REPAID'])
})

test('two watchers repay once between them', async () => {
  await borrow([100])
  await leave(600)
  const nonce = await nonceOf(sandbox)
  const both = await Promise.all([told(watcher(true)), told(watcher(true))])
  expect(both.flat().filter((line) => line.includes('REPA'))).toEqual(['notice REPAID'])
  expect(await nonceOf(sandbox)).toBe(nonce + 3)
})

test("an agent that has used up the repayment's id does not stop it", async () => {
  await borrow([100])
  await leave(600)
  const [{ requestId }] = (await engine.read({ action: 'checkup' })).due
  await engine.run({ action: 'collect', requestId })
  expect(await told(watcher(true))).toEqual(['notice REPAID', 'notice ALL_WELL'])
})

test('a repayment that the ledger has as done, and the chain has since undone, is made again', async () => {
  await borrow([100])
  await leave(600)
  const round = watcher(true, await engineOn(sandbox))
  const unpaid = await sandbox.snapshot()
  await round()
  await sandbox.revert(unpaid)
  await sandbox.advanceTime(300)
  await round()
  expect((await loan('1')).state).toBe('REPAID')
})

test('an outage of the node is told once, clears nothing, and is followed by the repayment', async () => {
  await borrow([100])
  await leave(2 * HOUR)
  let isDown = false
  const flaky = await engineOn(sandbox, { provider: { request: (call) => (isDown ? down() : provider.request(call)) } })
  const round = watcher(true, flaky)
  expect(await told(round)).toEqual(['urgent NEAR_END'])
  isDown = true
  await leave(600)
  const outage = await round()
  expect(outage).toMatchObject({ verdict: 'incomplete', news: [{ code: 'UNCHECKED' }] })
  expect(JSON.stringify(outage)).not.toContain('secret')
  expect(await told(round)).toEqual([])
  isDown = false
  expect(await told(round)).toEqual(['cleared UNCHECKED', 'cleared NEAR_END', 'notice REPAID', 'notice ALL_WELL'])
})

test('on a chain that has made no block for days, the clock says that a loan is due', async () => {
  await borrow([100])
  const later = await engineOn(sandbox, { clock: { ...clock, now: () => clock.now() + WEEK - 600 } })
  const { due, findings } = await later.read({ action: 'checkup' })
  expect([due.length, findings.map(({ code }) => code)]).toEqual([1, ['NEAR_END', 'UNCHECKED']])
})

test('a repayment that fails for want of gas is urgent, and is tried again', async () => {
  await borrow([100])
  await leave(1200)
  await provider.request({ method: 'anvil_setBalance', params: [wallet, '0x1'] })
  const round = watcher(true)
  expect(await told(round)).toEqual(['urgent REPAY_FAILED', 'urgent NEAR_END', 'urgent LOW_GAS'])
  await sandbox.faucet()
  expect(await told(round)).toContain('notice REPAID')
})

test('a transaction with no known outcome is told, and cleared once it is mined', async () => {
  await borrow([])
  await provider.request({ method: 'evm_setAutomine', params: [false] })
  const lost = intercept(provider, { eth_sendRawTransaction: (_, pass) => (isLost ? down() : pass()) })
  let isLost = true
  const agent = await engineOn(sandbox, { provider: lost })
  expect((await agent.run(aLoan, { timeoutMs: 2000 })).error.code).toBe('TX_PENDING')
  const round = watcher(false, agent)
  expect(await told(round)).toEqual(['warning OUTCOME_UNKNOWN'])
  isLost = false
  await provider.request({ method: 'evm_setAutomine', params: [true] })
  expect(await told(round)).toEqual(['cleared OUTCOME_UNKNOWN', 'notice ALL_WELL'])
})

test('a core that does not answer is named, and hides no loan of another', async () => {
  await borrow([100])
  await leave(600)
  await provider.request({ method: 'anvil_setCode', params: [network.gage.generations[1].core, '0x5f5ffd'] })
  const { verdict, news } = await watcher(true)()
  expect([verdict, news[0].code]).toEqual(['incomplete', 'REPAID'])
})

test('a loan is found behind more than a thousand newer ones', async () => {
  await borrow([10, 10, 10])
  await leave(600)
  const slots = Array.from({ length: 20 }, (_, slot) => numberToHex(slot, { size: 32 }))
  const words = await Promise.all(
    slots.map((slot) => provider.request({ method: 'eth_getStorageAt', params: [core, slot, 'latest'] })),
  )
  const loanCount = slots[words.findIndex((word) => BigInt(word) === 3n)]
  await provider.request({ method: 'anvil_setStorageAt', params: [core, loanCount, numberToHex(1002, { size: 32 })] })
  expect(await view(provider, coreAt(core).loanCount())).toBe(1002n)
  expect((await engine.read({ action: 'checkup', loansOnly: true })).due.map(({ loanId }) => loanId)).toEqual([
    '1',
    '2',
    '3',
  ])
})
