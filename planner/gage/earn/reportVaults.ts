import type { z } from 'zod'
import { VaultList } from '../../../schemas/earn.ts'
import { NoInput } from '../../../schemas/gage.ts'
import { VaultRow } from '../../../schemas/indexer.ts'
import { defineRead } from '../../operation.ts'
import { DAY } from '../../time.ts'
import { findToken } from '../../tokens.ts'
import { askPages, vaultLinks } from '../indexer.ts'
import { worth } from './shareMath.ts'
import { plainName, unique } from './vaultName.ts'
import { type Located, readSoundVaults } from './vaults.ts'

export const earnVaults = defineRead({
  action: 'earn_vaults',
  tool: 'gage_earn_vaults',
  toolset: 'gage',
  title: 'List the Earn vaults',
  description:
    "The vaults that fund gage's loans, with their assets and free cash in base units and the price of 10^18 shares. Anyone can make and name a vault, so judge one by its curator and figures. Deposit with gage_earn_deposit.",
  input: NoInput,
  result: VaultList,

  *plan(_input, context) {
    const { network } = context
    const indexed = new Map<string, Located & z.output<typeof VaultRow>>()
    let partial = false
    for (const generation of network.gage.generations.filter(({ retired, factory }) => factory && !retired)) {
      const factory = generation.asset === network.gage.usdg ? undefined : generation.factory
      const { rows, isWhole } = yield* askPages('indexer', '/intent/partners/vaults', { limit: 50, factory }, VaultRow)
      for (const row of rows) if (row.core === generation.core) indexed.set(row.address, { ...row, generation })
      partial ||= !isWhole
    }
    const { vaults, gaps } = yield* readSoundVaults([...indexed.values()], context)
    partial ||= gaps.length > 0
    const linkOf = yield* vaultLinks(network)
    const ownName = unique(vaults.map(({ name }) => name))

    return {
      vaults: vaults.map((vault) => {
        const { address, name, asset } = vault
        const { curator, categoryMask, maxLoanTerm, assets } = indexed.get(address) as z.output<typeof VaultRow>
        const tokens = assets.map((token) => findToken(network, token)?.symbol ?? token)
        const [total, free, price] = [vault.assets, vault.free, worth(vault, 10n ** 18n)].map(String)
        return {
          vault: address,
          name: ownName(name) ?? plainName(categoryMask, tokens),
          curator,
          link: linkOf(address),
          lends: vault.lends && !vault.paused,
          performanceFeeBps: vault.feeBps,
          longestLoanDays: maxLoanTerm / DAY,
          tokens,
          ...(asset.token === network.gage.usdg
            ? { totalAssetsUSDG: total, freeCashUSDG: free, usdgPerShare: price }
            : { totalAssets: total, freeCash: free, assetsPerShare: price }),
          asset,
        }
      }),
      partial,
      note: `A default gives depositors the pledge in place of the money.${partial ? ' There are more vaults than these; any can be used by its address.' : ''}`,
    }
  },
})
