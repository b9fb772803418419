import type { TallystickError } from '../../schemas/errors.ts'
import type { Gap } from '../../schemas/gage.ts'
import type { Plan } from '../../schemas/plan.ts'
import type { Address } from '../../schemas/primitives.ts'
import { money, sum } from '../amount.ts'
import { type Asking, ask } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { leftOf, limitOf } from '../limits.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { tokenAt } from '../tokens.ts'
import { readHeldLoans } from './heldLoans.ts'
import type { Loan } from './loans.ts'

/** The loans that the wallet can still repay, and its listings that can still be funded. */
export function* readOpenLoans(
  context: Context,
  generations = context.network.gage.generations,
): Asking<{ loans: Loan[]; gaps: Gap[] }> {
  const { timestamp } = context.head
  const { loans, gaps } = yield* readHeldLoans(generations, context)
  const isOpen = ({ state, endsAt, fundingDeadline }: Loan): boolean =>
    (state === 'ACTIVE' && timestamp < endsAt) || (state === 'FUNDING' && timestamp <= fundingDeadline)
  return { loans: loans.filter(isOpen), gaps }
}

/** A reorg can undo a repayment, so a loan counts until the block that closed it is final. */
function* readUnsettled(context: Context): ReturnType<typeof readOpenLoans> {
  const latest = yield* readOpenLoans(context)
  if (context.network.confirmations === 1) return latest
  const final = yield* readOpenLoans({ ...context, head: yield* ask('head', { final: true }) })
  const loans = new Map([...final.loans, ...latest.loans].map((loan) => [`${loan.generation.core} ${loan.id}`, loan]))
  return { loans: [...loans.values()], gaps: [...latest.gaps, ...final.gaps] }
}

/**
 * The refusal, if a new loan would pass a standing limit. It goes by the chain, since the keeper and other tools move
 * loans too. Nothing can slip in between: the plan's first step takes the nonce that follows this very block.
 */
export function* overStandingLimit({ opens }: Plan, context: Context): Asking<TallystickError | undefined> {
  if (!opens?.pledge) return undefined
  const { network, policy } = context
  const { asset, amount, pledge } = opens
  const placeOf = (token: Address, field: string): string => `tokens.${tokenAt(network, token).symbol}.${field}`
  const debt = { token: asset, amount, of: (loan: Loan) => (loan.asset.token === asset ? loan.principal : 0n) }
  const risk = { ...pledge, of: (loan: Loan) => (loan.pledge.token === pledge.token ? loan.collateral : 0n) }
  const limits = [
    { ...debt, setting: 'borrow.totalDebt', limit: asset === network.gage.usdg ? policy.borrow.totalDebt : 'off' },
    { ...debt, setting: placeOf(asset, 'totalDebt'), limit: policy.tokens[asset]?.totalDebt },
    { ...risk, setting: placeOf(pledge.token, 'atRisk'), limit: policy.tokens[pledge.token]?.atRisk },
  ].filter(({ limit }) => limitOf(limit) !== null)
  if (limits.length === 0) return undefined

  const open = yield* attempt(readUnsettled(context))
  const loans = succeeded(open) ? open.loans : []
  for (const { token, amount, of, setting, limit = '0' } of limits) {
    const [unit, left] = [tokenAt(network, token), leftOf(limit, sum(loans.map(of)))]
    if (left === null || BigInt(amount) <= BigInt(left)) continue
    const amounts = { asked: money(amount, unit), limit: money(limit, unit), left: money(left, unit) }
    return refusal(of === debt.of ? 'DEBT_LIMIT' : 'RISK_LIMIT', { setting, ...amounts })
  }
  // Loans that could not be read can only add to the total, so a limit that is passed without them is named first.
  if (!succeeded(open)) return open
  return open.gaps[0] && refusal('LOANS_UNREADABLE', { engine: open.gaps[0].of })
}
