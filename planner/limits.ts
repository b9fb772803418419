import type { TallystickError } from '../schemas/errors.ts'
import type { NetworkFacts } from '../schemas/network.ts'
import type { Terms } from '../schemas/pay.ts'
import type { Charge, Plan } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { TokenRef } from '../schemas/results.ts'
import type { View } from './admit.ts'
import { larger, money, totalByToken } from './amount.ts'
import { type Asking, ask } from './ask.ts'
import { type Books, budgetsOf } from './books.ts'
import { type Budgets, decide } from './budget.ts'
import type { Setting } from './operation.ts'
import { refusal } from './refusals.ts'
import { tokenAt } from './tokens.ts'

/** Null is no limit. */
export const limitOf = (setting: string | undefined): string | null =>
  setting === undefined || setting === 'off' ? null : setting

/** What is left of a limit, if there is one. */
export function leftOf(setting: string | undefined, used: bigint | string): string | null {
  const limit = limitOf(setting)
  return limit && String(larger(BigInt(limit) - BigInt(used), 0n))
}

/**
 * Outflows are counted whether or not they are capped today, so that a later policy finds them. So is the principal of
 * a loan in any asset but USDG, which the `borrow` budget cannot price. An exit operation is free.
 */
export function chargesOf(plan: Plan, exit: boolean, { gage }: NetworkFacts): Charge[] {
  if (exit) return []
  const { charges, bounds, payouts = {}, opens } = plan
  const principal = opens?.pledge && opens.asset !== gage.usdg ? { [opens.asset]: opens.amount } : {}
  const amounts = totalByToken([bounds.outflows, principal])
  const outflows = (Object.keys(amounts) as Address[]).sort().flatMap((token): Charge[] => {
    const net = BigInt(amounts[token] ?? 0) - BigInt(payouts[token] ?? 0)
    return net > 0n ? [{ budget: 'token', token, amount: String(net) }] : []
  })
  return [...charges, ...outflows]
}

/** The policy's token caps name tokens of the network's own chain. */
export const paymentCharges = ({ chainId, token, amount }: Terms, network: NetworkFacts): Charge[] => [
  { budget: 'pay', amount },
  ...(chainId === network.chainId ? [{ budget: 'token', token, amount } as const] : []),
]

/** Our own books, together with what gage-mcp has counted. */
export function* sharedBudgets({ wallet, network: { chainId } }: Setting): Asking<(books: Books) => Budgets> {
  const outside = yield* ask('outsideHolds', { wallet, chainId })
  return (books) => {
    const { spent, holds } = budgetsOf(books)
    return {
      spent,
      holds: [...holds, ...outside.map(({ at, charge }) => ({ chainId, charges: [charge], spentBy: at }))],
    }
  }
}

/** Gives a check to run at the moment of holding: the refusal, if these charges would pass one of the owner's limits. */
export function* limitCheck(
  charges: Charge[],
  setting: Setting,
  dollars?: TokenRef,
): Asking<(view: View) => TallystickError | undefined> {
  const { network, policy } = setting
  const isShared = charges.some(({ budget }) => budget === 'borrow' || budget === 'deposit')
  const budgetsIn = isShared ? yield* sharedBudgets(setting) : budgetsOf
  return ({ books, now }) => {
    const excess = decide({ chainId: network.chainId, charges }, budgetsIn(books), policy, now)
    if (!excess) return undefined
    const { code, charge, limit, left } = excess
    const unit = dollars ?? tokenAt(network, charge.token ?? network.gage.usdg)
    const budget = charge.token ? `tokens.${unit.symbol}` : charge.budget
    return refusal(code, {
      budget,
      asked: money(charge.amount, unit),
      limit: money(limit, unit),
      left: money(left, unit),
    })
  }
}
