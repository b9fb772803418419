import { parseSignature, serializeTransaction, type TransactionSerializableEIP1559 } from 'viem'
import { type Asking, ask } from '../../planner/ask.ts'
import { refusal } from '../../planner/refusals.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { UnsignedTransaction } from '../../schemas/questions.ts'
import { hashOf, recoverSigner } from '../localAccount.ts'

// The signer gives only a signature, and it is checked here: live against a faulty signer, in replay against a forgery.

export const viemTransaction = (transaction: UnsignedTransaction): TransactionSerializableEIP1559 => ({
  ...transaction,
  type: 'eip1559',
  value: BigInt(transaction.value ?? 0),
  gas: BigInt(transaction.gas),
  maxFeePerGas: BigInt(transaction.maxFeePerGas),
  maxPriorityFeePerGas: BigInt(transaction.maxPriorityFeePerGas),
})

export function* signTransaction(wallet: Address, transaction: UnsignedTransaction): Asking<{ raw: Hex; txHash: Hex }> {
  const signature = yield* ask('signTransaction', { wallet, transaction })
  const fields = viemTransaction(transaction)
  checkSigner(hashOf(serializeTransaction(fields)), signature, wallet)
  const raw = serializeTransaction(fields, parseSignature(signature))
  return { raw, txHash: hashOf(raw) }
}

export function checkSigner(hash: Hex, signature: Hex, wallet: Address): void {
  if (recoverSigner(hash, signature) !== wallet) throw refusal('SIGNER_FAILED')
}
