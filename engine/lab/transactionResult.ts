import type { ExecResult } from '@ethereumjs/evm'
import type { TypedTransaction } from '@ethereumjs/tx'
import type { RunTxResult } from '@ethereumjs/vm'
import type { LabTransactionResult } from '../../schemas/lab.ts'
import { toHex } from '../evm/bytes.ts'
import { EMPTY_CODE_HASH } from '../evm/source.ts'
import type { StateSource } from '../evm/types.ts'
import { describeLogs } from './logs.ts'
import { splitRegularGas } from './regularGas.ts'
import type { LabTransaction } from './transaction.ts'

export type ExecutedTransaction = { transaction: LabTransaction; tx: TypedTransaction; result: RunTxResult }

type Ending = Pick<LabTransactionResult, 'success' | 'returnValue' | 'error' | 'logs' | 'decodedLogs'>

export const describeEnding = ({ exceptionError, returnValue, logs }: ExecResult): Ending => ({
  success: exceptionError === undefined,
  returnValue: toHex(returnValue),
  error: exceptionError?.error ?? null,
  ...describeLogs(logs),
})

/** `before` is the state before the block, whatever earlier transactions have done since. */
export async function describeTransaction(
  executed: ExecutedTransaction,
  before: StateSource,
): Promise<LabTransactionResult> {
  const { execResult, totalGasSpent, txRegularGas, txStateGas, createdAddress, blobGasUsed } = executed.result
  const { from, to } = executed.transaction
  const created = to === undefined && !execResult.exceptionError && createdAddress
  const recipient = to && (await before.account(to))
  const exists = recipient && (recipient.balance > 0n || recipient.nonce > 0n || recipient.codeHash !== EMPTY_CODE_HASH)
  return {
    ...describeEnding(execResult),
    gasUsed: `${totalGasSpent}`,
    gasUsedScope: 'transaction',
    ...(txRegularGas !== undefined && { txRegularGas: `${txRegularGas}`, txStateGas: `${txStateGas}` }),
    ...(blobGasUsed !== undefined && { blobGasUsed: `${blobGasUsed}` }),
    regularGas: splitRegularGas(executed.tx, txRegularGas ?? totalGasSpent),
    ...(to && { recipientPrestate: to === from ? 'self' : exists ? 'existing' : 'created' }),
    ...(created && { createdAddress: toHex(created.bytes), deployedCodeSize: execResult.returnValue.length }),
  }
}
