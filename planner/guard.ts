import type { Approval, Bounds } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { Effects } from './effects.ts'

export type Breach = { index: number; effect: 'outflow' | 'approval'; token: Address }

/** The first step, if any, by which the wallet would have given up more than the plan declared. */
export function guard(bounds: Bounds, steps: readonly Effects[]): Breach | undefined {
  const taken = new Map<Address, bigint>()
  for (const [index, { outflows, tokenIds, approvals }] of steps.entries()) {
    for (const [token, amount] of Object.entries(outflows) as [Address, string][]) {
      const total = (taken.get(token) ?? 0n) + BigInt(amount)
      if (total > BigInt(bounds.outflows[token] ?? 0)) return { index, effect: 'outflow', token }
      taken.set(token, total)
    }
    for (const { token, tokenId } of tokenIds) {
      const isDeclared = bounds.tokenIds.some((declared) => declared.token === token && declared.tokenId === tokenId)
      if (!isDeclared) return { index, effect: 'outflow', token }
    }
    for (const approval of approvals) {
      const isDeclared = bounds.approvals.some((declared) => covers(declared, approval))
      const isRevocation = 'amount' in approval && approval.amount === '0'
      if (!isDeclared && !isRevocation) return { index, effect: 'approval', token: approval.token }
    }
  }
  return undefined
}

function covers(declared: Approval, given: Approval): boolean {
  if (declared.token !== given.token || declared.spender !== given.spender) return false
  if ('amount' in given) return 'amount' in declared && BigInt(given.amount) <= BigInt(declared.amount)
  if ('tokenId' in given) return 'tokenId' in declared && given.tokenId === declared.tokenId
  return 'all' in declared
}
