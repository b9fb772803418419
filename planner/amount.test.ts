import { expect, test } from 'vitest'
import { AmountText, MAX_UINT256 } from '../schemas/primitives.ts'
import { parseAmount } from './amount.ts'
import { parseDuration } from './time.ts'

const usdg = (text) => parseAmount(AmountText.parse(text), { symbol: 'USDG', decimals: 6 }, { name: 'principal' })

test.each([
  ['100 USDG', 100_000_000n],
  ['100 usdg', 100_000_000n],
  ['0.000001 USDG', 1n],
  ['100', 100n],
  [`${MAX_UINT256}`, MAX_UINT256],
])('%s is exactly %s base units', (text, raw) => {
  expect(usdg(text)).toBe(raw)
})

test.each(['', '1e6', '-1', '+1', '1.5', '1,000 USDG', '.5 USDG', ' 1', '0x10', 100])('%j is not an amount', (text) => {
  expect(AmountText.safeParse(text).error?.issues[0].message).toMatch(/^expected base units as text/)
})

test.each([
  ['0.0000001 USDG', 'USDG has only 6 decimals'],
  ['1 NVDA', 'expected an amount of USDG, not of NVDA'],
  ['0.0 USDG', 'expected more than zero'],
  [`${MAX_UINT256 + 1n}`, `expected at most ${MAX_UINT256} base units`],
])('%s is refused, never rounded or rescaled', (text, problem) => {
  expect(() => usdg(text)).toThrow(`The input is not valid (principal: ${problem}). Correct that and try again.`)
})

test('a duration is whole seconds or a count of one unit', () => {
  expect([90, '90', '6 days', '1 Week', '2h', '0'].map(parseDuration)).toEqual([90, 90, 518_400, 604_800, 7200, 0])
  expect([-1, 1.5, '1 month', 'soon', ''].map(parseDuration)).toEqual(Array(5).fill(undefined))
})
