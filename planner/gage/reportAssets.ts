import { AssetList, NoInput } from '../../schemas/gage.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { type Address, MAX_UINT256 } from '../../schemas/primitives.ts'
import { readEach } from '../contract.ts'
import { defineRead } from '../operation.ts'
import { findToken, tokenAt } from '../tokens.ts'
import { registryAt } from './market.ts'

const LANES = ['STOCK', 'ETH', 'MEME'] as const
const LONGEST_SLUG = 40

export const assets = defineRead({
  action: 'assets',
  tool: 'gage_assets',
  toolset: 'gage',
  title: 'List the tokens that can be pledged',
  description:
    'The tokens that gage takes as a pledge now, for each asset that it lends, with the smallest and largest pledge in base units. Next: gage_borrow_quote.',
  input: NoInput,
  result: AssetList,

  *plan(_input, { network, head }) {
    const { gage } = network
    const offers = gage.generations
      .filter(({ retired }) => !retired)
      .sort((a, b) => Number(b.asset === gage.usdg) - Number(a.asset === gage.usdg))
      .flatMap((generation) =>
        (generation.collateralOnly ?? gage.collateral)
          .filter((token) => findToken(network, token))
          .map((token) => ({ generation, token })),
      )
    const rows = yield* readEach(
      head.number,
      offers.map(({ generation, token }) => ({ config: registryAt(generation.registry).getERC20Config(token) })),
    )
    const slugs = slugsOf(network)
    return {
      assets: offers.flatMap(({ generation, token }, index) => {
        const { config } = rows[index] ?? {}
        if (!config?.allowed) return []
        const ref = tokenAt(network, token)
        return {
          ...ref,
          name: network.tokens.find(({ address }) => address === token)?.name ?? ref.symbol,
          lane: LANES[config.lane] ?? 'STOCK',
          allowed: true,
          minAmount: String(config.minAmount),
          maxPerLoan: config.maxDealRaw === MAX_UINT256 ? null : String(config.maxDealRaw),
          leverage:
            generation.asset === gage.usdg &&
            Boolean(generation.loopRouter) &&
            gage.pools.some((pool) => pool.token === token),
          link: gage.app && slugs.has(token) ? `${gage.app}/borrow/${slugs.get(token)}` : null,
          asset: tokenAt(network, generation.asset),
        }
      }),
    }
  },
})

/** gage's site gives slugs out in the order of its list, and tells a later token apart by the start of its address. */
function slugsOf(network: NetworkFacts): Map<Address, string> {
  const slugs = new Map<Address, string>()
  const taken = new Set(['private', 'zap'])
  for (const token of network.gage.collateral) {
    const { symbol } = tokenAt(network, token)
    const plain = symbol
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-|-$/g, '')
      .slice(0, LONGEST_SLUG)
    let slug = plain
    for (let digits = 4; taken.has(slug) && digits <= 40; digits += 2)
      slug = `${plain}-${token.slice(2, 2 + digits).toLowerCase()}`
    taken.add(slug)
    slugs.set(token, slug)
  }
  return slugs
}
