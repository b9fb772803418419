import type { Hex } from '../../schemas/primitives.ts'
import type { Block, Mined } from './types.ts'

/** The blocks from genesis, or from the forked block, with their transactions. */
export class Blocks {
  readonly base: Block
  head: Block
  readonly #inOrder: Block[]
  readonly #byHash = new Map<Hex, Block>()
  readonly #transactions = new Map<Hex, Mined>()

  constructor(base: Block) {
    this.base = base
    this.head = base
    this.#inOrder = [base]
    this.#byHash.set(base.hash, base)
  }

  byNumber(number: bigint): Block | undefined {
    return this.#inOrder[Number(number - this.base.context.number)]
  }

  byHash(hash: Hex): Block | undefined {
    return this.#byHash.get(hash)
  }

  /** Those of the blocks from `first` to `last` that are here. */
  range(first: bigint, last: bigint): Block[] {
    const index = (number: bigint) => Math.max(0, Number(number - this.base.context.number))
    return this.#inOrder.slice(index(first), index(last + 1n))
  }

  transaction(hash: Hex): Mined | undefined {
    return this.#transactions.get(hash)
  }

  append(block: Block): void {
    this.head = block
    this.#inOrder.push(block)
    this.#byHash.set(block.hash, block)
    for (const mined of block.transactions) this.#transactions.set(mined.sent.hash, mined)
  }

  rewindTo(head: Block): void {
    for (const block of this.#inOrder.splice(Number(head.context.number - this.base.context.number) + 1)) {
      this.#byHash.delete(block.hash)
      for (const { sent } of block.transactions) this.#transactions.delete(sent.hash)
    }
    this.head = head
    head.endMark = undefined
  }
}
