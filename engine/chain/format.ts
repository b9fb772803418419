import { bigIntToUnpaddedBytes, generateAddress, KECCAK256_RLP_ARRAY_S, KECCAK256_RLP_S } from '@ethereumjs/util'
import type { Hex } from '../../schemas/primitives.ts'
import { blobGas, feeCapOf } from '../evm/admission.ts'
import { fromHex, toHex, wordToHex } from '../evm/bytes.ts'
import { toQuantity } from '../evm/fork/wire.ts'
import type { Log } from '../evm/types.ts'
import { NO_HASH } from './chain.ts'
import { effectiveGasPrice } from './fees.ts'
import { bloomOf } from './logs.ts'
import type { Block, Mined, Rules, Sent } from './types.ts'

// Every reply is made afresh, so a caller that changes one cannot change the chain.

type Reply = Record<string, unknown>

export function formatLog({ block, sent, index, firstLogIndex }: Mined, log: Log, position: number): Reply {
  return {
    address: log.address,
    topics: log.topics.slice(),
    data: log.data,
    blockHash: block.hash,
    blockNumber: toQuantity(block.context.number),
    blockTimestamp: toQuantity(block.context.timestamp),
    transactionHash: sent.hash,
    transactionIndex: toQuantity(index),
    logIndex: toQuantity(firstLogIndex + position),
    removed: false,
  }
}

export function formatReceipt(mined: Mined): Reply {
  const { block, sent, logs } = mined
  const { transaction } = sent
  const receipt: Reply = {
    type: toQuantity(sent.type),
    status: mined.succeeded ? '0x1' : '0x0',
    transactionHash: sent.hash,
    transactionIndex: toQuantity(mined.index),
    blockHash: block.hash,
    blockNumber: toQuantity(block.context.number),
    from: transaction.from,
    to: transaction.to ?? null,
    contractAddress: transaction.to ? null : createdBy(sent),
    gasUsed: toQuantity(mined.gasUsed),
    cumulativeGasUsed: toQuantity(mined.cumulativeGasUsed),
    effectiveGasPrice: toQuantity(effectiveGasPrice(transaction, block.context.baseFee)),
    logs: logs.map((log, position) => formatLog(mined, log, position)),
    logsBloom: bloomOf(logs),
  }
  return sent.type === 3 ? { ...receipt, blobGasUsed: toQuantity(blobGas(transaction)), blobGasPrice: '0x1' } : receipt
}

/** Nodes name the address even when the creation failed. */
const createdBy = ({ transaction: { from, nonce } }: Sent): Hex =>
  toHex(generateAddress(fromHex(from), bigIntToUnpaddedBytes(nonce)))

/** Pass `mined` unless the transaction is still in the pool. */
export function formatTransaction({ chainId }: Rules, sent: Sent, mined?: Mined): Reply {
  const { type, transaction, signature: { v, r, s } = { v: 0n, r: 0n, s: 0n } } = sent
  const block = mined?.block
  return {
    type: toQuantity(type),
    hash: sent.hash,
    ...(!(type === 0 && (v === 27n || v === 28n)) && { chainId: toQuantity(chainId) }),
    blockHash: block?.hash ?? null,
    blockNumber: block ? toQuantity(block.context.number) : null,
    transactionIndex: mined ? toQuantity(mined.index) : null,
    from: transaction.from,
    to: transaction.to ?? null,
    input: toHex(transaction.data),
    ...quantities({
      nonce: transaction.nonce,
      value: transaction.value,
      gas: mined?.gas ?? transaction.gas,
      gasPrice: block ? effectiveGasPrice(transaction, block.context.baseFee) : feeCapOf(transaction),
      maxFeePerGas: transaction.maxFeePerGas,
      maxPriorityFeePerGas: transaction.maxPriorityFeePerGas,
      maxFeePerBlobGas: transaction.maxFeePerBlobGas,
      yParity: type === 0 ? undefined : v,
      v,
      r,
      s,
    }),
    ...(type > 0 && { accessList: structuredClone(transaction.accessList ?? []) }),
    ...(type === 3 && { blobVersionedHashes: transaction.blobVersionedHashes?.slice() }),
    ...(type === 4 && {
      authorizationList: transaction.authorizationList?.map(({ address, ...rest }) => ({
        address,
        ...quantities(rest),
      })),
    }),
  }
}

export function formatBlock(rules: Rules, block: Block, withTransactions: boolean): Reply {
  const { context, transactions } = block
  const [london, paris, shanghai, cancun] = ['london', 'paris', 'shanghai', 'cancun'].map((fork) =>
    rules.common.gteHardfork(fork),
  )
  const listRoot = transactions.length === 0 ? KECCAK256_RLP_S : NO_HASH
  return {
    hash: block.hash,
    parentHash: block.parentHash,
    miner: context.coinbase,
    ...quantities({
      number: context.number,
      l1BlockNumber: context.l1Number,
      timestamp: context.timestamp,
      gasLimit: context.gasLimit,
      gasUsed: block.gasUsed,
      baseFeePerGas: london ? context.baseFee : undefined,
      difficulty: paris && context.l1Number === undefined ? 0n : context.prevRandao,
      totalDifficulty: 0n,
      size: 0n,
    }),
    mixHash: wordToHex(context.prevRandao),
    nonce: '0x0000000000000000',
    extraData: '0x',
    logsBloom: bloomOf(transactions.flatMap(({ logs }) => logs)),
    stateRoot: NO_HASH,
    transactionsRoot: listRoot,
    receiptsRoot: listRoot,
    sha3Uncles: KECCAK256_RLP_ARRAY_S,
    uncles: [],
    transactions: transactions.map((mined) =>
      withTransactions ? formatTransaction(rules, mined.sent, mined) : mined.sent.hash,
    ),
    ...(shanghai && { withdrawals: [], withdrawalsRoot: KECCAK256_RLP_S }),
    ...(cancun && {
      blobGasUsed: toQuantity(transactions.reduce((sum, { sent }) => sum + blobGas(sent.transaction), 0n)),
      excessBlobGas: '0x0',
      parentBeaconBlockRoot: NO_HASH,
    }),
  }
}

function quantities(numbers: Record<string, bigint | number | undefined>): Reply {
  const reply: Reply = {}
  for (const [name, number] of Object.entries(numbers)) if (number !== undefined) reply[name] = toQuantity(number)
  return reply
}
