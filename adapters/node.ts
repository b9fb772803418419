import type { Provider, RetryingProvider } from '../engine/provider.ts'
import { createHttpTransport } from '../engine/rpc/transport.ts'
import { refusal } from '../planner/refusals.ts'
import type { Network } from '../schemas/network.ts'
import { InvalidInputError } from '../schemas/parse.ts'
import { isRealChain } from './networks/loadNetwork.ts'

/** The network's own node. Requests made together travel as one batch. */
export function nodeAt({ rpcUrl }: Pick<Network, 'rpcUrl'>): Provider {
  if (!rpcUrl)
    throw new InvalidInputError('The network', [{ path: ['rpcUrl'], problem: 'missing, and no provider is given' }])
  return createHttpTransport(rpcUrl)
}

/** What is signed on a fork is valid on the real chain, and a wallet's real ledger would send it there on recovery. */
export function notADevelopmentNode(provider: RetryingProvider, chainId: number): RetryingProvider {
  if (!isRealChain(chainId)) return provider
  return {
    async request(request, options) {
      // The engine asks for the chain id before it trusts a node with anything.
      if (request.method !== 'eth_chainId') return provider.request(request, options)
      const [version, served] = await Promise.all([
        provider.request({ method: 'web3_clientVersion' }).catch(() => ''),
        provider.request(request),
      ])
      if (/anvil|hardhat|edr|ganache|tallystick/i.test(String(version))) throw refusal('DEVELOPMENT_NODE')
      return served
    },
  }
}
