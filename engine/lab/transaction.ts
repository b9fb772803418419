import { costBesidesGas } from '../evm/admission.ts'
import type { TransactionOfType } from '../evm/impersonate.ts'

export type LabTransaction = TransactionOfType & {
  /** Where it stands in the input, such as `transactions[1]`. Empty if it is the input itself. */
  field: string
  /** The chain that it was signed for. */
  chainId?: bigint
  /** To be installed at `to` before anything runs. */
  code?: Uint8Array
}

/** What the sender must hold for the transaction to be valid. */
export const maxCostOf = (transaction: LabTransaction): bigint =>
  transaction.gasLimit * transaction.feeCap + costBesidesGas(transaction)
