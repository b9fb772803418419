import type { NetworkHardfork } from './network.ts'

/** Mainnet and testnet. */
const ROBINHOOD_CHAIN_IDS = [4663, 46630]

/** The `hardfork` of a network file, a `createChain` or a sandbox that names none. */
export const getDefaultHardfork = (chainId: number): NetworkHardfork =>
  ROBINHOOD_CHAIN_IDS.includes(chainId) ? 'arbos61' : 'prague'
