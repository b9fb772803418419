import { InvalidTransactionError } from '../evm/errors.ts'
import type { BlockContext, Machine, Outcome, Transaction } from '../evm/types.ts'
import { min } from './fees.ts'

export const TRANSFER_GAS = 21_000n

/** SSTORE wants more than this in hand, and a call that sends value lends as much to its callee. */
const STIPEND = 2300n

/**
 * The least gas with which the transaction succeeds, or its outcome if it fails with all the gas that it names.
 *
 * It never gives less than the run with ample gas spent before refunds: with less, a contract that catches failures
 * could succeed without doing its work. Most transactions need just that much, which takes two executions to show.
 */
export async function estimateGas(
  machine: Machine,
  transaction: Transaction,
  block: BlockContext,
): Promise<bigint | Outcome> {
  const ample = await machine.call(transaction, block)
  if (ample.status !== 'success') return ample
  const succeedsWith = async (gas: bigint): Promise<boolean> => {
    try {
      return (await machine.call({ ...transaction, gas }, block)).status === 'success'
    } catch (error) {
      if (error instanceof InvalidTransactionError && error.reason === 'INTRINSIC_GAS_TOO_LOW') return false
      throw error
    }
  }

  const spent = min(ample.gasUsed + ample.gasRefunded, transaction.gas)
  if (await succeedsWith(spent)) return spent
  // Some gas had to be in hand without being spent: the stipend, or the 64th that each call keeps back.
  let [tooLittle, enough] = [spent, transaction.gas]
  for (let margin = STIPEND + 1n; spent + margin < enough; margin *= 4n) {
    if (await succeedsWith(spent + margin)) enough = spent + margin
    else tooLittle = spent + margin
  }
  while (enough - tooLittle > 1n) {
    const middle = (tooLittle + enough) / 2n
    if (await succeedsWith(middle)) enough = middle
    else tooLittle = middle
  }
  return enough
}
