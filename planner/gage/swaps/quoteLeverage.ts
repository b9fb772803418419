import { HIGHEST_COST_BPS, LeverageQuote, LeverageQuoteInput } from '../../../schemas/swaps.ts'
import { formatMoney, money } from '../../amount.ts'
import { defineRead } from '../../operation.ts'
import { formatDuration } from '../../time.ts'
import { tokenAt } from '../../tokens.ts'
import { generationOf } from '../market.ts'
import { findLenders, offersLoops, priceLoop, resolveLoop } from './priceLoop.ts'

export const leverageQuote = defineRead({
  action: 'leverage_quote',
  tool: 'gage_leverage_quote',
  toolset: 'gage',
  title: 'Quote a leveraged position',
  description:
    'Prices buying more of a token with a fixed-cost USDG loan on all of it. Amounts come back in base units. To take it, pass the fields of `prepare` to gage_leverage.',
  input: LeverageQuoteInput,
  result: LeverageQuote,
  isOffered: offersLoops,

  *plan(input, context) {
    const { network } = context
    const request = resolveLoop(input, network)
    const { engine, token, multiple, term } = request
    // With no wallet the core stands in for one. The router could not: it may not fund its own loan.
    const borrower = input.wallet ?? engine
    const loop = yield* priceLoop(request, borrower, context)
    yield* findLenders(generationOf(network, engine), loop, borrower)

    const tokens = (amount: bigint): string => formatMoney(money(amount, tokenAt(network, token)))
    const repay = formatMoney(money(loop.cap, tokenAt(network, network.gage.usdg)))
    const maxCostBps = Math.min(Math.max(loop.costBps, 1), HIGHEST_COST_BPS)
    return {
      summary: `Put in ${tokens(loop.own)}, hold ${tokens(loop.collateral)}, repay ${repay} within ${formatDuration(term)}.`,
      own: String(loop.own),
      buy: String(loop.buy),
      held: String(loop.collateral),
      principal: String(loop.principal),
      repay: String(loop.cap),
      costBps: loop.costBps,
      maxPurchaseCostUSDG: String(loop.sources[0].bound),
      pledgeValueUSDG: String(loop.ownValue),
      expiresAt: loop.expiresAt,
      prepare: { action: 'leverage' as const, token, own: String(loop.own), multiple, term, maxCostBps },
      note: 'No price move can close the loan. Missing its end forfeits the whole position.',
    }
  },
})
