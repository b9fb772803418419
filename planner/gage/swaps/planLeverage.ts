import { getAbiItem } from 'viem'
import { LeverageInput } from '../../../schemas/swaps.ts'
import { formatMoney, money } from '../../amount.ts'
import { eventsIn, read } from '../../contract.ts'
import { defineTransaction } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { erc20At, summary } from '../../steps.ts'
import { formatDuration } from '../../time.ts'
import { tokenAt } from '../../tokens.ts'
import * as market from '../market.ts'
import { loopAbi } from './abi.ts'
import { buildLoop } from './buildLoop.ts'
import { rankSources } from './loopSources.ts'
import { offersLoops, priceLoop, resolveLoop } from './priceLoop.ts'

export const leverage = defineTransaction({
  action: 'leverage',
  tool: 'gage_leverage',
  toolset: 'gage',
  title: 'Open a leveraged position',
  description:
    'Buys more of a token with a fixed-cost USDG loan and pledges all of it, in one transaction; take the terms from gage_leverage_quote. The result names an ordinary running loan. One that is not repaid, rolled or cashed out before its end forfeits the whole position.',
  input: LeverageInput,
  isOffered: offersLoops,
  resolve: (input, network) => ({ ...resolveLoop(input, network), maxCostBps: input.maxCostBps }),

  *plan(request, context) {
    const { network, wallet, head } = context
    const { token, maxCostBps } = request
    const [pledge, asset] = [tokenAt(network, token), tokenAt(network, network.gage.usdg)]
    const loop = yield* priceLoop(request, wallet, context)
    const { principal, fee, feeBps, costBps } = loop
    if (costBps > maxCostBps) throw refusal('PRICE_ABOVE_LIMIT', { costBps, maxCostBps })
    market.checkCost(context, loop, feeBps)
    const { balance } = yield* read(head.number, { balance: erc20At(token).balanceOf(wallet) })
    market.checkBalance(balance, loop.own, pledge)

    const order = { ...request, own: `${loop.own}`, buy: `${loop.buy}`, principal: `${principal}`, cap: `${loop.cap}` }
    const { source, steps, bounds } = yield* buildLoop(order, loop.sources, context)
    return {
      view: {
        ...pledge,
        ...order,
        fee: String(fee),
        feeBps,
        costBps,
        maxCost: String(source.bound),
        ownValueUSDG: String(loop.ownValue),
        cashUSDG: String(principal - fee - source.bound),
        source: source.venue.kind,
        asset,
      },
      steps,
      bounds,
      opens: { asset: asset.token, amount: order.principal, pledge: { token, amount: `${loop.own + loop.buy}` } },
      charges: [{ budget: 'borrow', amount: order.principal }],
      payouts: { [asset.token]: String(principal - fee) },
    }
  },

  drifts: { atMost: ['maxCost', 'cap'], atLeast: ['buy', 'cashUSDG'] },

  *rebuild(view, context) {
    const { registry } = market.generationOf(context.network, view.engine)
    const { feeBps } = yield* read(context.head.number, { feeBps: market.registryAt(registry).feeBps() })
    // Nothing in the call bounds the fee, and a higher one would leave the wallet to pay for part of the purchase.
    if (feeBps > view.feeBps) throw refusal('PRICE_MOVED')
    const room = BigInt(view.maxCost)
    const { sources, outage } = yield* rankSources({ ...view, buy: BigInt(view.buy), room }, context)
    const [first, ...others] = sources.filter(({ bound }) => bound <= room)
    if (!first) throw outage ?? refusal('PRICE_MOVED')
    return (yield* buildLoop(view, [first, ...others], context)).open
  },

  conclude({ engine, router }, logs, wallet) {
    const looped = eventsIn(logs, router, getAbiItem({ abi: loopAbi, name: 'Looped' })).find(
      ({ borrower }) => borrower === wallet,
    )
    return { loan: looped ? { engine, loanId: String(looped.id) } : null }
  },

  describe: (view) => ({
    summary: summary(
      `Hold ${view.multiple} times ${formatMoney(money(view.own, view))} for ${formatDuration(view.term)}`,
      {
        Buy: formatMoney(money(view.buy, view)),
        'For at most': formatMoney(money(view.maxCost, view.asset)),
        'Receive at least': formatMoney(money(view.cashUSDG, view.asset)),
        Repay: formatMoney(money(view.cap, view.asset)),
      },
    ),
    notes: [
      'The loan pays for the purchase. Whatever part of that bound is not spent stays approved to the loop router.',
    ],
  }),
})
