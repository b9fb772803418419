import type { z } from 'zod'
import { BorrowQuote, BorrowQuoteInput } from '../../schemas/gage.ts'
import type { Generation } from '../../schemas/network.ts'
import type { Address } from '../../schemas/primitives.ts'
import { Suggestion } from '../../schemas/rates.ts'
import { divideUp, formatMoney, money, parseAmount } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { read } from '../contract.ts'
import { defineRead } from '../operation.ts'
import { ratesRefusal, refusal } from '../refusals.ts'
import { formatDuration } from '../time.ts'
import { tokenAt } from '../tokens.ts'
import { BPS, MAX_PRINCIPAL, originationFee } from './loanMath.ts'
import * as market from './market.ts'
import { askRates, type Listing, previewFunding, quoteLargest } from './rates.ts'

const MEME_LANE = 2
const MOST_PREVIEWS = 3
/** Costs are counted in tenths of a basis point. */
const TENTHS = 100_000n
const HIGHEST_COST_TENTHS = 50_000

type Priced = Pick<Listing, 'collateral' | 'principal' | 'cap'> & {
  value: bigint
  extra: Pick<z.output<typeof BorrowQuote>, 'costBps' | 'ltvBps'> & Partial<z.output<typeof BorrowQuote>>
}

export const borrowQuote = defineRead({
  action: 'borrow_quote',
  tool: 'gage_borrow_quote',
  toolset: 'gage',
  title: 'Quote a loan',
  description:
    'Prices a fixed-cost loan: the largest on maxCollateral, or exactly this collateral and principal. Amounts come back in base units. To take it, pass the fields of `prepare` to gage_borrow.',
  input: BorrowQuoteInput,
  result: BorrowQuote,

  *plan(input, { network, head }) {
    const { term, maxCollateral, wallet } = input
    const generation = market.lenderOf(network, input.lendAsset)
    const [pledge, asset] = [market.pledgeOf(network, input.token), tokenAt(network, generation.asset)]
    const { token } = pledge
    const offered = maxCollateral
      ? parseAmount(maxCollateral, pledge, { name: 'maxCollateral' })
      : parseAmount(input.collateral ?? '', pledge, { name: 'collateral' })
    const wanted = input.principal && parseAmount(input.principal, asset, { name: 'principal', max: MAX_PRINCIPAL })
    const registry = market.registryAt(generation.registry)
    const { config, terms, feeBps } = yield* read(head.number, {
      config: registry.getERC20Config(token),
      terms: registry.allowedTerms(),
      feeBps: registry.feeBps(),
    })
    market.checkPledge(config, pledge, offered)
    market.checkTerm(network, terms, term)

    const isUsdg = asset.token === network.gage.usdg
    const asked = { token, collateral: offered, term }
    const suggest = {
      chainId: network.chainId,
      maxRepaymentBps: config.lane === MEME_LANE ? 7000 : 9000,
      asset: isUsdg ? undefined : asset.token,
    }
    const { collateral, principal, cap, value, extra } = wanted
      ? yield* priceExact(generation, { ...asked, principal: wanted }, suggest, wallet)
      : yield* priceLargest(generation, asked, wallet)

    const fee = originationFee(principal, feeBps)
    const lent = (amount: bigint): string => formatMoney(money(amount, asset))
    return {
      summary: `Pledge ${formatMoney(money(collateral, pledge))}, receive ${lent(principal - fee)}, repay ${lent(cap)} within ${formatDuration(term)}.`,
      pledge: String(collateral),
      [isUsdg ? 'collateralValueUSDG' : 'collateralValue']: String(value),
      principal: String(principal),
      receive: String(principal - fee),
      originationFee: String(fee),
      repay: String(cap),
      term,
      asset,
      ...extra,
      prepare: {
        action: 'borrow' as const,
        token,
        collateral: String(collateral),
        principal: String(principal),
        cap: String(cap),
        term,
        ...(!isUsdg && { lendAsset: asset.token }),
      },
      note: 'The repayment is fixed and no price move can close the loan. Missing its end forfeits the pledge.',
    }
  },
})

function* priceLargest(
  generation: Generation,
  asked: Omit<Listing, 'principal' | 'cap'>,
  wallet?: Address,
): Asking<Priced> {
  const { valueUSDG, costBps, ltvBps, vaults, expiresAt, ...terms } = yield* quoteLargest(generation, asked, wallet)
  return { ...terms, value: valueUSDG, extra: { costBps, ltvBps, vaultsThatCanFund: vaults, expiresAt } }
}

/** Starts from the model's curve, and raises the cost while vaults say that they want more. */
function* priceExact(
  generation: Generation,
  asked: Omit<Listing, 'cap'>,
  suggest: Record<string, string | number | undefined>,
  wallet: Address = generation.core,
): Asking<Priced> {
  const { token, collateral, principal, term } = asked
  const query = { ...suggest, term, engine: generation.core, token, collateral }
  const { sizing, collateralValueRaw: value } = yield* askRates('/rates/suggest', query, Suggestion, 'NO_SUGGESTION')
  const point = sizing.curve.find(({ principalRaw }) => principalRaw >= principal)
  if (!point) {
    const last = sizing.curve.at(-1)
    throw last
      ? refusal('PRINCIPAL_TOO_HIGH', { maxPrincipal: String(last.principalRaw) })
      : ratesRefusal('NO_SUGGESTION')
  }

  let tenths = Math.round(10 * point.costBps)
  for (let previews = 1; ; previews++) {
    const cap = principal + divideUp(principal * BigInt(tenths), TENTHS)
    const { pricing, summary } = yield* previewFunding(generation, { ...asked, cap }, wallet)
    const floor = summary?.accepts === false ? (summary.acceptFloorTenths ?? 0) : 0
    const demanded = Math.round(Math.max(10 * (pricing?.costBps ?? 0), floor))
    if (previews < MOST_PREVIEWS && tenths < demanded && demanded <= HIGHEST_COST_TENTHS) {
      tenths = demanded
      continue
    }
    const reason = summary?.fills ? undefined : summary?.reason
    const extra = {
      mode: 'exact' as const,
      costBps: Number(((cap - principal) * TENTHS) / principal) / 10,
      ltvBps: value === 0n ? null : Number((principal * BPS) / value),
      fundsNow: summary?.fills ?? false,
      accepted: summary?.accepts ?? null,
      // A code can be shown to an agent; a sentence from a service cannot.
      waitsFor: reason ? (/^[A-Z_]{1,24}$/.test(reason) ? reason : 'OTHER') : null,
      largestAccepted: summary?.acceptMaxPrincipal ?? null,
    }
    return { collateral, principal, cap, value, extra }
  }
}
