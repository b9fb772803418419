import { LRUCache } from 'lru-cache'
import type { Provider } from '../../provider.ts'
import type { Hint } from './hints.ts'
import type { Reads } from './recordReads.ts'
import { toQuantity } from './wire.ts'

const MOST_PURPOSES = 64

// One for each provider, so that what a node is asked never depends on what else the process has done.
const byProvider = new WeakMap<Provider, LRUCache<string, Hint>>()

/** Where earlier runs looked, by their purpose. What they found is not kept, so nothing here can be out of date. */
export function pastReadsOf(provider: Provider): LRUCache<string, Hint> {
  const past = byProvider.get(provider) ?? new LRUCache({ max: MOST_PURPOSES })
  byProvider.set(provider, past)
  return past
}

export const hintOf = ({ accounts, slots }: Reads): Hint =>
  Array.from(accounts.keys(), (address) => [address, Array.from(slots.get(address)?.keys() ?? [], toQuantity)])
