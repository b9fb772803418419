import { parseAbi, zeroAddress } from 'viem'
import type { TallystickError } from '../../schemas/errors.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import type { Address } from '../../schemas/primitives.ts'
import { money } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { contract, orNull, type Results, readEach } from '../contract.ts'
import type { Context } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { factoryAt } from './earn/vaults.ts'
import type { Loan } from './loans.ts'
import { coreAt, findRolloverRouter, offeredTerms, registryAt, rolloverAt } from './market.ts'

/** The registry's `lane` of stock tokens, the only ones whose `paused()` gage trusts. */
const STOCK_LANE = 0

const pausableAt = contract(parseAbi(['function paused() view returns (bool)']))

/** A roll of `loan` into a new loan of `term` seconds. */
type RollRequest = { loan: Loan; term: number }

/** Each key is the name of the view. A null value is a failed read. */
type MarketState = Results<ReturnType<typeof createMarketCalls>> & { isCollateralPaused: boolean | null }

/** True if `blocker` reports a failed read, so that the roll is neither known to execute nor known to revert. */
export const isReadFailure = (blocker: TallystickError | undefined): boolean => blocker?.code === 'READ_FAILED'

/**
 * For each request, the first condition on which gage's contracts would revert the roll, or undefined. A roll lists a
 * new loan, so every listing rule applies; `setAutoRoll` checks none of them. If no condition is known to hold and a
 * view could not be read, the result is `READ_FAILED`. Any number of requests takes at most two batched reads.
 */
export function* findRollBlockers(
  requests: RollRequest[],
  { network, head }: Context,
): Asking<(TallystickError | undefined)[]> {
  const getMarketKey = ({ generation, token }: Loan): string => generation.core + token
  const loansByMarket = new Map(requests.map(({ loan }) => [getMarketKey(loan), loan]))
  const markets = [...loansByMarket].flatMap(([key, loan]) => {
    const router = findRolloverRouter(loan)
    return router ? { key, token: loan.token, calls: createMarketCalls(loan, router) } : []
  })
  const rows = yield* readEach(
    head.number,
    markets.map(({ calls }) => calls),
  )
  const tokenRows = yield* readEach(
    head.number,
    markets.map(({ token }, index) => ({
      paused: rows[index]?.getERC20Config?.lane === STOCK_LANE ? orNull(pausableAt(token).paused()) : undefined,
    })),
  )

  const marketsByKey = new Map(
    markets.map(({ key, token, calls }, index) => {
      const row = rows[index] as Results<typeof calls>
      const { paused = false } = tokenRows[index] ?? {}
      const readFailure =
        findReadFailure(calls, row) ?? findReadFailure({ paused: pausableAt(token).paused() }, { paused })
      return [key, { state: { ...row, isCollateralPaused: paused }, readFailure }]
    }),
  )
  return requests.map((request) => {
    const market = marketsByKey.get(getMarketKey(request.loan))
    return market ? (findViolation(request, market.state, network) ?? market.readFailure) : refusal('ROLLOVER_CLOSED')
  })
}

/** `READ_FAILED` for the first null in `results`. The keys of `calls` must be the names of their views. */
export function findReadFailure<Name extends string>(
  calls: Record<Name, { to: Address } | undefined>,
  results: Record<Name, unknown>,
): TallystickError | undefined {
  const name = (Object.keys(calls) as Name[]).find((name) => results[name] === null)
  return name && refusal('READ_FAILED', { contract: `${calls[name]?.to}`, function: name })
}

function createMarketCalls({ generation, token, exposureKey }: Loan, router: Address) {
  const registry = registryAt(generation.registry)
  const factory = generation.factory && factoryAt(generation.factory)
  return {
    paused: orNull(rolloverAt(router).paused()),
    newDealsPaused: orNull(registry.newDealsPaused()),
    getERC20Config: orNull(registry.getERC20Config(token)),
    allowedTerms: orNull(registry.allowedTerms()),
    isRouter: orNull(registry.isRouter(router)),
    openExposure: orNull(coreAt(generation.core).openExposure(exposureKey)),
    isFiller: factory && orNull(factory.isFiller(router)),
    fillRouter: factory && orNull(factory.fillRouter()),
    quoteSigner: factory && orNull(factory.quoteSigner()),
  }
}

function findViolation(
  { loan: { pledge, collateral }, term }: RollRequest,
  state: MarketState,
  network: NetworkFacts,
): TallystickError | undefined {
  const { getERC20Config: config, openExposure, allowedTerms } = state
  const isRoll = true
  if (state.paused) return refusal('ROLLOVER_PAUSED')
  if (state.newDealsPaused) return refusal('LISTINGS_PAUSED', { isRoll })
  if (state.isRouter === false) return refusal('ROUTER_NOT_ADMITTED')
  if (state.isFiller === false) return refusal('FILLER_NOT_ADMITTED')
  if (state.fillRouter === zeroAddress || state.quoteSigner === zeroAddress) return refusal('FILLS_CLOSED')
  if (config) {
    const { allowed, minAmount, maxDealRaw, maxOpenRaw } = config
    if (!allowed) return refusal('UNSUPPORTED_COLLATERAL', { token: pledge.symbol, isRoll })
    if (collateral < minAmount)
      return refusal('COLLATERAL_BELOW_MINIMUM', { minimum: money(minAmount, pledge), isRoll })
    if (collateral > maxDealRaw)
      return refusal('COLLATERAL_ABOVE_MAXIMUM', { maximum: money(maxDealRaw, pledge), isRoll })
    // The core subtracts the old loan's collateral before it adds the new loan's, so a roll leaves the exposure unchanged.
    if (openExposure !== null && openExposure > maxOpenRaw)
      return refusal('ASSET_OPEN_CAP', { exposure: money(openExposure, pledge), maximum: money(maxOpenRaw, pledge) })
  }
  if (state.isCollateralPaused) return refusal('COLLATERAL_PAUSED', { token: pledge.symbol })

  // Checked last, so that `TERM_NOT_ALLOWED` means that a roll with one of the `allowed` terms would execute.
  const allowed = allowedTerms && offeredTerms(network, allowedTerms)
  if (!allowed || allowed.includes(term)) return undefined
  return allowed.length ? refusal('TERM_NOT_ALLOWED', { allowed, isRoll }) : refusal('ROLLOVER_CLOSED')
}
