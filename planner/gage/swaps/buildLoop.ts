import type { Bounds, Step } from '../../../schemas/plan.ts'
import type { Address } from '../../../schemas/primitives.ts'
import type { Call } from '../../../schemas/questions.ts'
import { LoopQuote } from '../../../schemas/rates.ts'
import type { Asking } from '../../ask.ts'
import { read } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { approve, erc20At, step } from '../../steps.ts'
import { DAY } from '../../time.ts'
import { generationOf } from '../market.ts'
import { firstToSucceed, tryOut } from './attempts.ts'
import type { Source } from './loopSources.ts'
import { keyOf } from './pools.ts'
import { findLenders } from './priceLoop.ts'
import { askSignedPlans } from './signedPlans.ts'
import { loopRouterAt } from './valuation.ts'

/** What the loop must be, wherever it buys. */
export type Order = Record<'engine' | 'router' | 'token', Address> &
  Record<'own' | 'buy' | 'principal' | 'cap', string> & { term: number }

type Built = { source: Source; steps: Step[]; open: Step; bounds: Bounds }

/** Has the loan signed, and builds the loop on the first of these sources with which its rehearsal succeeds. */
export function* buildLoop(order: Order, [first, ...others]: [Source, ...Source[]], context: Context): Asking<Built> {
  const { network, wallet, head } = context
  const { usdg } = network.gage
  const { engine, router, token, term } = order
  const [own, buy] = [BigInt(order.own), BigInt(order.buy)]
  const loan = { token, collateral: own + buy, principal: BigInt(order.principal), cap: BigInt(order.cap), term }
  const allowances = yield* read(head.number, {
    pledge: erc20At(token).allowance(wallet, router),
    usdg: erc20At(usdg).allowance(wallet, router),
  })
  const allocations = yield* findLenders(generationOf(network, engine), loan, wallet)
  const fundingDeadline = head.timestamp + DAY
  const query = { ...loan, borrower: wallet, deadline: fundingDeadline, allocations }
  const { plans, pricing, reserves, quote } = yield* askSignedPlans(
    { route: `/intent/loop/quotes/${engine}`, query, schema: LoopQuote },
    { ...order, collateral: String(loan.collateral), allocations },
    context,
  )
  return yield* firstToSucceed([buildOn(first), ...others.map(buildOn)])

  function* buildOn(source: Source): Asking<Built> {
    const pledge = approve({ token, spender: router, amount: own, allowance: allowances.pledge })
    const cost = approve({ token: usdg, spender: router, amount: source.bound, allowance: allowances.usdg })
    const open = step('open_loop', callFor(source), { final: true, quote })
    const steps = [...pledge.steps, ...cost.steps, open]
    const bounds = {
      outflows: { [token]: order.own, [usdg]: String(source.bound) },
      tokenIds: [],
      approvals: [pledge.approval, cost.approval],
    }
    yield* tryOut({ steps, bounds }, context)
    return { source, steps, open, bounds }
  }

  function callFor({ venue, bound }: Source): Call {
    const { loop, loopV3, loopVia } = loopRouterAt(router)
    const common = { own, buy, maxCost: bound, fundingDeadline, withRewards: false, pricing }
    const funding = [plans[0].plan, plans[0].signature, reserves] as const
    if (venue.kind === 'v4') return loop({ ...common, key: keyOf(venue, usdg) }, ...funding)
    if (venue.kind === 'v3') return loopV3({ ...common, fee: venue.fee }, ...funding)
    const { executor, data, lender, spend } = venue
    return loopVia({ ...common, ...lender, executor, data, spend }, ...funding)
  }
}
