import type { NetworkFacts, PaymentChain } from '../../schemas/network.ts'
import type { Terms } from '../../schemas/pay.ts'
import type { TokenRef } from '../../schemas/results.ts'

/** Every chain that a network pays on, in the order in which they are preferred. */
export const paymentChainsOf = (network: NetworkFacts): PaymentChain[] => [network, ...(network.paymentChains ?? [])]

export function paymentToken(network: NetworkFacts, { chainId, token }: Pick<Terms, 'chainId' | 'token'>): TokenRef {
  const { tokens = [] } = paymentChainsOf(network).find((chain) => chain.chainId === chainId) ?? {}
  // A wallet's ledger also holds what it paid under other networks.
  const { symbol = 'USD', decimals = 6 } = tokens.find(({ address }) => address === token) ?? {}
  return { token, symbol, decimals }
}
