import type { Awaitable, BlockContext, StateSource } from '../evm/types.ts'
import type { Chain } from './chain.ts'
import { mineFromPool } from './mining.ts'
import type { BlockTag } from './params.ts'
import { RpcCode, RpcError } from './rpcError.ts'
import type { Block } from './types.ts'

/** Thrown to have the whole request passed on to the forked node. */
export const PREDATES_FORK = new Error('The request is about a block before the fork.')

/** The block, or nothing if the chain has none such. `pending` counts as the latest. */
export function findBlock({ blocks }: Chain, tag: BlockTag): Block | undefined {
  if (typeof tag === 'string') return blocks.head
  if (typeof tag === 'object') return blocks.byHash(tag.hash)
  if (tag < blocks.base.context.number) throw PREDATES_FORK
  return blocks.byNumber(tag)
}

export function requireBlock(chain: Chain, tag: BlockTag): Block {
  const block = findBlock(chain, tag)
  if (block) return block
  const wanted = typeof tag === 'object' ? tag.hash : tag
  const latest = chain.blocks.head.context.number
  throw new RpcError(RpcCode.notFound, `header not found: there is no block ${wanted}, and the latest is ${latest}`)
}

/** A hash that is not ours may be that of a block before the fork. */
export async function heightOf(chain: Chain, tag: BlockTag): Promise<bigint> {
  if (typeof tag === 'bigint') return tag
  const isElsewhere = typeof tag === 'object' && !chain.blocks.byHash(tag.hash)
  const beforeFork = isElsewhere && (await chain.fork?.find('eth_getBlockByHash', [tag.hash, false]))
  return beforeFork ? BigInt(Object(beforeFork).number) : requireBlock(chain, tag).context.number
}

/** Lends out the state at a block. The pending one is mined for the occasion and then taken back. */
export function atBlock<T>(
  chain: Chain,
  tag: BlockTag,
  use: (state: StateSource, context: BlockContext) => Awaitable<T>,
): Awaitable<T> {
  if (typeof tag === 'object' && !chain.blocks.byHash(tag.hash)) {
    return heightOf(chain, tag).then(() => Promise.reject(PREDATES_FORK))
  }
  if (tag !== 'pending') {
    const block = requireBlock(chain, tag)
    return use(chain.stateOf(block), block.context)
  }
  if (chain.pool.size === 0) return use(chain.machine.state, chain.nextContext())
  return chain.tentatively(async () => use(chain.machine.state, (await mineFromPool(chain)).context))
}
