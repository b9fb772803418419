import type { NetworkFacts } from '../schemas/network.ts'
import type { PolicyInput } from '../schemas/policy.ts'

const TESTNET_CHAIN_ID = 46_630

/** The testnet's tokens are free, so gage's four limits are off there until they are set. */
export function defaultLimits({ chainId }: Pick<NetworkFacts, 'chainId'>): PolicyInput {
  const off = { perAction: 'off', perDay: 'off' }
  return chainId === TESTNET_CHAIN_ID ? { borrow: off, deposit: off } : {}
}

/** For where an agent chooses the URLs, and not a program of the owner's: no host is paid unless it is listed. */
export const listedHostsOnly = (policy: PolicyInput): PolicyInput => ({ ...policy, pay: { hosts: [], ...policy.pay } })
