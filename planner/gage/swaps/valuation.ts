import type { z } from 'zod'
import { parseJson } from '../../../schemas/plain.ts'
import type { Route } from '../../../schemas/swaps.ts'
import { divideUp } from '../../amount.ts'
import { type Asking, ask } from '../../ask.ts'
import { contract, read } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { pathOf, type Query } from '../rates.ts'
import { cashoutAbi, loopAbi } from './abi.ts'
import { checkAggregatorCall, type Swap } from './aggregatorCall.ts'
import { firstWrong } from './attempts.ts'
import { PIPS } from './poolMath.ts'

/** How far a swap's price may lie from the value that gage's rates service puts on the same tokens. */
export const OFF_MARKET_BPS = 1000n

export const loopRouterAt = contract(loopAbi)
export const cashoutRouterAt = contract(cashoutAbi)

export const flashFeeOn = (amount: bigint, { lender }: Route): bigint =>
  divideUp(amount * BigInt(lender.flashFee), PIPS)

/** Asks gage's valuation service for a swap. An outage is told apart from there being no route. */
export function* askRoute<Schema extends z.ZodType>(
  route: string,
  query: Query,
  schema: Schema,
): Asking<z.output<Schema>> {
  const { status, body } = yield* ask('service', { service: 'valuation', path: pathOf(route, query) })
  if (status === 429) throw refusal('RATE_LIMITED')
  if (status >= 500) throw refusal('UPSTREAM_UNAVAILABLE', { service: 'valuation service' })
  if (status !== 200) throw refusal('NO_SALE')
  const reply = schema.safeParse(parseJson(body))
  if (!reply.success) throw refusal('NO_SALE', { field: 'shape' })
  return reply.data
}

/**
 * Refuses a route unless its own checks hold, its calldata is this swap, and the router that receives the swap admits
 * its aggregator. It gives that aggregator's name from the calldata: the service's word for it could say anything.
 */
export function* checkRoute(
  route: Route,
  swap: Omit<Swap, 'minOut'>,
  checks: Record<string, boolean>,
  { network, head }: Context,
): Asking<string> {
  const field = firstWrong({
    chain: route.chainId === network.chainId,
    deadline: route.deadline > head.timestamp,
    ...checks,
  })
  if (field) throw refusal('NO_SALE', { field })
  const call = checkAggregatorCall(route.data, { ...swap, minOut: route.minOut }, network.gage.kyberExecutor)
  if ('wrong' in call) throw refusal('NO_SALE', { field: call.wrong })
  // Both routers have this view.
  const { isAdmitted } = yield* read(head.number, {
    isAdmitted: loopRouterAt(swap.recipient).executorAllowed(route.executor),
  })
  if (!isAdmitted) throw refusal('NO_SALE', { field: 'aggregator' })
  return call.source
}
