import { afterAll, expect, test } from 'vitest'
import { aLoan, WEEK } from '../rig.ts'
import { onAnvil } from './onAnvil.ts'

const anvil = await onAnvil()
const { engine, keeper } = anvil
const [{ vault }] = anvil.world.generations
afterAll(anvil.stop)

const lastSteps = async (count) => (await anvil.expectAllAsRehearsed()).slice(-count)

test('cancelling a listing does on Anvil what it did in rehearsal', async () => {
  await engine.run({ action: 'cancel', ...(await engine.run(aLoan)).loan })
  expect(await lastSteps(2)).toEqual(['cancel_listing', 'receive_collateral'])
})

test('so does a standing roll, which the keeper carries out, and its cancelling', async () => {
  await engine.run({ action: 'earn_deposit', vault, amount: '100 USDG' })
  const { loan } = await engine.run(aLoan)
  await keeper.work()
  await engine.run({ action: 'auto_roll', ...loan })
  await anvil.advanceTime(WEEK - 3600)
  await keeper.work()
  const [rolled] = (await engine.read({ action: 'portfolio' })).loans
  expect(rolled).toMatchObject({ loanId: `${Number(loan.loanId) + 1}`, autoRoll: true })
  await engine.run({ action: 'cancel_auto_roll', loanId: rolled.loanId })
  expect(await lastSteps(6)).toEqual([
    'approve_all_loans',
    'approve',
    'set_auto_roll',
    'revoke',
    'revoke_all_loans',
    'cancel_auto_roll',
  ])
})

test('so do a settlement, a withdrawal, and collecting a share of a defaulted pledge', async () => {
  await anvil.advanceTime(WEEK)
  await engine.run({ action: 'earn_redeem', vault })
  expect(await lastSteps(2)).toEqual(['settle_vault', 'withdraw'])
  await keeper.work()
  await engine.run({ action: 'collect' })
  expect(await lastSteps(5)).toContain('claim_from_vault')
})
