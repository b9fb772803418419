import { LRUCache } from 'lru-cache'
import type { Hex } from '../../schemas/primitives.ts'
import { min } from './fees.ts'
import type { LogQuery } from './logs.ts'
import { RpcCode, RpcError } from './rpcError.ts'

const MAX_FILTERS = 1024

export type Filter =
  | { kind: 'logs'; query: LogQuery; lastSeen: bigint }
  | { kind: 'blocks'; lastSeen: bigint }
  | { kind: 'pending'; hashes: Hex[] }

/** Filters that clients poll. Past the bound, the one polled longest ago is dropped. */
export class Filters {
  // Bounded by size, because `max` would allocate every place up front, for each chain.
  readonly #byId = new LRUCache<bigint, Filter>({ maxSize: MAX_FILTERS, sizeCalculation: () => 1 })
  #nextId = 1n

  add(filter: Filter): bigint {
    this.#byId.set(this.#nextId, filter)
    return this.#nextId++
  }

  get(id: bigint): Filter {
    const filter = this.#byId.get(id)
    if (filter) return filter
    throw new RpcError(RpcCode.failed, 'filter not found')
  }

  remove(id: bigint): boolean {
    return this.#byId.delete(id)
  }

  onSent(hash: Hex): void {
    if (this.#byId.size === 0) return
    for (const filter of this.#byId.values()) if (filter.kind === 'pending') filter.hashes.push(hash)
  }

  /** The blocks that replace reverted ones are news again. */
  rewindTo(head: bigint): void {
    if (this.#byId.size === 0) return
    for (const filter of this.#byId.values())
      if (filter.kind !== 'pending') filter.lastSeen = min(filter.lastSeen, head)
  }
}
