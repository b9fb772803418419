import type { z } from 'zod'
import type { Generation, NetworkFacts } from '../../../schemas/network.ts'
import type { Address } from '../../../schemas/primitives.ts'
import type { LeverageQuoteInput } from '../../../schemas/swaps.ts'
import { divideUp, type Money, money, parseAmount } from '../../amount.ts'
import type { Asking } from '../../ask.ts'
import { read } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { ratesRefusal, refusal } from '../../refusals.ts'
import { findToken, tokenAt } from '../../tokens.ts'
import { BPS, costBps, MAX_PRINCIPAL, originationFee } from '../loanMath.ts'
import * as market from '../market.ts'
import { type Listing, previewFunding, quoteLargest } from '../rates.ts'
import { allocateQuarters } from './allocateQuarters.ts'
import { rankSources, type Source } from './loopSources.ts'
import { poolsOf } from './pools.ts'
import { formatAllocations } from './signedPlans.ts'
import { loopRouterAt, OFF_MARKET_BPS } from './valuation.ts'

/** The router takes any excess over the payout from the wallet, so a purchase stays this far under it. */
const MARGIN_BPS = 25n

export type LoopRequest = {
  engine: Address
  router: Address
  token: Address
  own: string
  multiple: number
  term: number
}

export type PricedLoop = Listing &
  Record<'own' | 'buy' | 'fee' | 'ownValue', bigint> & {
    feeBps: number
    costBps: number
    expiresAt?: number
    /** Cheapest first. The loan can pay for any of them. */
    sources: [Source, ...Source[]]
  }

const loopGeneration = ({ gage }: NetworkFacts): Generation | undefined =>
  gage.generations.find(({ asset, retired }) => asset === gage.usdg && !retired)

export const offersLoops = (network: NetworkFacts): boolean => loopGeneration(network)?.loopRouter !== undefined

export function resolveLoop(input: z.output<typeof LeverageQuoteInput>, network: NetworkFacts): LoopRequest {
  const { core, loopRouter } = loopGeneration(network) ?? {}
  const isUsdg = input.lendAsset === undefined || findToken(network, input.lendAsset)?.token === network.gage.usdg
  if (!core || !loopRouter || !isUsdg) throw refusal('LEVERAGE_CLOSED')
  const pledge = market.pledgeOf(network, input.token)
  return {
    engine: core,
    router: loopRouter,
    token: pledge.token,
    own: String(parseAmount(input.own, pledge, { name: 'own' })),
    multiple: Math.round(input.multiple * 100) / 100,
    term: input.term,
  }
}

/** Scales gage's loan on the wallet's own tokens up to the whole position, and finds where the rest can be bought. */
export function* priceLoop(request: LoopRequest, borrower: Address, context: Context): Asking<PricedLoop> {
  const { network, head } = context
  const { engine, router, token, term } = request
  const [generation, pledge] = [market.generationOf(network, engine), tokenAt(network, token)]
  if (poolsOf(network, token).length === 0) throw refusal('NO_LEVERAGE_POOL', { token: pledge.symbol })
  const registry = market.registryAt(generation.registry)
  const { closed, paused, config, terms, feeBps } = yield* read(head.number, {
    ...market.identityChecks(generation),
    closed: loopRouterAt(router).paused(),
    paused: registry.newDealsPaused(),
    config: registry.getERC20Config(token),
    terms: registry.allowedTerms(),
    feeBps: registry.feeBps(),
  })
  if (closed) throw refusal('LEVERAGE_CLOSED')
  if (paused) throw refusal('LISTINGS_PAUSED')
  market.checkTerm(network, terms, term)
  market.checkPledge(config, pledge, BigInt(request.own))

  const base = yield* quoteLargest(generation, { token, collateral: BigInt(request.own), term }, borrower)
  const scale = (amount: bigint): bigint => (amount * BigInt(Math.round(request.multiple * 10_000))) / BPS
  const [collateral, principal, cap] = [scale(base.collateral), scale(base.principal), scale(base.cap)]
  const [own, buy] = [base.collateral, collateral - base.collateral]
  if (buy === 0n) throw ratesRefusal('LOAN_TOO_SMALL')
  if (cap > MAX_PRINCIPAL) throw refusal('PLAN_MISMATCH', { field: 'cap' })
  market.checkPledgeFits(config, pledge, collateral)

  const fee = originationFee(principal, feeBps)
  const { sources, outage } = yield* rankSources({ router, token, buy }, context)
  if (!sources[0]) throw outage ?? refusal('POOL_TOO_THIN', { buy: money(buy, pledge) })
  const value = (base.valueUSDG * buy) / own
  const spendable = principal - fee - divideUp(principal * MARGIN_BPS, BPS)
  return {
    token,
    collateral,
    principal,
    cap,
    term,
    own,
    buy,
    fee,
    feeBps,
    costBps: costBps({ principal, cap }),
    ownValue: base.valueUSDG,
    expiresAt: base.expiresAt,
    sources: affordable(sources[0], sources, { value, spendable }, network),
  }
}

/** The rates service and the sources price the same tokens apart from each other, so each is a check on the other. */
function affordable(
  cheapest: Source,
  sources: Source[],
  { value, spendable }: { value: bigint; spendable: bigint },
  network: NetworkFacts,
): PricedLoop['sources'] {
  const usdg = (amount: bigint): Money => money(amount, tokenAt(network, network.gage.usdg))
  const fair = sources.filter(({ bound }) => bound * BPS <= value * (BPS + OFF_MARKET_BPS))
  if (!fair.some(({ bound }) => bound * BPS >= value * (BPS - OFF_MARKET_BPS))) {
    throw refusal('PRICE_OFF_MARKET', { cost: usdg(cheapest.bound), value: usdg(value) })
  }
  const [first, ...others] = fair.filter(({ bound }) => bound <= spendable)
  if (!first) throw refusal('MULTIPLE_TOO_HIGH', { cost: usdg(cheapest.bound), spendable: usdg(spendable) })
  return [first, ...others]
}

/** The vaults that would fund the whole loan now. A loop cannot wait for one, as a listing can. */
export function* findLenders(generation: Generation, loan: Listing, borrower: Address): Asking<string> {
  const { token, collateral, principal, cap, term } = loan
  const { summary, vaults } = yield* previewFunding(generation, { token, collateral, principal, cap, term }, borrower)
  const allocations = summary?.fills && allocateQuarters(vaults, principal)
  if (!allocations) throw ratesRefusal('INSUFFICIENT_CAPACITY')
  return formatAllocations(allocations)
}
