import { contract } from '../../planner/contract.ts'
import { eip3009Abi } from '../../planner/tokenAbi.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { About, Answer } from '../../schemas/questions.ts'
import { getDomainSeparator } from '../authorizationHash.ts'
import type { Clock } from '../ports.ts'
import { currentDeadline } from '../rpc/deadline.ts'
import type { Caller } from './answerer.ts'
import type { Node } from './node.ts'

/** A payment needs no node, so it waits no longer than this for one, retries included. */
const TIMEOUT_MS = 2000
/** A match expires too, because an upgrade of the token can change its domain. */
const CACHE_TTL_MS = { match: 3_600_000, other: 60_000 }

type TokenDomain = About<'verifyDomain'>
type CacheEntry = { result: Promise<Answer<'verifyDomain'>>; expiresAtMs: number }

const tokenAt = contract(eip3009Abi)

/** Whether `domain` reproduces the token's `DOMAIN_SEPARATOR()`. It throws if the node fails or returns none. */
export async function verifyDomain(node: Node, about: TokenDomain): Promise<boolean> {
  const { to, data, decode } = tokenAt(about.token).DOMAIN_SEPARATOR()
  const [output] = await Promise.all([node.rpc<Hex>('eth_call', { to, data }, 'latest'), node.checkChain()])
  return decode(output) === getDomainSeparator(about)
}

/** `verifyDomain` with a timeout and a cache, which concurrent payments share. `nodes` is keyed by chain id. */
export function createDomainVerifier(
  nodes: Map<number, Node>,
  clock: Clock,
): (about: TokenDomain, caller: Caller) => Promise<Answer<'verifyDomain'>> | null {
  // An engine has one network file, and so one domain for each token.
  const cache = new Map<string, CacheEntry>()

  function createEntry(
    node: Node,
    about: TokenDomain,
    { deadlineMs, signal }: Caller,
    previous?: CacheEntry,
  ): CacheEntry {
    const timeoutAtMs = Math.min(deadlineMs, clock.elapsedMs() + TIMEOUT_MS)
    const result = currentDeadline
      .run({ getMsToTimeout: () => timeoutAtMs - clock.elapsedMs(), signal }, verifyDomain, node, about)
      .catch(() => null)
      .then(async (isMatch) => {
        // A request that its caller cut short says nothing about the node.
        const isCutShort = isMatch === null && (signal?.aborted || timeoutAtMs === deadlineMs)
        entry.expiresAtMs = clock.elapsedMs() + (isCutShort ? 0 : CACHE_TTL_MS[isMatch ? 'match' : 'other'])
        // Only a node's answer clears a known mismatch.
        return isMatch ?? ((await previous?.result) === false ? false : null)
      })
    const entry = { result, expiresAtMs: Infinity }
    return entry
  }

  return (about, caller) => {
    const node = nodes.get(about.chainId)
    if (!node) return null
    const key = `${about.chainId}:${about.token}`
    const cached = cache.get(key)
    const entry = cached && clock.elapsedMs() < cached.expiresAtMs ? cached : createEntry(node, about, caller, cached)
    cache.set(key, entry)
    return entry.result
  }
}
