import { feeCapOf } from '../evm/admission.ts'
import type { BlockContext, Transaction } from '../evm/types.ts'

export const GWEI = 10n ** 9n
export const SUGGESTED_TIP = GWEI

export const min = (a: bigint, b: bigint): bigint => (a < b ? a : b)
export const max = (a: bigint, b: bigint): bigint => (a > b ? a : b)

export const effectiveGasPrice = (transaction: Transaction, baseFee: bigint): bigint =>
  transaction.gasPrice ?? min(feeCapOf(transaction), baseFee + (transaction.maxPriorityFeePerGas ?? 0n))

/** EIP-1559. Arbitrum prices by its backlog instead, which a fork cannot know, so there the fee stays as it is. */
export function baseFeeAfter({ baseFee, gasLimit, l1Number }: BlockContext, gasUsed: bigint): bigint {
  const target = gasLimit / 2n
  if (l1Number !== undefined || gasUsed === target || target === 0n) return baseFee
  if (gasUsed < target) return baseFee - (baseFee * (target - gasUsed)) / target / 8n
  return baseFee + max(1n, (baseFee * (gasUsed - target)) / target / 8n)
}
