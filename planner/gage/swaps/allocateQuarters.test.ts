import * as fc from 'fast-check'
import { toHex } from 'viem'
import { expect, test } from 'vitest'
import { assertProperty } from '../../../property-tests/seeded.ts'
import { allocateQuarters } from './allocateQuarters.ts'

const REFUSALS = { y: null, s: { code: 'PURCHASE_TOO_SMALL' }, n: { code: 'LOAN_LIMIT' } }

/** `answers` has a letter for each number of quarters: yes, too small, or no. */
const vault = (id: number, answers: string, { fee = 5n, lent = 0n, assets = 1000n } = {}) => ({
  vault: toHex(id, { size: 20 }),
  loanPrincipal: lent,
  totalAssets: assets,
  options: [...answers].map((answer, index) => ({ executionFee: fee * BigInt(index + 1), refusal: REFUSALS[answer] })),
})
const unitsFrom = (offers) => allocateQuarters(offers, 100n)?.map(({ vault, units }) => [Number(vault), units])

test.each([
  [
    'the highest fee goes first',
    [vault(1, 'yyyy'), vault(2, 'yyyn', { fee: 6n })],
    [
      [1, 1],
      [2, 3],
    ],
  ],
  ['an empty vault goes last', [vault(1, 'yyyy', { assets: 0n }), vault(2, 'yyyy', { lent: 999n })], [[2, 4]]],
  [
    'the least lent goes first',
    [vault(1, 'yyyy', { lent: 60n }), vault(2, 'yyyy')],
    [
      [1, 1],
      [2, 3],
    ],
  ],
  [
    'ties go to the lowest address',
    [3, 2, 1].map((id) => vault(id, 'yyyy')),
    [
      [1, 2],
      [2, 1],
      [3, 1],
    ],
  ],
  [
    'a vault that wants a larger part gets all of it',
    [vault(1, 'ssyn'), vault(2, 'yyyy')],
    [
      [1, 3],
      [2, 1],
    ],
  ],
  ['no quarter goes where it would strand the rest', [vault(1, 'ynnn', { fee: 9n }), vault(2, 'sssy')], [[2, 4]]],
  ['an offer ends at its first refusal', [vault(1, 'ysyy'), vault(2, 'yynn')], undefined],
  ['parts that cannot add up to four are no funding', [vault(1, 'ssyn'), vault(2, 'synn')], undefined],
])('%s', (_, offers, expected) => {
  expect(unitsFrom(offers)).toEqual(expected)
})

test('four quarters are placed whenever they can be, and only as each vault accepts', () => {
  const accepts = (answers: string, units: number) => /^s*y+$/.test(answers.slice(0, units))
  const canPlace = ([first, ...rest]: string[], left: number): boolean =>
    first === undefined
      ? left === 0
      : [0, 1, 2, 3, 4].some((units) => (units === 0 || accepts(first, units)) && canPlace(rest, left - units))
  return assertProperty(
    fc.property(fc.array(fc.stringMatching(/^[ysn]{4}$/), { maxLength: 5 }), (answers) => {
      const placed = unitsFrom(answers.map((text, id) => vault(id, text))) ?? []
      expect(placed.reduce((sum, [, units]) => sum + units, 0)).toBe(canPlace(answers, 4) ? 4 : 0)
      expect(placed.filter(([id, units]) => !accepts(answers[id], units))).toEqual([])
    }),
    { numRuns: 500 },
  )
})
