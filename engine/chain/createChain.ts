import { getDefaultHardfork } from '../../schemas/defaultHardfork.ts'
import { toQuantity } from '../evm/fork/wire.ts'
import { commonOf } from '../evm/rules.ts'
import { type Hardfork, RULE_SETS } from '../evm/types.ts'
import type { Provider } from '../provider.ts'
import { Chain, type ChainParts, NO_HASH } from './chain.ts'
import { Clock } from './clock.ts'
import { baseFeeAfter, GWEI } from './fees.ts'
import { type Fork, type ForkTarget, openFork } from './fork.ts'
import { blockGasLimit } from './methods/controls.ts'
import { invalid, optional, refuseOthers } from './params.ts'
import { serve } from './provider.ts'
import { syntheticHash } from './syntheticHash.ts'
import { ZERO_ADDRESS } from './transactionRequest.ts'
import type { Rules } from './types.ts'

const DEFAULT_CHAIN_ID = 31337
const DEFAULT_GAS_LIMIT = 30_000_000n
/** What Arbitrum lets one transaction use. The limit in its headers, 2^50, is for show. */
const ARBITRUM_GAS_LIMIT = 32_000_000n

export type ChainOptions = {
  /** 31337, or that of the forked chain. */
  chainId?: number
  /** `prague`, or `arbos61` for Robinhood Chain: by the id of the forked chain, or else by `chainId`. */
  hardfork?: Hardfork
  /** Of a block: 30 million, or that of the forked chain. */
  gasLimit?: bigint | number
  /** A node whose state is fetched as it is needed, at its latest block unless one is named. */
  fork?: ForkTarget
  /** Unix seconds. With a constant, the chain is deterministic and moves one second a block. */
  now?: () => number
  /** Once quick mining has taken the chain this far ahead of the clock, blocks share a timestamp. Default: never. */
  mostLeadSeconds?: number
}

/**
 * An Ethereum chain in this process, as an EIP-1193 provider with Anvil's test methods.
 *
 * @example
 * const client = createTestClient({ mode: 'anvil', transport: custom(await createChain()) })
 */
export async function createChain(options: ChainOptions = {}): Promise<Provider> {
  const {
    chainId,
    hardfork,
    gasLimit,
    fork,
    now = () => Date.now() / 1000,
    mostLeadSeconds = Infinity,
    ...others
  } = options
  refuseOthers(others, 'options')
  if (chainId !== undefined && !(Number.isSafeInteger(chainId) && chainId > 0)) {
    throw invalid('chainId', 'expected a whole number above zero')
  }
  if (hardfork !== undefined && !RULE_SETS.includes(hardfork)) {
    throw invalid('hardfork', `expected one of ${RULE_SETS.join(', ')}`)
  }
  if (typeof now !== 'function') throw invalid('now', 'expected a function')
  if (typeof mostLeadSeconds !== 'number' || !(mostLeadSeconds >= 0))
    throw invalid('mostLeadSeconds', 'expected seconds')
  const limit = optional(blockGasLimit, typeof gasLimit === 'bigint' ? toQuantity(gasLimit) : gasLimit, 'gasLimit')

  const forked = fork === undefined ? undefined : await openFork(fork)
  const originChainId = forked?.chainId ?? chainId ?? DEFAULT_CHAIN_ID
  const identity = { chainId: chainId ?? originChainId, hardfork: hardfork ?? getDefaultHardfork(originChainId) }
  const rules = { ...identity, common: commonOf(identity) }
  const clock = new Clock(now, mostLeadSeconds)
  const start = forked ? afterFork(forked.fork, clock, limit) : atGenesis(rules, clock, limit)
  return serve(new Chain({ rules, clock, fork: forked?.fork, ...start }))
}

type Start = Pick<ChainParts, 'base' | 'next'>

function atGenesis(rules: Rules, clock: Clock, gasLimit = DEFAULT_GAS_LIMIT): Start {
  const next = { gasLimit, baseFee: rules.common.isActivatedEIP(1559) ? GWEI : 0n, coinbase: ZERO_ADDRESS }
  const context = { ...next, number: 0n, timestamp: clock.now(), prevRandao: 0n }
  const hash = syntheticHash(`${rules.chainId} ${rules.hardfork} ${gasLimit} ${context.timestamp}`)
  return { next, base: { context, hash, parentHash: NO_HASH, gasUsed: 0n, transactions: [], endMark: undefined } }
}

/** Time runs on from the forked block, so that its deadlines and price feeds are as fresh as they were. */
function afterFork({ base }: Fork, clock: Clock, gasLimit: bigint | undefined): Start {
  const { context, gasUsed } = base
  clock.set(context.timestamp)
  const next = {
    gasLimit: gasLimit ?? (context.l1Number === undefined ? context.gasLimit : ARBITRUM_GAS_LIMIT),
    baseFee: baseFeeAfter(context, gasUsed),
    coinbase: context.coinbase,
  }
  return { base, next }
}
