import { type Common, type CommonOpts, Mainnet } from '@ethereumjs/common'
import type { BlockContext } from './types.ts'

/** The name of the rule set: Osaka with the differences below. */
export const ARBOS_61 = 'arbos61'

/** BLOBBASEFEE, the calldata floor and the cap on a transaction's gas limit. */
export const NITRO_DISABLED_EIPS: readonly number[] = [7516, 7623, 7825]

/** Robinhood Chain's limits, in bytes. EthereumJS applies parameters that are keyed by a fork after those of its EIPs. */
const NITRO_PARAMS = { osaka: { maxCodeSize: 96 * 1024, maxInitCodeSize: 192 * 1024 } }

/** EthereumJS knows no Nitro fork, so the rule set is named in the chain's `name`. */
export const NITRO_COMMON_OPTIONS = {
  chain: { ...Mainnet, name: ARBOS_61 },
  hardfork: 'osaka',
  params: NITRO_PARAMS,
} satisfies CommonOpts

export const isNitro = (common: Common): boolean => common.chainName() === ARBOS_61

/** What PREVRANDAO returns. Nitro stores block metadata in `mixHash`, and returns the difficulty, which is always 1. */
export function getPrevRandao(block: BlockContext, common: Common): bigint {
  const isConstant = (isNitro(common) || block.l1Number !== undefined) && !block.isPrevRandaoOverridden
  return isConstant ? 1n : block.prevRandao
}
