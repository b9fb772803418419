import { toQuantity } from '../../evm/fork/wire.ts'
import { findBlock } from '../atBlock.ts'
import type { Chain } from '../chain.ts'
import { formatBlock, formatReceipt, formatTransaction } from '../format.ts'
import { mineFromPool } from '../mining.ts'
import { type BlockTag, blockTag, boolean, bytes32, optional, type Parser, uint64 } from '../params.ts'
import type { Block } from '../types.ts'
import type { Method, Methods } from './method.ts'

const byHash: Parser<BlockTag> = (value, field) => ({ hash: bytes32(value, field) })

type Describe = (chain: Chain, block: Block, parameter: unknown) => unknown

/** A method about one block. Of the forked block and those before it, only the forked node has the contents. */
function aboutBlock(name: string, parseTag: Parser<BlockTag>, describe: Describe): Methods {
  const method: Method = async (chain, [which, ...rest]) => {
    const { fork } = chain
    const tag = parseTag(which, 'block')
    if (tag === 'pending') return chain.tentatively(async () => describe(chain, await mineFromPool(chain), rest[0]))
    const block = findBlock(chain, tag)
    if (block && block !== fork?.base) return describe(chain, block, rest[0])
    if (block) return fork?.ask(name, [typeof tag === 'object' ? which : toQuantity(block.context.number), ...rest])
    const isBeforeFork = typeof tag === 'object' && (await fork?.find('eth_getBlockByHash', [tag.hash, false]))
    return isBeforeFork ? fork?.ask(name, [which, ...rest]) : null
  }
  return { [name]: method }
}

const whole: Describe = (chain, block, withTransactions) =>
  formatBlock(chain.rules, block, optional(boolean, withTransactions, 'includeTransactions') ?? false)

const count: Describe = (_, block) => toQuantity(block.transactions.length)

const transactionAt: Describe = (chain, block, index) => {
  const mined = block.transactions[Number(uint64(index, 'index'))]
  return mined && formatTransaction(chain.rules, mined.sent, mined)
}

export const blockMethods: Methods = {
  eth_blockNumber: (chain) => toQuantity(chain.blocks.head.context.number),
  ...aboutBlock('eth_getBlockByNumber', blockTag, whole),
  ...aboutBlock('eth_getBlockByHash', byHash, whole),
  ...aboutBlock('eth_getBlockReceipts', blockTag, (_, block) => block.transactions.map(formatReceipt)),
  ...aboutBlock('eth_getBlockTransactionCountByNumber', blockTag, count),
  ...aboutBlock('eth_getBlockTransactionCountByHash', byHash, count),
  ...aboutBlock('eth_getTransactionByBlockNumberAndIndex', blockTag, transactionAt),
  ...aboutBlock('eth_getTransactionByBlockHashAndIndex', byHash, transactionAt),
}
