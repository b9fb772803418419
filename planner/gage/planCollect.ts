import { CollectInput } from '../../schemas/gage.ts'
import type { Address } from '../../schemas/primitives.ts'
import { formatMoney, money, sum } from '../amount.ts'
import { defineTransaction } from '../operation.ts'
import { summary } from '../steps.ts'
import { tokenAt } from '../tokens.ts'
import { findDues, type Gain } from './dues.ts'
import { describeGap, readAccounts } from './walletLoans.ts'

export const collect = defineTransaction({
  action: 'collect',
  tool: 'gage_collect',
  toolset: 'gage',
  title: 'Collect what the wallet is owed',
  description:
    "Brings in the money of funded loans, the pledges of repaid loans and expired listings, vaults' earnings and recovered pledges, and sGAGE rewards. It needs only the chain and takes nothing from the wallet.",
  input: CollectInput,
  exit: true,
  resolve: ({ vault }) => ({ vault }),

  *plan({ vault }, context) {
    const { network } = context
    const { generations, usdg, sgage } = network.gage
    const { due, blocked, more, unread } = yield* findDues(yield* readAccounts(generations, context), context, vault)
    const gains = due.flatMap((one) => one.gains)
    const total = (as: Gain['as'], token: Address): string =>
      String(sum(gains.filter((gain) => gain.as === as && gain.token === token).map(({ amount }) => amount)))
    const tokensOf = (...kinds: Gain['as'][]): Address[] => [
      ...new Set(gains.filter(({ as }) => kinds.includes(as)).map(({ token }) => token)),
    ]
    const listOf = (as: Gain['as']) =>
      tokensOf(as).map((token) => ({ ...tokenAt(network, token), amount: total(as, token) }))
    return {
      view: {
        asset: tokenAt(network, usdg),
        usdg: total('cash', usdg),
        earnings: total('earnings', usdg),
        rewardToken: tokenAt(network, sgage),
        sgage: total('rewards', sgage),
        collateral: listOf('pledge'),
        recovered: listOf('recovered'),
        others: tokensOf('cash', 'earnings')
          .filter((token) => token !== usdg)
          .map((token) => ({
            ...tokenAt(network, token),
            cash: total('cash', token),
            earnings: total('earnings', token),
          })),
        more,
        unread,
      },
      // What is blocked goes to the rehearsal too, which leaves it out and says why.
      steps: [...due, ...blocked].flatMap(({ steps }) => steps),
      bounds: { outflows: {}, tokenIds: [...due, ...blocked].flatMap(({ gives = [] }) => gives), approvals: [] },
      charges: [],
    }
  },

  // It only brings in, and rewards grow by the second.
  drifts: {},

  describe(view) {
    const inAssets = [{ ...view.asset, cash: view.usdg, earnings: view.earnings }, ...view.others]
    const listed = (tokens: typeof view.collateral): string =>
      tokens.map((one) => formatMoney(money(one.amount, one))).join(', ') || 'none'
    return {
      summary: summary('Collect', {
        Cash: listed(inAssets.map((one) => ({ ...one, amount: one.cash }))),
        Earnings: listed(inAssets.map((one) => ({ ...one, amount: one.earnings }))),
        Pledges: listed(view.collateral),
        'From defaults': listed(view.recovered),
        Rewards: formatMoney(money(view.sgage, view.rewardToken)),
      }),
      notes: [
        ...(view.more ? ['More is owed than one call collects: call again.'] : []),
        ...view.unread.map(describeGap),
      ],
    }
  },
})
