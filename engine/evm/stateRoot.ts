import { RLP } from '@ethereumjs/rlp'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex, wordToHex } from './bytes.ts'
import { keccak256 } from './keccak.ts'
import type { AccountState } from './types.ts'

export type FullAccount = AccountState & { address: Hex; slots: Iterable<readonly [key: bigint, value: bigint]> }

async function trieRoot(entries: [key: Hex, value: Uint8Array][]): Promise<Uint8Array> {
  const { MerklePatriciaTrie } = await import('@ethereumjs/mpt')
  const trie = new MerklePatriciaTrie({ useKeyHashing: true, useKeyHashingFunction: keccak256 })
  for (const [key, value] of entries) await trie.put(fromHex(key), value)
  return trie.root()
}

/** The root of a world that holds exactly these accounts. The trie is built for the answer and then dropped. */
export async function stateRoot(accounts: Iterable<FullAccount>): Promise<Uint8Array> {
  const entries: [Hex, Uint8Array][] = []
  for (const { address, nonce, balance, codeHash, slots } of accounts) {
    const filled = [...slots].filter(([, value]) => value !== 0n)
    const storageRoot = await trieRoot(filled.map(([key, value]) => [wordToHex(key), RLP.encode(value)]))
    entries.push([address, RLP.encode([nonce, balance, storageRoot, fromHex(codeHash)])])
  }
  return trieRoot(entries)
}
