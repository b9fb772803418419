import { Capabilities, NoInput } from '../../schemas/gage.ts'
import type { Generation, NetworkFacts } from '../../schemas/network.ts'
import { read, readEach } from '../contract.ts'
import { defineRead } from '../operation.ts'
import { DAY } from '../time.ts'
import { tokenAt } from '../tokens.ts'
import { lenderOf, offeredTerms, registryAt } from './market.ts'

const RULES = [
  'A loan has one fixed repayment, and repaying early costs the same.',
  'No price move can close a loan.',
  'A loan that is not repaid, rolled or cashed out before its end forfeits its pledge, and nothing more is owed.',
  'A borrow is a listing until vaults fund it. Its money then waits on the core until it is collected.',
  'The origination fee is taken from the payout.',
  'A vault pays withdrawals only from its free cash, and its depositors bear its defaults.',
  'Each lend asset has a core of its own: name it as engine for a loan that is not in USDG.',
]

type Action = { action: string; isOffered?(network: NetworkFacts): boolean }

export const capabilitiesOf = (actions: readonly Action[]) =>
  defineRead({
    action: 'capabilities',
    tool: 'gage_capabilities',
    toolset: 'gage',
    title: 'Learn what gage offers',
    description: "Start here: gage's rules, terms, fee, lend assets and actions on this network. Next: gage_assets.",
    input: NoInput,
    result: Capabilities,

    *plan(_input, { network, head }) {
      const { usdg, app = null, generations } = network.gage
      const main = lenderOf(network)
      const lenders = [main, ...generations.filter((set) => !set.retired && set !== main)]
      const { feeBps, paused } = yield* read(head.number, {
        feeBps: registryAt(main.registry).feeBps(),
        paused: registryAt(main.registry).newDealsPaused(),
      })
      const rows = yield* readEach(
        head.number,
        lenders.map(({ registry }) => ({ terms: registryAt(registry).allowedTerms() })),
      )
      const termsOf = (set: Generation) =>
        offeredTerms(network, rows[lenders.indexOf(set)]?.terms ?? []).map((seconds) => ({
          seconds,
          days: seconds / DAY,
        }))
      return {
        service: 'gage for agents',
        chainId: network.chainId,
        contracts: { usdg, core: main.core, factory: main.factory ?? null, loopRouter: main.loopRouter ?? null },
        terms: termsOf(main),
        originationFeeBps: feeBps,
        newLoansPaused: paused,
        usdgDecimals: tokenAt(network, usdg).decimals,
        actions: actions.filter(({ isOffered }) => isOffered?.(network) ?? true).map(({ action }) => action),
        rules: RULES,
        app,
        lendAssets: lenders.map((set) => ({
          ...tokenAt(network, set.asset),
          stable: set.asset === usdg,
          core: set.core,
          factory: set.factory ?? null,
          terms: termsOf(set),
        })),
      }
    },
  })
