import { verifyDomain } from '../engine/answers/domainVerifier.ts'
import { Node } from '../engine/answers/node.ts'
import { currentDeadline } from '../engine/rpc/deadline.ts'
import { paymentChainsOf } from '../planner/pay/chains.ts'
import { refusal } from '../planner/refusals.ts'
import { TallystickError } from '../schemas/errors.ts'
import type { Network } from '../schemas/network.ts'
import type { About } from '../schemas/questions.ts'
import type { Finding, Verdict } from './doctor.ts'
import { nodeAt } from './node.ts'
import { systemClock } from './systemClock.ts'

const TIMEOUT_MS = 10_000

/** Compares the EIP-712 domain of each payment token with its `DOMAIN_SEPARATOR()`, on each chain that has a node. */
export function checkPaymentDomains(network: Network): Promise<Finding[]> {
  const findings = paymentChainsOf(network).flatMap(({ chainId, tokens }) => {
    const rpcUrl = chainId === network.chainId ? network.rpcUrl : network.rpcUrls?.[chainId]
    if (!rpcUrl) return []
    const node = new Node({ provider: nodeAt({ rpcUrl }), clock: systemClock }, { ...network, chainId })
    return tokens.flatMap(({ symbol, address: token, eip3009: domain }) => {
      const check = `${symbol} domain on ${chainId}`
      if (!domain) return []
      return checkDomain(node, symbol, { chainId, token, domain }).then(([status, message]) => ({
        check,
        status,
        message,
      }))
    })
  })
  return Promise.all(findings)
}

async function checkDomain(node: Node, symbol: string, about: About<'verifyDomain'>): Promise<Verdict> {
  const { chainId, token, domain } = about
  const timeoutAtMs = systemClock.elapsedMs() + TIMEOUT_MS
  const deadline = { getMsToTimeout: () => timeoutAtMs - systemClock.elapsedMs() }
  try {
    return (await currentDeadline.run(deadline, verifyDomain, node, about))
      ? ['ok', `"${domain.name}", version ${domain.version}`]
      : ['failed', refusal('DOMAIN_MISMATCH', { symbol, chainId, token, ...domain }).message]
  } catch (error) {
    if (error instanceof TallystickError && error.code === 'CHAIN_MISMATCH') return ['failed', error.message]
    // Any other error can quote the RPC URL.
    const next = "Check that chain's RPC URL and the token's address."
    return ['warning', `The node returned no DOMAIN_SEPARATOR() for ${token}, so payments sign unverified. ${next}`]
  }
}
