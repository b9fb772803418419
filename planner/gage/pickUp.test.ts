import { afterEach, expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { send } from '../../fixtures/world/calls.ts'
import { OPERATOR } from '../../fixtures/world/World.ts'
import { aLoan } from '../../property-tests/rig.ts'
import { agreedIn } from '../agreed.ts'
import { erc20At } from '../steps.ts'
import { coreAt } from './market.ts'
import { reclaim } from './planReclaim.ts'

const sandbox = await createSandbox()
const { engine, wallet, world, provider } = sandbox
const [{ core }] = world.generations
const loanId = '1'
const snapshot = await sandbox.snapshot()
afterEach(() => sandbox.revert(snapshot))

async function repayTo(beneficiary) {
  await send(provider, wallet, erc20At(world.tokens.USDG).approve(core, 101_000_000n))
  await send(provider, wallet, coreAt(core).reclaim(1n, beneficiary))
}

async function expectPreview(action, { collateral, row, notes }) {
  const preview = await engine.preview({ action, loanId })
  expect(preview).toMatchObject({ view: { collateral }, notes: notes.map((note) => expect.stringContaining(note)) })
  expect(preview.summary.rows).toContainEqual({ label: 'Take back', value: row })
}

test.each([
  ['was sold', () => engine.run({ action: 'cash_out', loanId })],
  ['backs the new loan', () => engine.run({ action: 'roll', loanId })],
  ['already been withdrawn', () => engine.run({ action: 'reclaim', loanId })],
  ['another address', () => repayTo(OPERATOR)],
])('a reclaim preview promises no collateral that will not return: %s', async (note, closeLoan) => {
  await engine.run(aLoan)
  await closeLoan()
  await expectPreview('reclaim', { collateral: '0', row: 'nothing', notes: [note] })
})

test('a reclaim preview promises collateral that awaits withdrawal', async () => {
  await engine.run(aLoan)
  await repayTo(wallet)
  await expectPreview('reclaim', { collateral: `${10n ** 18n}`, row: '1 NVDA', notes: [] })
})

test('a cancel preview promises the collateral only until it is withdrawn', async () => {
  await sandbox.keeper.hold()
  await engine.run(aLoan)
  await expectPreview('cancel', { collateral: `${10n ** 18n}`, row: '1 NVDA', notes: [] })
  await engine.run({ action: 'cancel', loanId })
  await expectPreview('cancel', { collateral: '0', row: 'nothing', notes: ['already been withdrawn'] })
})

test.each(['cancel', 'reclaim'])('%s is not stopped by an agreed preview once its steps are mined', async (action) => {
  if (action === 'cancel') await sandbox.keeper.hold()
  await engine.run(aLoan)
  const agreed = agreedIn(await engine.preview({ action, loanId }))
  await engine.run({ action, loanId })
  expect((await engine.run({ action, loanId }, { agreed })).status).toBe('nothing_to_do')
})

test('after a cash-out, neither loan, portfolio, collect nor checkup offers the collateral', async () => {
  await engine.run(aLoan)
  await engine.run({ action: 'collect' })
  await engine.run({ action: 'cash_out', loanId })
  expect(await engine.read({ action: 'loan', loanId })).toMatchObject({ closedBy: 'cash_out', actions: [] })
  expect((await engine.read({ action: 'portfolio' })).loans).toMatchObject([{ closedBy: 'cash_out' }])
  expect((await engine.preview({ action: 'collect' })).view.collateral).toEqual([])
  expect(await engine.read({ action: 'checkup' })).toMatchObject({ findings: [], due: [] })
})

test("a rolled loan's view as 0.2.1 recorded it is still described as returning nothing", async () => {
  await engine.run(aLoan)
  const { view } = await engine.preview({ action: 'reclaim', loanId })
  const { summary } = reclaim.describe({ ...view, isRepaid: true, wasRolled: true })
  expect(summary.rows).toContainEqual({ label: 'Take back', value: 'nothing' })
})
