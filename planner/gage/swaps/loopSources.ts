import { zeroAddress } from 'viem'
import type { z } from 'zod'
import type { TallystickError } from '../../../schemas/errors.ts'
import type { Pool } from '../../../schemas/network.ts'
import type { Address } from '../../../schemas/primitives.ts'
import { LoopBuy } from '../../../schemas/swaps.ts'
import { divideUp } from '../../amount.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { orNull, read } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { BPS } from '../loanMath.ts'
import { PIPS } from './poolMath.ts'
import { poolsOf, quotePools } from './pools.ts'
import { askRoute, checkRoute, flashFeeOn, loopRouterAt } from './valuation.ts'

/** How far the price may move between the quote and the block. */
const SLIPPAGE_BPS = 50n
/** A route's own minimum may lie this far below its quote. */
const WIDEST_ROUTE_BPS = 100n
const CENT = 10_000n
const TIES_GO_TO = ['v4', 'v3', 'aggregator']

type Aggregator = z.output<typeof LoopBuy> & { kind: 'aggregator' }

/** A place to buy from, what the purchase costs there now, and the most that it would be allowed to cost. */
export type Source<Venue = Pool | Aggregator> = { venue: Venue; cost: bigint; bound: bigint }

type Purchase = {
  router: Address
  token: Address
  buy: bigint
  /** A bound that is already fixed, which every source has to keep to. */
  room?: bigint
}

/** Every source that can sell this much, cheapest first, and the outage that hid the aggregator, if one did. */
export function* rankSources(
  purchase: Purchase,
  context: Context,
): Asking<{ sources: Source[]; outage?: TallystickError }> {
  const pools = yield* poolSources(purchase, context)
  const route = yield* attempt(routeWithin(purchase, context))
  const sources = [...pools, ...(succeeded(route) ? [route] : [])]
  const rank = ({ venue }: Source): number => TIES_GO_TO.indexOf(venue.kind)
  return {
    sources: sources.sort((a, b) => Number(a.cost - b.cost) || rank(a) - rank(b)),
    outage: succeeded(route) || route.code === 'NO_SALE' ? undefined : route,
  }
}

function* poolSources({ router, token, buy, room }: Purchase, { network, head }: Context): Asking<Source[]> {
  const { v3Factory } = yield* read(head.number, { v3Factory: orNull(loopRouterAt(router).V3_FACTORY()) })
  const pools = poolsOf(network, token).filter(
    ({ kind }) => kind === 'v4' || (v3Factory ?? zeroAddress) !== zeroAddress,
  )
  const costs = yield* quotePools(pools, buy, { ...network.gage, block: head.number })
  return pools.flatMap((venue, index) => {
    const cost = costs[index]
    if (!cost) return []
    const bound = divideUp(divideUp(cost * (BPS + SLIPPAGE_BPS), BPS), CENT) * CENT
    // A pool charges only what the purchase costs, so its margin may shrink to fit.
    return { venue, cost, bound: room !== undefined && cost <= room && room < bound ? room : bound }
  })
}

/** A route spends all that it names, so one that outgrew the room by its margin alone is asked for again, to fit. */
function* routeWithin(purchase: Purchase, context: Context): Asking<Source> {
  const { room } = purchase
  const source = yield* routeSource(purchase, context)
  if (room === undefined || source.bound <= room || source.cost > room) return source
  return yield* routeSource(purchase, context, (room * PIPS) / (PIPS + BigInt(source.venue.lender.flashFee)))
}

function* routeSource({ router, token, buy }: Purchase, context: Context, hint?: bigint): Asking<Source<Aggregator>> {
  const route = yield* askRoute('/quote/loop-buy', { token, buy, slippageBps: SLIPPAGE_BPS, hint }, LoopBuy)
  const { spend, amountOut, minOut } = route
  const flashFee = flashFeeOn(spend, route)
  const swap = { tokenIn: context.network.gage.usdg, amountIn: spend, tokenOut: token, recipient: router }
  const checks = {
    purchase: route.token === token && route.buy === buy,
    minimum: amountOut >= minOut && minOut >= buy && minOut * BPS >= amountOut * (BPS - WIDEST_ROUTE_BPS),
    cost: spend > 0n && route.maxCost === spend + flashFee,
  }
  yield* checkRoute(route, swap, checks, context)
  // What it buys beyond the purchase goes to the wallet, so that part of the spend is no cost.
  const cost = divideUp(spend * buy, amountOut) + flashFee
  return { venue: { ...route, kind: 'aggregator' }, cost, bound: spend + flashFee }
}
