import type { Hex } from '../../schemas/primitives.ts'
import { admitFees, admitGas, admitType, cappedGas, feeCapOf } from '../evm/admission.ts'
import { toHex } from '../evm/bytes.ts'
import { InvalidTransactionError } from '../evm/errors.ts'
import { NO_CODE } from '../evm/state.ts'
import type { Chain } from './chain.ts'
import { min, SUGGESTED_TIP } from './fees.ts'
import { drainPool, mineAlone } from './mining.ts'
import { rejected } from './rpcError.ts'
import { syntheticHash } from './syntheticHash.ts'
import type { TransactionRequest } from './transactionRequest.ts'
import type { Sent } from './types.ts'

export async function pendingNonce({ machine, pool }: Chain, address: Hex): Promise<bigint> {
  return pool.firstFreeNonce(address, (await machine.state.account(address))?.nonce ?? 0n)
}

/** Fills in what an unsigned transaction left out. */
export async function complete(chain: Chain, request: TransactionRequest): Promise<Sent> {
  const { baseFee, gasLimit } = chain.next
  const { from, to, data, value, accessList, authorizationList, blobVersionedHashes } = request
  const type =
    request.type === 2 && !chain.rules.common.isActivatedEIP(1559) && !request.maxFeePerGas ? 0 : request.type
  const nonce = request.nonce ?? (await pendingNonce(chain, from))
  const tip = request.maxPriorityFeePerGas ?? min(SUGGESTED_TIP, request.maxFeePerGas ?? SUGGESTED_TIP)
  const transaction: Sent['transaction'] = {
    from,
    to,
    data,
    value,
    gas: request.gas ?? cappedGas(gasLimit, chain.rules.common),
    nonce,
    gasPrice: type < 2 ? (request.gasPrice ?? baseFee + tip) : undefined,
    // One that has to wait may meet a higher base fee.
    maxFeePerGas: type < 2 ? undefined : (request.maxFeePerGas ?? (chain.automine ? 1n : 2n) * baseFee + tip),
    maxPriorityFeePerGas: type < 2 ? undefined : tip,
    accessList: accessList ?? (type === 1 ? [] : undefined),
    authorizationList,
    maxFeePerBlobGas: type === 3 ? (request.maxFeePerBlobGas ?? 1n) : undefined,
    blobVersionedHashes,
  }
  const lists = accessList || authorizationList || blobVersionedHashes
  const rest = lists ? JSON.stringify([accessList, authorizationList, blobVersionedHashes], digits) : ''
  // The head's hash keeps it unique even after a nonce was set back by hand.
  const hash = syntheticHash(
    `${chain.blocks.head.hash} ${from} ${nonce} ${to} ${value} ${request.gas} ${feeCapOf(transaction)} ${tip} ${toHex(data)} ${rest}`,
  )
  return { hash, type, transaction, signature: undefined, hasOpenGas: request.gas === undefined }
}

const digits = (_key: string, value: unknown): unknown => (typeof value === 'bigint' ? `${value}` : value)

/** Mines the transaction at once if it can, and otherwise lets it wait in the pool. */
export async function submit(chain: Chain, sent: Sent): Promise<void> {
  const { from, nonce } = sent.transaction
  const sender = (await chain.machine.state.account(from)) ?? { nonce: 0n, balance: 0n }
  if (nonce < sender.nonce) {
    throw new InvalidTransactionError('NONCE_TOO_LOW', `got ${nonce}, next is ${sender.nonce}`)
  }
  if (chain.pool.get(sent.hash) || chain.blocks.transaction(sent.hash)) throw rejected('already known')
  if (chain.automine && nonce === sender.nonce && !chain.pool.at(from, nonce)) await mineAlone(chain, sent)
  else {
    checkBeforeWaiting(chain, sent, sender.balance)
    chain.pool.add(sent)
  }
  chain.filters.onSent(sent.hash)
  if (!chain.automine || chain.pool.size === 0) return
  await drainPool(chain).catch((error) => {
    // An error tells the caller that nothing was sent, so it must not come from a transaction that was merely freed.
    if (chain.blocks.transaction(sent.hash)) return
    chain.pool.remove(sent)
    throw error
  })
}

/** The sender hears now of what it can be told now. A transaction that proves invalid later is dropped. */
function checkBeforeWaiting({ rules, next }: Chain, { transaction, hasOpenGas }: Sent, balance: bigint): void {
  const limit = cappedGas(next.gasLimit, rules.common)
  if (transaction.gas > limit)
    throw new InvalidTransactionError('GAS_LIMIT_TOO_HIGH', `gas ${transaction.gas}, limit ${limit}`)
  admitType(transaction, rules.common)
  const { intrinsic } = admitGas(transaction, rules.common)
  const sender = { nonce: transaction.nonce, balance, code: NO_CODE, hasStorage: false }
  admitFees(hasOpenGas ? { ...transaction, gas: intrinsic } : transaction, sender, next.baseFee)
}
