import type { Step } from '../../schemas/plan.ts'
import type { Address } from '../../schemas/primitives.ts'
import { RollQuote } from '../../schemas/rates.ts'
import type { Asking } from '../ask.ts'
import type { Context } from '../operation.ts'
import { step } from '../steps.ts'
import type { LoanKey } from './loans.ts'
import * as market from './market.ts'
import { askSignedPlans } from './swaps/signedPlans.ts'

/** Each plan names one of the next loan ids, so that two other listings may land first. */
const PLANS_ASKED = 3

/** What the new loan must be, whatever it costs. */
export type Wanted = LoanKey & {
  router: Address
  token: Address
  collateral: string
  principal: string
  term: number
  topUp: string
}

/** The top-up is our own sum, which the router enforces. */
export function* quoteRoll(wanted: Wanted, context: Context): Asking<{ cap: bigint; step: Step }> {
  const { engine, loanId, router, token, collateral, principal, term } = wanted
  const query = { loan: loanId, borrower: context.wallet, term, count: PLANS_ASKED }
  const { plans, pricing, reserves, quote } = yield* askSignedPlans(
    { route: `/intent/roll/quotes/${engine}`, query, schema: RollQuote },
    { engine, router, token, collateral, principal, term },
    context,
  )
  const call = market.rolloverAt(router).roll(
    { loanId: BigInt(loanId), maxTopUp: BigInt(wanted.topUp), withRewards: false, pricing },
    plans.map(({ plan }) => plan),
    plans.map(({ signature }) => signature),
    reserves,
  )
  return { cap: plans[0].plan.cap, step: step('roll_over', call, { loanId, final: true, quote }) }
}
