import type { NetworkFacts } from '../schemas/network.ts'
import { InvalidInputError, parse } from '../schemas/parse.ts'
import { isRecord } from '../schemas/plain.ts'
import { Policy, type PolicyInput } from '../schemas/policy.ts'
import { parseAmount } from './amount.ts'
import { limitOf } from './limits.ts'
import { findToken } from './tokens.ts'

/** Only what a policy says, with no default filled in: amounts in base units, and tokens by address. */
export type Rules = PolicyInput

export function rulesOf(written: PolicyInput, network: NetworkFacts): Rules {
  const policy = parse('The policy', Policy, written)
  const stated = (full: unknown, given: unknown): unknown =>
    isRecord(full) && isRecord(given)
      ? Object.fromEntries(
          Object.keys(given).flatMap((key) => (given[key] === undefined ? [] : [[key, stated(full[key], given[key])]])),
        )
      : full
  return { ...(stated(policy, written) as Rules), tokens: byAddress(policy.tokens, network) }
}

function byAddress(named: Policy['tokens'], network: NetworkFacts): Policy['tokens'] {
  const tokens: Policy['tokens'] = {}
  for (const [name, caps] of Object.entries(named)) {
    const token = findToken(network, name)
    if (!token || token.token in tokens) {
      const problem = token ? 'this token is capped twice' : `${network.name} has no such token`
      throw new InvalidInputError('The policy', [{ path: ['tokens', name], problem }])
    }
    const raw = ([field, text]: [string, string]): [string, string] => [
      field,
      text === 'off' ? text : String(parseAmount(text, token, { name: `tokens.${name}.${field}`, mayBeZero: true })),
    ]
    const stated = Object.entries(caps).filter(([, text]) => text !== undefined)
    tokens[token.token] = Object.fromEntries(stated.map(raw)) as typeof caps
  }
  return tokens
}

/** `defaults` stand in for the schema's own, and `bound` is what the owner put in the ledger. */
type Sources = { defaults: PolicyInput; own: Rules; bound?: Rules }

/** A bound policy takes the place of the defaults, and a process's own rules can then only tighten it. */
export function policyInForce({ defaults, own, bound }: Sources, network: NetworkFacts): Policy {
  const base = closeOtherAssets(withDefaults(bound ?? own, defaults), network)
  return bound ? closeOtherAssets(Policy.parse(merge(base, own, tighter)), network) : base
}

export const withDefaults = (written: PolicyInput, defaults: PolicyInput): Policy =>
  Policy.parse(merge(defaults, written, (_, own) => own))

/** Total debt is in dollars, so it could be dodged by borrowing gold. Another asset then needs a limit of its own. */
function closeOtherAssets(policy: Policy, { gage }: NetworkFacts): Policy {
  if (limitOf(policy.borrow.totalDebt) === null) return policy
  const closed = gage.generations.flatMap(({ asset }) => (asset === gage.usdg ? [] : [[asset, { totalDebt: '0' }]]))
  return withDefaults(policy, { tokens: Object.fromEntries(closed) })
}

/** Of two limits, each in base units or `off`. */
export const tighterLimit = (a: string, b: string): string => tighter(a, b, 'limit') as string

function merge(a: unknown, b: unknown, choose: typeof tighter, name = ''): unknown {
  if (a === undefined || b === undefined) return a ?? b
  if (!isRecord(a) || !isRecord(b)) return choose(a, b, name)
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, merge(a[key], b[key], choose, key)]))
}

function tighter(a: unknown, b: unknown, name: string): unknown {
  if (a === 'off' || b === 'off') return a === 'off' ? b : a
  if (Array.isArray(a)) return a.filter((entry) => (b as unknown[]).includes(entry))
  if (typeof a === 'boolean') return a || b
  // A longer wait is stricter. Every other number is a ceiling.
  return BigInt(a as string) < BigInt(b as string) === name.endsWith('Seconds') ? b : a
}
