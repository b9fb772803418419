import { decodeFunctionData, decodeFunctionResult, encodeFunctionResult, multicall3Abi, toFunctionSelector } from 'viem'
import { afterAll, afterEach, describe, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { send } from '../../fixtures/world/calls.ts'
import { KEEPER, OPERATOR } from '../../fixtures/world/World.ts'
import { aLoan, balanceOf, engineOn, intercept, nonceOf, poke, WEEK } from '../../property-tests/rig.ts'
import { createConfigCall, listRollBlockers } from '../../property-tests/rollBlockers.ts'
import { LoanReport, Portfolio } from '../../schemas/gage.ts'
import { erc20At } from '../steps.ts'
import { HOUR } from '../time.ts'
import { coreAt, rolloverAt } from './market.ts'

const sandbox = await createSandbox({ policy: { borrow: { perDay: 'off' } } })
const { engine, wallet, world, provider, network } = sandbox
const [{ core, registry, rolloverRouter }] = world.generations
const { NVDA, USDG } = world.tokens
const loanId = '1'
const autoRoll = { action: 'auto_roll', loanId, maxCost: '3 USDG' }

await engine.run(aLoan)
await engine.run(autoRoll)
await engine.run({ action: 'collect' })
const snapshot = await sandbox.snapshot()
afterEach(() => sandbox.revert(snapshot))
afterAll(async () => expect((await replay(sandbox.ledger)).error).toBeNull())

const readPortfolio = async (reader = engine) => Portfolio.parse(await reader.read({ action: 'portfolio' }))
const readLoan = async (reader = engine) => LoanReport.parse(await reader.read({ action: 'loan', loanId }))
const readCheckup = (reader = engine) => reader.read({ action: 'checkup', every: 300, loansOnly: true })
const listActions = async () => (await readLoan()).actions.map((action) => action.split(' ')[0])
const advanceToEnd = async (secondsBefore) =>
  sandbox.advanceTime((await readLoan()).endsAt - secondsBefore - sandbox.clock.now())

function setInstruction(changes) {
  const defaults = { executor: KEEPER, term: WEEK, window: 6 * HOUR, maxCost: 3_000_000n, maxTopUp: 3_000_000n }
  const { executor, term, window, maxCost, maxTopUp, until = 2 ** 32 } = { ...defaults, ...changes }
  const call = rolloverAt(rolloverRouter).setAutoRoll(1n, executor, term, window, maxCost, maxTopUp, 4, false, until)
  return send(provider, wallet, call)
}

/** An engine for which every batched call of the view `signature` at `address` reverts. */
function createEngineWithFailingView(address, signature) {
  const aggregate = { abi: multicall3Abi, functionName: 'aggregate3' }
  async function eth_call([{ to, data }], pass) {
    if (to !== network.multicall3) return pass()
    const [calls] = decodeFunctionData({ ...aggregate, data }).args
    const result = decodeFunctionResult({ ...aggregate, data: await pass() }).map((output, index) => {
      const { target, callData } = calls[index]
      const isFailing = target === address && callData.startsWith(toFunctionSelector(signature))
      return isFailing ? { success: false, returnData: '0x' } : output
    })
    return encodeFunctionResult({ ...aggregate, result })
  }
  return engineOn(sandbox, { provider: intercept(provider, { eth_call }) })
}

async function expectAlerts(code, reader = engine) {
  const { loans, note, partial } = await readPortfolio(reader)
  const [{ autoRollBlocker }] = loans
  expect([loans[0].autoRoll, autoRollBlocker?.code, partial]).toEqual([false, code, false])
  expect(note).toContain('Do not rely on the standing roll of loan 1')
  expect((await reader.read({ action: 'loan', engine: core, loanId })).autoRollBlocker).toEqual(autoRollBlocker)
  expect((await readCheckup(reader)).findings[0]).toMatchObject({
    code: 'ROLL_BLOCKED',
    level: 'warning',
    message: expect.stringContaining(autoRollBlocker.message),
  })
}

test.each(listRollBlockers(world, NVDA))(
  '$cause: reads alert at once, roll and auto_roll are refused as $code, and reclaim succeeds',
  async ({ code, call }) => {
    await poke(sandbox, call)
    await expectAlerts(code)
    const nonce = await nonceOf(sandbox)
    const expectedError = { code, next: expect.stringMatching(/repay/i) }
    await expect(engine.run(autoRoll)).rejects.toMatchObject(expectedError)
    await expect(engine.run({ action: 'roll', loanId })).rejects.toMatchObject(expectedError)
    expect(await nonceOf(sandbox)).toBe(nonce)
    const rollActions = (await listActions()).filter((action) => ['roll', 'auto_roll'].includes(action))
    expect(rollActions).toEqual(code === 'TERM_NOT_ALLOWED' ? ['roll'] : [])
    expect((await engine.run({ action: 'cancel_auto_roll', loanId })).status).toBe('done')
    expect((await engine.run({ action: 'reclaim', loanId })).status).toBe('done')
  },
)

test('a loan exactly at every registry bound raises no alert, and the keeper rolls it', async () => {
  await poke(sandbox, createConfigCall(world, NVDA))
  expect((await readPortfolio()).loans).toMatchObject([{ autoRoll: true, autoRollBlocker: null }])
  expect((await readCheckup()).findings).toEqual([])
  await advanceToEnd(HOUR)
  expect((await readLoan()).closedBy).toBe('roll')
})

test('a standing roll on a retired generation raises the alerts', async () => {
  const [current, gold] = network.gage.generations
  const generations = [{ ...current, retired: true }, gold]
  const reader = await engineOn(sandbox, { network: { ...network, gage: { ...network.gage, generations } } })
  await expectAlerts('ROLLOVER_CLOSED', reader)
})

test('auto_roll on a listing checks the same preconditions', async () => {
  await sandbox.keeper.hold()
  const { loan } = await engine.run(aLoan)
  await engine.run({ ...autoRoll, ...loan })
  expect((await readPortfolio()).loans[0]).toMatchObject({ state: 'FUNDING', autoRoll: true })
  await poke(sandbox, standIn.Registry(registry).setPaused(true))
  await expect(engine.run({ ...autoRoll, ...loan })).rejects.toMatchObject({ code: 'LISTINGS_PAUSED' })
  expect((await readPortfolio()).loans[0]).toMatchObject({ state: 'FUNDING', autoRoll: false })
})

test("the instruction's term is checked, and a loan whose own term was removed can be rolled to another", async () => {
  await setInstruction({ term: 3 * WEEK })
  await poke(sandbox, standIn.Registry(registry).setTerms([WEEK]))
  await expectAlerts('TERM_NOT_ALLOWED')
  await poke(sandbox, standIn.Registry(registry).setTerms([3 * WEEK]))
  expect((await readPortfolio()).loans[0].autoRoll).toBe(true)
  expect((await engine.run({ action: 'roll', loanId, term: 3 * WEEK })).status).toBe('done')
})

test('paused() is ignored for a token outside the stock lane', async () => {
  await poke(sandbox, createConfigCall(world, NVDA, { lane: 2 }))
  const reader = await createEngineWithFailingView(NVDA, 'paused()')
  expect(await readPortfolio(reader)).toMatchObject({ loans: [{ autoRoll: true }], partial: false })
})

test.each([
  ['ROLL_NOT_APPROVED', () => send(provider, wallet, coreAt(core).setApprovalForAll(rolloverRouter, false))],
  ['ROLL_ALLOWANCE_TOO_LOW', () => send(provider, wallet, erc20At(USDG).approve(rolloverRouter, 100_999_999n))],
  ['KEEPER_REPLACED', () => setInstruction({ executor: OPERATOR })],
  ['TOP_UP_TOO_HIGH', () => setInstruction({ maxTopUp: 1_999_999n })],
  [
    'MAX_COST_TOO_LOW',
    () => setInstruction({ maxCost: 1_500_000n }).then(() => poke(sandbox, standIn.Registry(registry).setFeeBps(151))),
  ],
])('a standing roll blocked by %s raises the alerts until auto_roll is called again', async (code, applyBlocker) => {
  await applyBlocker()
  await expectAlerts(code)
  await engine.run(autoRoll)
  expect((await readPortfolio()).loans).toMatchObject([{ autoRoll: true, autoRollBlocker: null }])
})

test('an instruction is blocked once its until has passed', async () => {
  await sandbox.keeper.hold()
  await setInstruction({ until: (await readLoan()).endsAt - 5 * HOUR })
  await advanceToEnd(5 * HOUR)
  expect((await readLoan()).autoRollBlocker).toBeNull()
  await sandbox.advanceTime(1)
  expect((await readLoan()).autoRollBlocker.code).toBe('AUTO_ROLL_EXPIRED')
})

test('the balance is allocated to the roll that is due first', async () => {
  const { loan } = await engine.run(aLoan)
  await engine.run({ ...autoRoll, ...loan })
  await engine.run({ action: 'collect' })
  const surplus = (await balanceOf(sandbox, USDG, wallet)) - 3_999_999n
  await send(provider, wallet, erc20At(USDG).transfer(OPERATOR, surplus))
  expect((await readPortfolio()).loans).toMatchObject([
    { loanId: '2', autoRoll: false, autoRollBlocker: { code: 'ROLL_BALANCE_TOO_LOW' } },
    { loanId: '1', autoRoll: true },
  ])
})

test('maxCost must be at least the origination fee', async () => {
  await expect(engine.run({ ...autoRoll, maxCost: '0.999999 USDG' })).rejects.toMatchObject({
    code: 'MAX_COST_TOO_LOW',
    message: expect.stringContaining('origination fee of 1 USDG'),
  })
  expect((await engine.run({ ...autoRoll, maxCost: '1 USDG' })).status).toBe('done')
})

test("a repayment does not wait for the keeper's window if the roll is blocked", async () => {
  await sandbox.keeper.hold()
  await setInstruction({ window: 1800 })
  await advanceToEnd(HOUR)
  expect((await readCheckup()).due).toEqual([])
  await poke(sandbox, standIn.Registry(registry).setPaused(true))
  expect(await readCheckup()).toMatchObject({
    due: [{ loanId }],
    findings: [{ code: 'ROLL_BLOCKED', level: 'urgent' }],
  })
})

describe('a view that reverts', () => {
  test.each([
    ['isRouter(address)', registry],
    ['getERC20Config(address)', registry],
    ['openExposure(bytes32)', core],
    ['quoteSigner()', world.generations[0].factory],
    ['paused()', NVDA],
  ])('%s is reported as unchecked, refuses auto_roll, and blocks neither roll nor reclaim', async (signature, to) => {
    const reader = await createEngineWithFailingView(to, signature)
    expect(await readPortfolio(reader)).toMatchObject({
      loans: [{ autoRoll: false, autoRollBlocker: { code: 'READ_FAILED' } }],
      unread: [{ what: 'rolls or rewards', of: core }],
    })
    expect((await readCheckup(reader)).findings).toMatchObject([{ code: 'UNCHECKED' }])
    await expect(reader.run(autoRoll)).rejects.toMatchObject({
      code: 'READ_FAILED',
      details: { contract: to, function: signature.split('(')[0] },
    })
    const { loan } = await reader.run({ action: 'roll', loanId })
    expect((await reader.run({ action: 'reclaim', ...loan })).status).toBe('done')
  })

  test.each([
    ['autoRolls(uint256)', rolloverRouter],
    ['allowance(address,address)', USDG],
    ['isRouter(address)', registry],
  ])('%s does not stop a loan from being due for repayment', async (signature, to) => {
    await sandbox.keeper.hold()
    await advanceToEnd(HOUR)
    expect(await readCheckup(await createEngineWithFailingView(to, signature))).toMatchObject({
      due: [{ loanId }],
      findings: [{ code: 'NEAR_END', level: 'urgent' }, { code: 'UNCHECKED' }],
    })
  })

  test('does not hide a blocker that another view shows', async () => {
    const reader = await createEngineWithFailingView(registry, 'isRouter(address)')
    await send(provider, wallet, erc20At(USDG).approve(rolloverRouter, 0n))
    await expectAlerts('ROLL_ALLOWANCE_TOO_LOW', reader)
  })
})
