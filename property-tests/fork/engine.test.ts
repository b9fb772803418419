import { afterAll, expect, test } from 'vitest'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { SELLER_ADDRESS, SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { DAY } from '../../planner/time.ts'
import { aLoan, balanceOf, nonceOf, poke, WEEK } from '../rig.ts'
import { onAnvil } from './onAnvil.ts'

const anvil = await onAnvil()
const { engine, world, keeper } = anvil
afterAll(anvil.stop)

test("through a loan's whole life, each step's status, gas, logs and balance changes are those of its rehearsal", async () => {
  const quote = await engine.read({
    action: 'borrow_quote',
    token: 'NVDA',
    term: WEEK,
    collateral: '1 NVDA',
    principal: '100 USDG',
  })
  const first = await engine.run(quote.prepare)
  await keeper.work()
  await engine.run({ action: 'collect' })
  await anvil.advanceTime(6 * DAY)
  const second = await engine.run({ action: 'roll', ...first.loan })
  await engine.run({ action: 'reclaim', ...second.loan })
  await engine.run({ action: 'collect' })

  expect((await anvil.expectAllAsRehearsed()).slice(0, 10)).toEqual([
    ...['approve', 'borrow', 'withdraw_credit'],
    ...['approve_loan', 'approve', 'roll_over'],
    ...['approve', 'repay', 'receive_collateral', 'claim_rewards'],
  ])
  expect((await engine.read({ action: 'loan', ...second.loan })).state).toBe('REPAID')
})

test('a payment settles on Anvil', async () => {
  expect((await engine.run({ action: 'pay', url: SELLER_URL })).payment).toMatchObject({ state: 'settled' })
  expect(await balanceOf(anvil, world.tokens.USDG, SELLER_ADDRESS)).toBe(1000n)
})

test('a listing that would revert on Anvil signs nothing', async () => {
  await poke(anvil, standIn.Token(world.tokens.NVDA).setPaused(true))
  const nonce = await nonceOf(anvil)
  await expect(engine.run(aLoan)).rejects.toMatchObject({ details: { step: 'borrow', reason: 'EnforcedPause()' } })
  expect(await nonceOf(anvil)).toBe(nonce)
})
