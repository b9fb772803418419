import { formatUnits, parseUnits } from 'viem'
import type { Amount } from './model.ts'

/** As many as any token may have. */
const DECIMALS = 36

export const plus = (a: Amount, b: Amount): Amount => ({
  ...a,
  value: formatUnits(parseUnits(a.value, DECIMALS) + parseUnits(b.value, DECIMALS), DECIMALS),
})

/** Exact sums by token and chain, leaving out those that come to nothing. */
export function totals(amounts: Iterable<Amount>): Amount[] {
  const sums = new Map<string, Amount>()
  for (const amount of amounts) {
    const key = `${amount.chainId} ${amount.symbol}`
    const earlier = sums.get(key)
    sums.set(key, earlier ? plus(earlier, amount) : amount)
  }
  return [...sums.values()].filter(({ value }) => value !== '0')
}
