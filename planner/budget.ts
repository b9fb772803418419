import type { Charge } from '../schemas/plan.ts'
import type { Policy } from '../schemas/policy.ts'
import { DAY } from './time.ts'

export const LONGEST_WINDOW = 7 * DAY
/** Past so many marks, times are rounded up to a step. Money then counts a little longer, and the books stay small. */
const MARKS = { mostExact: 1000, stepSeconds: 600 }

/** A running total, and what it was just before each second in which it grew: any window is then one subtraction. */
type Spending = { total: string; marks: [at: number, totalBefore: string][] }

/** What has been spent, by budget. */
export type Spent = Record<string, Spending>

/** Money set aside. With `spentBy`, it counts as spent at that time unless the chain shows otherwise. */
export type Hold = { chainId: number; charges: Charge[]; spentBy?: number }

export type Budgets = { spent: Spent; holds: Hold[] }

type Limits = { perAction?: string; perDay?: string; perWeek?: string }

export type Excess = {
  code: 'SPEND_LIMIT' | 'SPEND_LIMIT_DAY' | 'SPEND_LIMIT_WEEK'
  charge: Charge
  limit: bigint
  left: bigint
}

/** gage's limits are per chain. Payments share one budget, wherever they settle. */
const budgetKey = ({ budget, token }: Omit<Charge, 'amount'>, chainId: number): string =>
  budget === 'pay' ? budget : `${token ?? budget}:${chainId}`

/** The first limit that a new hold would pass, if any. Reaching a limit exactly is allowed. */
export function decide(hold: Hold, budgets: Budgets, policy: Policy, now: number): Excess | undefined {
  for (const charge of hold.charges) {
    const limits: Limits = (charge.budget === 'token' ? policy.tokens[charge.token ?? ''] : policy[charge.budget]) ?? {}
    const usedSince = (time: number): bigint => used(budgets, charge, hold.chainId, time)
    const checks = [
      ['SPEND_LIMIT', limits.perAction, () => 0n],
      ['SPEND_LIMIT_DAY', limits.perDay, () => usedSince(now - DAY)],
      ['SPEND_LIMIT_WEEK', limits.perWeek, () => usedSince(now - 7 * DAY)],
    ] as const
    for (const [code, setting, usedSoFar] of checks) {
      if (setting === undefined || setting === 'off') continue
      const limit = BigInt(setting)
      const left = limit - usedSoFar()
      if (BigInt(charge.amount) > left) return { code, charge, limit, left: left > 0n ? left : 0n }
    }
  }
  return undefined
}

/** Settles a hold: from `time` on it counts for the length of each window. */
export function evolve(spent: Spent, { chainId, charges }: Hold, time: number): Spent {
  const next = { ...spent }
  for (const charge of charges) {
    const key = budgetKey(charge, chainId)
    const { total, marks } = next[key] ?? { total: '0', marks: [] }
    const at = marks.length < MARKS.mostExact ? time : Math.ceil(time / MARKS.stepSeconds) * MARKS.stepSeconds
    // After a clock steps back, joining the last mark keeps them in order and only counts the money for longer.
    const joinsLast = at <= (marks.at(-1)?.[0] ?? -1)
    const kept = joinsLast ? marks : marks.slice(firstAfter(marks, time - LONGEST_WINDOW)).concat([[at, total]])
    next[key] = { total: String(BigInt(total) + BigInt(charge.amount)), marks: kept }
  }
  return next
}

/** What is held now or was spent after `since`. */
export function used(
  { spent, holds }: Budgets,
  budget: Omit<Charge, 'amount'>,
  onChain: number,
  since: number,
): bigint {
  const key = budgetKey(budget, onChain)
  const { total, marks } = spent[key] ?? { total: '0', marks: [] }
  let amount = BigInt(total) - BigInt(marks[firstAfter(marks, since)]?.[1] ?? total)
  for (const { chainId, charges, spentBy = Infinity } of holds) {
    if (spentBy <= since) continue
    for (const charge of charges) if (budgetKey(charge, chainId) === key) amount += BigInt(charge.amount)
  }
  return amount
}

function firstAfter(marks: Spending['marks'], time: number): number {
  let [low, high] = [0, marks.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if ((marks[middle]?.[0] ?? Infinity) > time) high = middle
    else low = middle + 1
  }
  return low
}
