import type { Hex } from '../../../schemas/primitives.ts'
import type { AccountState, Awaitable, StateSource } from '../types.ts'

export type Reads = {
  accounts: Map<Hex, AccountState | undefined>
  code: Map<Hex, Uint8Array>
  slots: Map<Hex, Map<bigint, bigint>>
  blockHashes: Map<bigint, Hex>
}

/** A view of `source` that notes every answer it gives. */
export function recordReads(source: StateSource): { source: StateSource; reads: Reads } {
  const reads: Reads = { accounts: new Map(), code: new Map(), slots: new Map(), blockHashes: new Map() }
  const slotsOf = (address: Hex): Map<bigint, bigint> => {
    const slots = reads.slots.get(address) ?? new Map<bigint, bigint>()
    reads.slots.set(address, slots)
    return slots
  }
  return {
    reads,
    source: {
      account: (address) => note(reads.accounts, address, source.account(address)),
      code: (address, codeHash) => note(reads.code, codeHash, source.code(address, codeHash)),
      slot: (address, key) => note(slotsOf(address), key, source.slot(address, key)),
      blockHash: (number) => note(reads.blockHashes, number, source.blockHash(number)),
    },
  }
}

function note<Key, Value>(notes: Map<Key, Value>, key: Key, value: Awaitable<Value>): Awaitable<Value> {
  if (value instanceof Promise) return value.then((answer) => note(notes, key, answer))
  notes.set(key, value)
  return value
}
