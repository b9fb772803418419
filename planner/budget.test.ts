import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assertProperty } from '../property-tests/seeded.ts'
import { Policy } from '../schemas/policy.ts'
import { decide, evolve, used } from './budget.ts'
import { DAY } from './time.ts'

const policy = Policy.parse({})
const borrowing = (usdg, chainId = 1) => ({ chainId, charges: [{ budget: 'borrow', amount: `${usdg * 1e6}` }] })
const paying = (units, chainId = 1) => ({ chainId, charges: [{ budget: 'pay', amount: `${units}` }] })
const spentOn = (...spends) => spends.reduce((spent, [hold, at]) => evolve(spent, hold, at), {})

test('money on hold counts against the limit before it is spent', () => {
  const budgets = { spent: {}, holds: [borrowing(100), borrowing(100)] }
  expect(decide(borrowing(50), budgets, policy, 0)).toBeUndefined()
  expect(decide(borrowing(51), budgets, policy, 0)).toMatchObject({ code: 'SPEND_LIMIT_DAY', left: 50_000_000n })
})

test('spent money counts for exactly a day', () => {
  const budgets = { spent: spentOn([borrowing(200), 1000]), holds: [] }
  expect(decide(borrowing(100), budgets, policy, 1000 + DAY - 1)?.code).toBe('SPEND_LIMIT_DAY')
  expect(decide(borrowing(100), budgets, policy, 1000 + DAY)).toBeUndefined()
})

test('borrowing is limited on each chain, and paying across all of them', () => {
  const budgets = { spent: spentOn([borrowing(250, 1), 0], [paying(5e6, 1), 0]), holds: [] }
  expect(decide(borrowing(100, 2), budgets, policy, 1)).toBeUndefined()
  expect(decide(paying(1, 2), budgets, policy, 1)?.code).toBe('SPEND_LIMIT_DAY')
})

test('a payment with no evidence counts as spent when it expires', () => {
  const budgets = { spent: {}, holds: [{ ...paying(5e6), spentBy: 300 }] }
  expect(decide(paying(1), budgets, policy, 300 + DAY - 1)?.code).toBe('SPEND_LIMIT_DAY')
  expect(decide(paying(1), budgets, policy, 300 + DAY)).toBeUndefined()
})

test('a clock that steps back never frees money early', () => {
  const budgets = { spent: spentOn([borrowing(100), 5000], [borrowing(100), 4000]), holds: [] }
  expect(decide(borrowing(51), budgets, policy, 4000 + DAY)?.code).toBe('SPEND_LIMIT_DAY')
})

test('running totals agree with adding up every payment in the window', async () => {
  const tight = Policy.parse({ pay: { perAction: '60', perDay: '150', perWeek: '400' } })
  const gap = fc.oneof(fc.nat(2), fc.constantFrom(DAY - 1, DAY, 6 * DAY), fc.nat(DAY))
  await assertProperty(
    fc.property(
      fc.array(fc.tuple(gap, fc.integer({ min: 1, max: 70 })), { maxLength: 60, size: 'max' }),
      (attempts) => {
        const paid = []
        let [now, spent] = [0, {}]
        for (const [seconds, amount] of attempts) {
          now += seconds
          const within = (window) =>
            paid.filter(({ at }) => at > now - window).reduce((sum, p) => sum + p.amount, amount)
          const isAllowed = amount <= 60 && within(DAY) <= 150 && within(7 * DAY) <= 400
          expect(decide(paying(amount), { spent, holds: [] }, tight, now) === undefined).toBe(isAllowed)
          if (!isAllowed) continue
          paid.push({ at: now, amount })
          spent = evolve(spent, paying(amount), now)
        }
      },
    ),
  )
})

test.each(['NaN', '-1', '1e3', '0.0000001 USDG', '1 ETH', 100, Number.NaN])('%j is not a limit', (perDay) => {
  expect(Policy.safeParse({ pay: { perDay } }).error?.issues[0].path).toEqual(['pay', 'perDay'])
})

test('a busy week keeps the books small, and counts money for at most ten minutes longer', () => {
  let spent = {}
  for (let at = 0; at < 7 * DAY; at += 20) spent = evolve(spent, paying(1), at)
  expect(spent.pay.marks.length).toBeLessThan(2100)
  const counted = used({ spent, holds: [] }, { budget: 'pay' }, 1, 6 * DAY + 100)
  const exact = BigInt((DAY - 120) / 20)
  expect(counted).toBeGreaterThanOrEqual(exact)
  expect(counted).toBeLessThanOrEqual(exact + 600n / 20n)
})
