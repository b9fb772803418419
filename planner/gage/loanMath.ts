import { larger } from '../amount.ts'

export const BPS = 10_000n

/** The core keeps a principal and a cap in 128 bits. */
export const MAX_PRINCIPAL = 2n ** 128n - 1n

export type Price = { principal: bigint; cap: bigint }

export const originationFee = (principal: bigint, feeBps: number): bigint => (principal * BigInt(feeBps)) / BPS

/** The cost that gage shows, which leaves out its fee. */
export const costBps = ({ principal, cap }: Price): number => Number(((cap - principal) * BPS) / principal)

/** What a roll pays out on the new loan, and what the wallet adds or keeps once the old one is repaid. */
export function rollSums(
  oldCap: bigint,
  principal: bigint,
  feeBps: number,
): Record<'fee' | 'payout' | 'topUp' | 'surplus', bigint> {
  const fee = originationFee(principal, feeBps)
  const payout = principal - fee
  return { fee, payout, topUp: larger(oldCap - payout, 0n), surplus: larger(payout - oldCap, 0n) }
}
