import type { Common } from '@ethereumjs/common'
import { createTx, getEip2780RecipientRegularGas, type TypedTransaction, type TypedTxData } from '@ethereumjs/tx'
import { bigIntToUnpaddedBytes } from '@ethereumjs/util'
import { fromHex } from './bytes.ts'
import { toAddress } from './libraryValues.ts'
import type { Transaction } from './types.ts'

export type TransactionOfType = Omit<Transaction, 'gas' | 'gasPrice' | 'maxFeePerGas'> & {
  type: number
  gasLimit: bigint
  /** Its gas price, or the most that it offers in the fee market. */
  feeCap: bigint
}

/** The transaction as EthereumJS takes it, with its sender taken on trust. */
export function impersonate(transaction: TransactionOfType, nonce: bigint, common: Common): TypedTransaction {
  const { type, from, to, value, data, gasLimit, feeCap, maxPriorityFeePerGas } = transaction
  const fields = {
    type,
    nonce,
    gasLimit,
    to,
    value,
    data,
    ...(type < 2 ? { gasPrice: feeCap } : { maxFeePerGas: feeCap, maxPriorityFeePerGas }),
    maxFeePerBlobGas: transaction.maxFeePerBlobGas,
    blobVersionedHashes: transaction.blobVersionedHashes,
    accessList: transaction.accessList?.map(({ address, storageKeys }) => [fromHex(address), storageKeys.map(fromHex)]),
    authorizationList: transaction.authorizationList?.map(({ chainId, address, nonce, yParity, r, s }) => [
      bigIntToUnpaddedBytes(chainId),
      fromHex(address),
      ...[nonce, BigInt(yParity), r, s].map(bigIntToUnpaddedBytes),
    ]),
  }
  const tx = createTx(fields as TypedTxData, { common, freeze: false })
  const sender = toAddress(from)
  // The library finds a sender only in a signature, so it would price a transfer to self as one to another account.
  const overcharge = getEip2780RecipientRegularGas(tx) - getEip2780RecipientRegularGas(tx, sender)
  const intrinsicGas = tx.getIntrinsicGas() - overcharge
  return Object.assign(tx, { getSenderAddress: () => sender, getIntrinsicGas: () => intrinsicGas })
}
