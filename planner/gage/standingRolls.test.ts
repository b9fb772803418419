import { afterEach, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { view } from '../../fixtures/world/calls.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { aLoan, buryLoans, engineOn, intercept } from '../../property-tests/rig.ts'
import { erc20At } from '../steps.ts'
import { coreAt } from './market.ts'

const ledger = memoryStore()
const sandbox = await createSandbox({ ledger })
const { engine, wallet, world, provider } = sandbox
const [{ core, rolloverRouter }] = world.generations
const fresh = await sandbox.snapshot()
afterEach(async () => {
  expect(await replay(ledger)).toMatchObject({ ok: true })
  await sandbox.revert(fresh)
})

const labels = ({ sent }) => sent.map(({ label }) => label)
const allowance = () => view(provider, erc20At(world.tokens.USDG).allowance(wallet, rolloverRouter))
const isOperator = () => view(provider, coreAt(core).isApprovedForAll(wallet, rolloverRouter))
const down = () => Promise.reject(new Error('down'))
/** A cap of 101 USDG, then three of 103 at most. */
const NEEDED = 410_000_000n

async function standingRolls(...loanIds) {
  for (const loanId of loanIds) {
    await engine.run(aLoan)
    await engine.run({ action: 'auto_roll', loanId, maxCost: '3 USDG' })
  }
}

test('a listing is cancelled with every service down, and only once', async () => {
  await sandbox.keeper.hold()
  await engine.run(aLoan)
  const alone = await engineOn(sandbox, { fetch: down })
  const result = await alone.run({ action: 'cancel', loanId: '1' })
  expect(labels(result)).toEqual(['Cancel listing', 'Receive collateral'])
  expect(result.balanceChanges).toMatchObject([{ symbol: 'NVDA', change: `${10n ** 18n}` }])
  expect((await alone.run({ action: 'cancel', loanId: '1' })).status).toBe('nothing_to_do')
})

test('a funded loan cannot be cancelled', async () => {
  await engine.run(aLoan)
  await expect(engine.run({ action: 'cancel', loanId: '1' })).rejects.toMatchObject({ code: 'NOT_CANCELLABLE' })
})

test('standing rolls add up their approvals, and each cancelling takes back its own part', async () => {
  await standingRolls('1', '2')
  expect(await allowance()).toBe(2n * NEEDED)
  await engine.run({ action: 'cancel_auto_roll', loanId: '1' })
  expect([await allowance(), await isOperator()]).toEqual([NEEDED, true])
  await engine.run({ action: 'cancel_auto_roll', loanId: '2' })
  expect([await allowance(), await isOperator()]).toEqual([0n, false])
  await expect(engine.run({ action: 'cancel_auto_roll', loanId: '2' })).rejects.toMatchObject({ code: 'NO_AUTO_ROLL' })
})

test("a roll by hand leaves another loan's standing approval whole", async () => {
  await standingRolls('1')
  await engine.run(aLoan)
  expect((await engine.run({ action: 'roll', loanId: '2' })).status).toBe('done')
  expect(await allowance()).toBe(NEEDED)
})

test('a roll by hand says that it ends the standing roll, whose approvals can then be taken back', async () => {
  await standingRolls('1')
  const { notes, loan } = await engine.run({ action: 'roll', loanId: '1' })
  expect(notes.join()).toContain('This ends the standing roll')
  await engine.run({ action: 'cancel_auto_roll', ...loan })
  expect([await allowance(), await isOperator()]).toEqual([0n, false])
})

test('a loan is rolled even if the node refuses logs', async () => {
  await standingRolls('1')
  await engine.run(aLoan)
  await buryLoans(sandbox)
  const blind = await engineOn(sandbox, { provider: intercept(provider, { eth_getLogs: down }) })
  expect((await blind.run({ action: 'roll', loanId: '2' })).status).toBe('done')
  expect(await allowance()).toBe(NEEDED)
})

test("no standing roll is set if the policy would hold its ceiling below today's cost", async () => {
  await engine.run({ ...aLoan, cap: '100.4 USDG' })
  await sandbox.setPrice('NVDA', '125 USDG')
  const strict = await engineOn(sandbox, { policy: { borrow: { maxCostBps: 150 } } })
  await expect(strict.run({ action: 'auto_roll', loanId: '1' })).rejects.toMatchObject({ code: 'COST_TOO_HIGH' })
})

test('a listing that can no longer be funded gets no standing roll', async () => {
  await sandbox.keeper.hold()
  await engine.run(aLoan)
  await sandbox.advanceTime('25 hours')
  await expect(engine.run({ action: 'auto_roll', loanId: '1' })).rejects.toMatchObject({ code: 'NOT_ROLLABLE' })
})

test('a standing roll is cancelled even if the node refuses logs', async () => {
  await standingRolls('1', '2')
  await buryLoans(sandbox)
  const own = memoryStore()
  const blind = await engineOn(sandbox, {
    ledger: own,
    fetch: down,
    provider: intercept(provider, { eth_getLogs: down }),
  })
  expect(labels(await blind.run({ action: 'cancel_auto_roll', loanId: '1' }))).toEqual(['Cancel auto roll'])
  expect(await allowance()).toBe(2n * NEEDED)
  expect(await replay(own)).toMatchObject({ ok: true })
})

test('the default ceiling is a whole number of cents', async () => {
  await engine.run(aLoan)
  await engine.run({ action: 'auto_roll', loanId: '1' })
  const { autoRoll } = await engine.read({ action: 'loan', loanId: '1' })
  expect(autoRoll).toMatchObject({ rollsLeft: 4, window: 21_600, maxCost: expect.stringMatching(/^[1-9]\d*0000$/) })
})

test.each([
  ['101 USDG', 'MAX_COST_TOO_HIGH'],
  ['21 USDG', 'COST_TOO_HIGH'],
])('a ceiling of %s on a loan of 100 is refused', async (maxCost, code) => {
  await engine.run(aLoan)
  await expect(engine.run({ action: 'auto_roll', loanId: '1', maxCost })).rejects.toMatchObject({ code })
})

test('a wild quote cannot inflate the default ceiling', async () => {
  await engine.run({ ...aLoan, cap: '100.4 USDG' })
  const fetch = async (url, init) => {
    const body = await (await sandbox.fetch(url, init)).json()
    for (const { plan } of body.authorization.plans) plan.cap = '110000000'
    return Response.json(body)
  }
  const misled = await engineOn(sandbox, { fetch })
  await expect(misled.run({ action: 'auto_roll', loanId: '1' })).rejects.toMatchObject({ code: 'ROLL_COST_HIGH' })
})

test('the keeper rolls four times, each within its window, however far the clock leaps', async () => {
  await standingRolls('1')
  await sandbox.advanceTime('30 days')
  const { loans } = await engine.read({ action: 'portfolio' })
  expect(loans.map(({ state, autoRoll }) => [state, autoRoll])).toEqual([
    ['ACTIVE', false],
    ...Array(4).fill(['REPAID', false]),
  ])
  expect(loans[1].endsAt - (loans[0].endsAt - aLoan.term)).toBeGreaterThan(21_590)
})

test('a keeper that is held back misses the roll, and the pledge is lost', async () => {
  await standingRolls('1')
  await sandbox.keeper.hold()
  await sandbox.advanceTime('7 days')
  await sandbox.keeper.release()
  expect((await engine.read({ action: 'loan', loanId: '1' })).state).toBe('DEFAULTED')
})
