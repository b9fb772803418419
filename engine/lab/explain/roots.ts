import { RLP } from '@ethereumjs/rlp'
import { concatBytes } from '@ethereumjs/util'
import type { Roots } from '../../../schemas/lab.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import { toHex } from '../../evm/bytes.ts'
import type { Executed } from '../executeBlock.ts'

/** The root under which a block commits to a list, such as its receipts or withdrawals. */
export async function listRoot(items: Uint8Array[]): Promise<Hex> {
  const trie = new (await import('@ethereumjs/mpt')).MerklePatriciaTrie()
  for (const [index, item] of items.entries()) await trie.put(RLP.encode(index), item)
  return toHex(trie.root())
}

export async function rootsOf({ vm, stage, executed }: Executed): Promise<Roots> {
  let gasSoFar = 0n
  const receipts = executed.map(({ tx, result: { execResult, totalGasSpent, bloom, receipt } }) => {
    gasSoFar += totalGasSpent
    const encoded = RLP.encode([execResult.exceptionError ? 0 : 1, gasSoFar, bloom.bitvector, receipt.logs])
    return tx.type === 0 ? encoded : concatBytes(Uint8Array.of(tx.type), encoded)
  })
  return {
    stateRoot: toHex(await vm.stateManager.getStateRoot()),
    stateScope: stage.isReal ? 'touched' : 'world',
    receiptsRoot: await listRoot(receipts),
  }
}
