import { expect, test } from 'vitest'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { send, view } from '../../fixtures/world/calls.ts'
import { aLoan, poke, WEEK } from '../../property-tests/rig.ts'
import { openSwapRig } from '../../property-tests/swapRig.ts'
import { erc20At } from '../steps.ts'
import { DAY } from '../time.ts'
import { coreAt } from './market.ts'

const { sandbox, engineWith, interrupted, refusalOf } = await openSwapRig()
const { engine, wallet, world, provider, network } = sandbox
const [{ registry, rolloverRouter, cashoutRouter, ...contracts }] = world.generations
const core = coreAt(contracts.core)
const loanId = '1'

const getApproved = () => view(provider, core.getApproved(1n))
const readLoan = () => engine.read({ action: 'loan', loanId })
const createEngineWithPriceDrop = () => interrupted(1, () => sandbox.setPrice('NVDA', '125 USDG'))

/** Lists a loan directly on the core, as gage's website does. The keeper funds it. */
async function openLoan(term, approved) {
  const collateral = { kind: 0, token: world.tokens.NVDA, amountOrTokenId: 10n ** 18n }
  await poke(sandbox, standIn.Registry(registry).setTerms([DAY, WEEK]))
  await send(provider, wallet, erc20At(collateral.token).approve(contracts.core, collateral.amountOrTokenId))
  await send(
    provider,
    wallet,
    core.list(collateral, 100_000_000n, 101_000_000n, term, sandbox.clock.now() + DAY, false),
  )
  if (approved) await send(provider, wallet, core.approve(approved, 1n))
}

test.each([
  ['7 days', [WEEK]],
  ["the registry's", undefined],
])('a one-day loan with consent to automatic settlement is not rolled (offered terms: %s)', async (_, offeredTerms) => {
  await openLoan(DAY, cashoutRouter)
  const agent = await engineWith({ network: { ...network, gage: { ...network.gage, offeredTerms } } })
  for (const intent of [{ action: 'roll' }, { action: 'roll', term: WEEK }, { action: 'auto_roll' }]) {
    expect(await refusalOf({ ...intent, loanId }, agent)).toMatchObject({
      code: 'ROLLOVER_CLOSED',
      message: expect.stringContaining('automatic settlement'),
    })
  }
  expect(await getApproved()).toBe(cashoutRouter)
  const { autoSettles, actions } = await readLoan()
  expect([autoSettles, actions.map((action) => action.split(' ')[0])]).toEqual([true, ['reclaim', 'cash_out']])
})

test('the watcher names the automatic settlement of a one-day loan, and suggests no roll', async () => {
  await openLoan(DAY, cashoutRouter)
  const { findings } = await engine.read({ action: 'checkup' })
  expect(findings.find(({ code }) => code === 'NEAR_END').message).toMatch(
    /with no standing roll\. Unless 101 USDG is repaid, gage's keeper is to sell 1 NVDA in its last 15 minutes\./,
  )
})

test('a roll that would stop after its approval step does not remove the consent', async () => {
  await openLoan(DAY, cashoutRouter)
  const agent = await createEngineWithPriceDrop()
  await expect(agent.run({ action: 'roll', loanId, term: WEEK })).rejects.toMatchObject({ code: 'ROLLOVER_CLOSED' })
  expect(await getApproved()).toBe(cashoutRouter)
})

test.each([
  ['a one-day loan without consent', DAY, undefined],
  ['a 7-day loan approved to the cash-out router', WEEK, cashoutRouter],
])('%s is rolled to an offered term', async (_, term, approved) => {
  await openLoan(term, approved)
  expect((await readLoan()).autoSettles).toBe(false)
  expect((await engine.run({ action: 'roll', loanId, term: WEEK })).status).toBe('done')
})

test('auto_roll refuses a one-day loan where no vault funds that term', async () => {
  await openLoan(DAY)
  expect(await refusalOf({ action: 'auto_roll', loanId, maxCost: '3 USDG' })).toMatchObject({
    code: 'TERM_NOT_ALLOWED',
  })
})

test("setting and cancelling another loan's standing roll leaves the consent unchanged", async () => {
  await openLoan(DAY, cashoutRouter)
  const { loan } = await engine.run(aLoan)
  for (const action of ['auto_roll', 'cancel_auto_roll']) await engine.run({ action, ...loan })
  expect(await getApproved()).toBe(cashoutRouter)
})

test('a cash-out of a one-day loan states that its approval is consent, before and after it stops', async () => {
  await openLoan(DAY)
  const expectedNotes = expect.arrayContaining([expect.stringContaining('consents to automatic settlement')])
  expect((await engine.preview({ action: 'cash_out', loanId })).notes).toEqual(expectedNotes)
  const result = await (await createEngineWithPriceDrop()).run({ action: 'cash_out', loanId })
  expect(result).toMatchObject({ status: 'stopped', notes: expectedNotes })
  expect((await readLoan()).autoSettles).toBe(true)
})

test.each(['auto_roll', 'cancel_auto_roll'])(
  'a cash-out does not overwrite the only approval of a standing roll, and succeeds after %s',
  async (action) => {
    await openLoan(WEEK, rolloverRouter)
    await engine.run({ action: 'auto_roll', loanId })
    await send(provider, wallet, core.setApprovalForAll(rolloverRouter, false))
    expect(await refusalOf({ action: 'cash_out', loanId })).toMatchObject({ code: 'APPROVAL_IN_USE' })
    await engine.run({ action, loanId })
    expect((await engine.run({ action: 'cash_out', loanId })).status).toBe('done')
  },
)
