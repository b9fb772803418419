import type { Hex } from '../../../schemas/primitives.ts'
import type { Witness } from '../../../schemas/witness.ts'
import type { Provider } from '../../provider.ts'
import type { Hardfork, Machine } from '../types.ts'
import { fetchHinted } from './hints.ts'
import { hintOf, pastReadsOf } from './pastReads.ts'
import { type Reads, recordReads } from './recordReads.ts'
import { RemoteState } from './remoteState.ts'
import { speculate } from './speculate.ts'
import { toQuantity } from './wire.ts'

export type ForkOptions = {
  provider: Provider
  blockNumber: bigint
  chainId: number
  hardfork: Hardfork
  /** Runs with the same purpose are expected to read much the same. It changes only how soon they do. */
  purpose?: string
}

export type ForkRun<T> = {
  result: T
  witness: Witness
  /** The code that the run read, by hash. */
  code: Record<Hex, Hex>
}

/**
 * Runs on a node's state at one block, and returns what it takes to run again with no node.
 *
 * `run` must be deterministic and free of side effects. When the node is distant it is called several times, and all
 * calls but the last see made-up state and outcomes. Code is cached for each provider, so reuse the provider.
 */
export async function runOnFork<T>(
  { provider, blockNumber, chainId, hardfork, purpose }: ForkOptions,
  run: (machine: Machine) => Promise<T>,
): Promise<ForkRun<T>> {
  const remote = new RemoteState(provider, blockNumber)
  const pastReads = pastReadsOf(provider)
  if (purpose) await Promise.allSettled(fetchHinted(remote, pastReads.get(purpose) ?? []))
  let passes = 0
  const { result, reads } = await speculate({
    remote,
    source: remote,
    chainId,
    hardfork,
    startPass(guesses) {
      passes++
      const { source, reads } = recordReads(guesses)
      return { source, run: async (machine) => ({ result: await run(machine), reads }) }
    },
  })
  // One pass is all that a node in this process takes, and there nothing is gained by asking ahead.
  if (purpose && passes > 1) pastReads.set(purpose, hintOf(reads))
  return { result, witness: toWitness(reads), code: toRecord(reads.code, String, (_, hash) => remote.codeAsHex(hash)) }
}

function toWitness({ accounts, slots, blockHashes }: Reads): Witness {
  return {
    accounts: toRecord(accounts, String, (account) =>
      account ? { nonce: `${account.nonce}`, balance: `${account.balance}`, codeHash: account.codeHash } : null,
    ),
    slots: toRecord(slots, String, (values) => toRecord(values, toQuantity, toQuantity)),
    blockHashes: toRecord(blockHashes, String, (hash) => hash),
  }
}

/** Sorted, so that the order of the reads leaves no trace. */
function toRecord<Key, Value, Written>(
  map: Map<Key, Value>,
  writeKey: (key: Key) => string,
  writeValue: (value: Value, key: Key) => Written,
): Record<string, Written> {
  const entries = Array.from(map, ([key, value]) => [writeKey(key), writeValue(value, key)] as const)
  return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)))
}
