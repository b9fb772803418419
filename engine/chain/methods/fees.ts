import { toQuantity } from '../../evm/fork/wire.ts'
import { requireBlock } from '../atBlock.ts'
import type { Chain } from '../chain.ts'
import { effectiveGasPrice, max, min, SUGGESTED_TIP } from '../fees.ts'
import { blockTag, invalid, listOf, optional, uint64 } from '../params.ts'
import type { Block } from '../types.ts'
import type { Methods } from './method.ts'

const MAX_HISTORY_BLOCKS = 1024n
const MAX_PERCENTILES = 100

const percentiles = listOf((value, field) => {
  if (typeof value === 'number' && value >= 0 && value <= 100) return value
  throw invalid(field, 'expected a number from 0 to 100')
})

/** The tip at a percentile of the block's gas, with the cheapest gas first. */
function tipAt({ context: { baseFee }, transactions, gasUsed }: Block, percentile: number): bigint {
  const tips = transactions
    .map(({ sent, gasUsed }) => ({ tip: effectiveGasPrice(sent.transaction, baseFee) - baseFee, gasUsed }))
    .sort((a, b) => Number(a.tip - b.tip))
  let gas = 0n
  for (const paid of tips) {
    gas += paid.gasUsed
    if (Number(gas) >= (Number(gasUsed) * percentile) / 100) return paid.tip
  }
  return 0n
}

type FeeHistory = { oldestBlock: string; baseFeePerGas?: string[]; gasUsedRatio?: number[]; reward?: string[][] }

/** Only the forked node has the transactions of the forked block and those before it. */
async function historyUpToFork({ fork }: Chain, first: bigint, wanted: number[] = []): Promise<FeeHistory | undefined> {
  if (!fork || first > fork.base.context.number) return undefined
  const base = fork.base.context.number
  const count = base - max(first, 0n) + 1n
  return (await fork.ask('eth_feeHistory', [toQuantity(count), toQuantity(base), wanted])) as FeeHistory
}

export const feeMethods: Methods = {
  eth_gasPrice: (chain) => toQuantity(chain.next.baseFee + SUGGESTED_TIP),
  eth_maxPriorityFeePerGas: () => toQuantity(SUGGESTED_TIP),
  eth_blobBaseFee: () => '0x1',
  async eth_feeHistory(chain, [blockCount, newest, rewardPercentiles]) {
    const count = min(uint64(blockCount, 'blockCount'), MAX_HISTORY_BLOCKS)
    const wanted = optional(percentiles, rewardPercentiles, 'rewardPercentiles')
    if (wanted && wanted.length > MAX_PERCENTILES)
      throw invalid('rewardPercentiles', `expected at most ${MAX_PERCENTILES}`)
    const last = requireBlock(chain, blockTag(newest, 'newestBlock')).context.number
    const first = last - count + 1n
    const earlier = await historyUpToFork(chain, first, wanted)
    const blocks = chain.blocks.range(first, last).filter((block) => block !== chain.fork?.base)
    const { baseFee: following } = chain.blocks.byNumber(last + 1n)?.context ?? chain.next
    const { gasUsedRatio = [], baseFeePerGas = [], reward } = earlier ?? {}
    return {
      oldestBlock: earlier?.oldestBlock ?? toQuantity(blocks[0]?.context.number ?? 0n),
      // The node's last fee is that of its own next block, not ours.
      baseFeePerGas: [
        ...baseFeePerGas.slice(0, gasUsedRatio.length),
        ...[...blocks.map(({ context }) => context.baseFee), following].map(toQuantity),
      ],
      gasUsedRatio: [
        ...gasUsedRatio,
        ...blocks.map(({ gasUsed, context }) => Number(gasUsed) / Number(context.gasLimit)),
      ],
      ...(wanted && {
        reward: [
          ...(reward ?? gasUsedRatio.map(() => [])),
          ...blocks.map((block) => wanted.map((percentile) => toQuantity(tipAt(block, percentile)))),
        ],
      }),
    }
  },
}
