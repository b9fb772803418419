import { Network } from '../../schemas/network.ts'
import mainnet from './mainnet.json' with { type: 'json' }
import testnet from './testnet.json' with { type: 'json' }

const BUNDLED = [mainnet, testnet]

export const isRealChain = (chainId: number): boolean =>
  BUNDLED.flatMap((network) => [network, ...network.paymentChains]).some((chain) => chain.chainId === chainId)

/** A bundled network by name, or else the one in this file. */
export async function loadNetwork(nameOrFile: string): Promise<Network> {
  const bundled = BUNDLED.find(({ name }) => name === nameOrFile)
  if (bundled) return Network.parse(bundled)
  const { parseAs, readDocument } = await import('../readDocument.ts')
  return parseAs(Network, await readDocument(nameOrFile))
}
