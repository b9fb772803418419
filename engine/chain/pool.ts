import type { Hex } from '../../schemas/primitives.ts'
import { feeCapOf } from '../evm/admission.ts'
import { effectiveGasPrice } from './fees.ts'
import { rejected } from './rpcError.ts'
import type { Sent } from './types.ts'

const MAX_WAITING = 100_000

/** Transactions that wait for a block or for an earlier nonce. */
export class Pool {
  /** In order of arrival. */
  readonly #byHash = new Map<Hex, Sent>()
  readonly #bySender = new Map<Hex, Map<bigint, Sent>>()
  /** Each sender's last search for a free nonce. The next goes on from it, or a long queue would be walked at every send. */
  readonly #searched = new Map<Hex, { nonce: bigint; free: bigint }>()

  get size(): number {
    return this.#byHash.size
  }

  all(): Sent[] {
    return [...this.#byHash.values()]
  }

  senders(): Iterable<Hex> {
    return this.#bySender.keys()
  }

  /** Best paying first, and otherwise in order of arrival. */
  byPriority(baseFee: bigint): Sent[] {
    return this.all()
      .map((sent) => ({ sent, price: effectiveGasPrice(sent.transaction, baseFee) }))
      .sort((a, b) => (a.price === b.price ? 0 : a.price > b.price ? -1 : 1))
      .map(({ sent }) => sent)
  }

  get(hash: Hex): Sent | undefined {
    return this.#byHash.get(hash)
  }

  at(from: Hex, nonce: bigint): Sent | undefined {
    return this.#bySender.get(from)?.get(nonce)
  }

  /** The first nonce from `nonce` on that no waiting transaction has. */
  firstFreeNonce(from: Hex, nonce: bigint): bigint {
    const waiting = this.#bySender.get(from)
    if (!waiting) return nonce
    const last = this.#searched.get(from)
    let free = last?.nonce === nonce ? last.free : nonce
    while (waiting.has(free)) free++
    this.#searched.set(from, { nonce, free })
    return free
  }

  add(sent: Sent): void {
    const { from, nonce } = sent.transaction
    const rival = this.at(from, nonce)
    if (rival) {
      if (feeCapOf(sent.transaction) <= feeCapOf(rival.transaction))
        throw rejected('replacement transaction underpriced')
      this.remove(rival)
    }
    if (this.size >= MAX_WAITING) throw rejected(`txpool is full: ${MAX_WAITING} transactions are waiting`)
    this.#byHash.set(sent.hash, sent)
    this.#bySender.set(from, (this.#bySender.get(from) ?? new Map<bigint, Sent>()).set(nonce, sent))
  }

  remove({ hash, transaction: { from, nonce } }: Sent): void {
    if (!this.#byHash.delete(hash)) return
    this.#searched.delete(from)
    const waiting = this.#bySender.get(from)
    waiting?.delete(nonce)
    if (waiting?.size === 0) this.#bySender.delete(from)
  }

  replaceAll(transactions: readonly Sent[]): void {
    this.#byHash.clear()
    this.#bySender.clear()
    this.#searched.clear()
    for (const sent of transactions) this.add(sent)
  }
}
