import { zeroAddress } from 'viem'
import type { NetworkFacts } from '../schemas/network.ts'
import type { Address } from '../schemas/primitives.ts'
import type { TokenRef } from '../schemas/results.ts'

export const ETH: TokenRef = { token: zeroAddress, symbol: 'ETH', decimals: 18 }

/** By address or symbol, in any case. A symbol that two tokens share names neither. */
export function findToken({ tokens }: NetworkFacts, name: string): TokenRef | undefined {
  const wanted = name.toLowerCase()
  const [found, rival] = tokens.filter(({ address, symbol }) =>
    [address, symbol].some((x) => x.toLowerCase() === wanted),
  )
  return found && !rival ? { token: found.address, symbol: found.symbol, decimals: found.decimals } : undefined
}

/** A token's own name is never asked for: whoever deploys one chooses that text. */
export function tokenAt(network: NetworkFacts, token: Address): TokenRef {
  if (token === ETH.token) return ETH
  const { symbol = 'tokens', decimals = 18 } = network.tokens.find(({ address }) => address === token) ?? {}
  return { token, symbol, decimals }
}
