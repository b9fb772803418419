import type { Hex } from '../../../schemas/primitives.ts'
import { toQuantity } from '../../evm/fork/wire.ts'
import type { Chain } from '../chain.ts'
import { formatReceipt, formatTransaction } from '../format.ts'
import { bytes, bytes32, invalid, object, optional, uint64 } from '../params.ts'
import { complete, pendingNonce, submit } from '../send.ts'
import { parseTransactionRequest } from '../transactionRequest.ts'
import type { Sent } from '../types.ts'
import type { Method, Methods } from './method.ts'

const DEFAULT_RECEIPT_TIMEOUT_MS = 30_000

/** The answer of a method that must wait for a block, which it can only do once other requests may run. */
export class AwaitedReceipt {
  readonly hash: Hex
  readonly timeoutMs: number

  constructor(hash: Hex, timeoutMs: number) {
    this.hash = hash
    this.timeoutMs = timeoutMs
  }
}

function unsigned(chain: Chain, fields: unknown): Promise<Sent> {
  if (!object(fields, 'transaction').from) throw invalid('from', 'a transaction needs a sender')
  return complete(chain, parseTransactionRequest(fields, chain.rules.chainId))
}

// Loaded on first use, because it brings the native curve library with it.
let rawTransactions: typeof import('../rawTransaction.ts') | undefined

async function signed(chain: Chain, raw: unknown): Promise<Sent> {
  rawTransactions ??= await import('../rawTransaction.ts')
  return rawTransactions.parseRawTransaction(bytes(raw, 'raw transaction'), chain.rules.chainId)
}

const sendForHash =
  (read: typeof signed): Method =>
  async (chain, [transaction]) => {
    const sent = await read(chain, transaction)
    await submit(chain, sent)
    return sent.hash
  }

export const parseTimeout = (timeout: unknown): number =>
  Number(optional(uint64, timeout, 'timeout') ?? 0n) || DEFAULT_RECEIPT_TIMEOUT_MS

function receiptWithin(chain: Chain, hash: Hex, timeoutMs: number): unknown {
  const mined = chain.blocks.transaction(hash)
  return mined ? formatReceipt(mined) : new AwaitedReceipt(hash, timeoutMs)
}

const sendForReceipt =
  (read: typeof signed): Method =>
  async (chain, [transaction, timeout]) => {
    const timeoutMs = parseTimeout(timeout)
    const sent = await read(chain, transaction)
    await submit(chain, sent)
    return receiptWithin(chain, sent.hash, timeoutMs)
  }

/** The pool by sender and nonce: `pending` can run in order, and `queued` waits behind a gap. */
async function poolContent<T>(chain: Chain, describe: (sent: Sent) => T) {
  const content: Record<'pending' | 'queued', Record<Hex, Record<string, T>>> = { pending: {}, queued: {} }
  const gaps = new Map<Hex, bigint>()
  for (const sent of chain.pool.all()) {
    const { from, nonce } = sent.transaction
    const gap = gaps.get(from) ?? (await pendingNonce(chain, from))
    gaps.set(from, gap)
    const senders = nonce < gap ? content.pending : content.queued
    senders[from] ??= {}
    senders[from][`${nonce}`] = describe(sent)
  }
  return content
}

export const transactionMethods: Methods = {
  eth_sendTransaction: sendForHash(unsigned),
  eth_sendUnsignedTransaction: sendForHash(unsigned),
  eth_sendRawTransaction: sendForHash(signed),
  eth_sendTransactionSync: sendForReceipt(unsigned),
  eth_sendRawTransactionSync: sendForReceipt(signed),
  tallystick_waitForReceipt: (chain, [hash, timeout]) =>
    receiptWithin(chain, bytes32(hash, 'hash'), parseTimeout(timeout)),

  eth_getTransactionReceipt(chain, params) {
    const hash = bytes32(params[0], 'hash')
    const mined = chain.blocks.transaction(hash)
    if (mined) return formatReceipt(mined)
    return chain.pool.get(hash) ? null : chain.fork?.find('eth_getTransactionReceipt', params)
  },
  eth_getTransactionByHash(chain, params) {
    const hash = bytes32(params[0], 'hash')
    const mined = chain.blocks.transaction(hash)
    const sent = mined?.sent ?? chain.pool.get(hash)
    return sent ? formatTransaction(chain.rules, sent, mined) : chain.fork?.find('eth_getTransactionByHash', params)
  },

  txpool_content: (chain) => poolContent(chain, (sent) => formatTransaction(chain.rules, sent)),
  txpool_inspect: (chain) =>
    poolContent(chain, ({ transaction: { to, value, gas, gasPrice, maxFeePerGas } }) => {
      return `${to ?? 'contract creation'}: ${value} wei + ${gas} gas × ${gasPrice ?? maxFeePerGas} wei`
    }),
  async txpool_status(chain) {
    const { pending } = await poolContent(chain, () => true)
    const count = Object.values(pending).flatMap(Object.keys).length
    return { pending: toQuantity(count), queued: toQuantity(chain.pool.size - count) }
  },
  anvil_dropTransaction(chain, [hash]) {
    const sent = chain.pool.get(bytes32(hash, 'hash'))
    if (sent) chain.pool.remove(sent)
    return sent?.hash
  },
  anvil_dropAllTransactions: (chain) => chain.pool.replaceAll([]),
}
