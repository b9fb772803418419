import { NoInput } from '../schemas/gage.ts'
import { LimitsReport, type Usage } from '../schemas/limits.ts'
import type { Charge } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import { used } from './budget.ts'
import { leftOf, limitOf, sharedBudgets } from './limits.ts'
import type { ReadOperation } from './operation.ts'
import { DAY } from './time.ts'
import { tokenAt } from './tokens.ts'

const NOT_LIMITED = [
  'reclaim',
  'cash_out',
  'roll',
  'auto_roll',
  'cancel_auto_roll',
  'earn_redeem',
  'cancel',
  'collect',
  'feedback',
  'loans and vaults in other assets',
]

export const limits: ReadOperation<'limits', typeof NoInput, typeof LimitsReport> = {
  kind: 'read',
  action: 'limits',
  tool: 'gage_limits',
  toolset: 'gage',
  title: "Read the owner's limits",
  description:
    'The limits on borrowing, depositing and each capped token, with what is used and left of the last 24 hours, in base units. notLimited names what the borrow and deposit limits do not count. Only the owner can change them.',
  input: NoInput,
  result: LimitsReport,
  needsWallet: true,
  offline: true,

  *plan(_input, setting, { books, now }) {
    const { network, policy } = setting
    const budgets = (yield* sharedBudgets(setting))(books)
    function usage(
      budget: Omit<Charge, 'amount'>,
      { perAction, perDay }: { perAction?: string; perDay?: string },
    ): Usage {
      const amount = used(budgets, budget, network.chainId, now - DAY)
      return {
        perAction: limitOf(perAction),
        per24Hours: limitOf(perDay),
        used: String(amount),
        left: leftOf(perDay, amount),
      }
    }
    return {
      asset: tokenAt(network, network.gage.usdg),
      borrow: usage({ budget: 'borrow' }, policy.borrow),
      deposit: usage({ budget: 'deposit' }, policy.deposit),
      tokens: Object.entries(policy.tokens).map(([address, caps]) => {
        const token = tokenAt(network, address as Address)
        const standing = { atRisk: limitOf(caps.atRisk), totalDebt: limitOf(caps.totalDebt) }
        return { ...token, ...standing, ...usage({ budget: 'token', token: token.token }, caps) }
      }),
      totalDebt: limitOf(policy.borrow.totalDebt),
      approvalAbove: limitOf(policy.approvalAbove),
      frozen: books.controls.frozenAt !== undefined,
      maxCostBps: policy.borrow.maxCostBps,
      notLimited: NOT_LIMITED,
    }
  },
}
