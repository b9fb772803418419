import { z } from 'zod'
import { Address, AmountText, Uint } from './primitives.ts'
import { TokenRef } from './results.ts'

const vault = Address.describe('From gage_earn_vaults.')
const maxSlippageBps = z.int().min(0).max(500).optional().describe('Default: 50.')

export const DepositInput = z.strictObject({
  vault,
  amount: AmountText.describe('Of the vault\'s asset: base units, or "100 USDG".'),
  maxSlippageBps,
})

export const RedeemInput = z.strictObject({
  vault,
  shares: AmountText.optional().describe('Base units, or "1.5 shares". Default: all that the vault can pay now.'),
  maxSlippageBps,
})

/** A vault in USDG has the fields that say so, and one in another asset has the others. */
export const VaultList = z.object({
  vaults: z.array(
    z.object({
      vault: Address,
      name: z.string(),
      curator: Address,
      link: z.string().nullable(),
      lends: z.boolean(),
      performanceFeeBps: z.int(),
      longestLoanDays: z.number(),
      tokens: z.array(z.string()),
      totalAssetsUSDG: Uint.optional(),
      freeCashUSDG: Uint.optional(),
      usdgPerShare: Uint.optional(),
      totalAssets: Uint.optional(),
      freeCash: Uint.optional(),
      assetsPerShare: Uint.optional(),
      asset: TokenRef,
    }),
  ),
  partial: z.boolean(),
  note: z.string(),
})

export const Holding = z.object({
  vault: Address,
  name: z.string(),
  link: z.string().nullable(),
  shares: Uint,
  valueUSDG: Uint.optional(),
  withdrawableNowUSDG: Uint.optional(),
  value: Uint.optional(),
  withdrawableNow: Uint.optional(),
  claimsReady: z.int(),
  rewards: Uint,
  asset: TokenRef,
})
