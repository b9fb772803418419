import { RedeemInput } from '../../../schemas/earn.ts'
import { formatMoney, money, parseAmount, smaller } from '../../amount.ts'
import { defineTransaction } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { step, summary } from '../../steps.ts'
import { readNames } from './readNames.ts'
import { DEFAULT_SLIPPAGE_BPS, floorFor, getRedeemableAssets, redeemable, SHARES, worth } from './shareMath.ts'
import { extraGasFor, readVault, settlement, vaultAt } from './vaults.ts'

export const earnRedeem = defineTransaction({
  action: 'earn_redeem',
  tool: 'gage_earn_redeem',
  toolset: 'gage',
  title: 'Withdraw from a vault',
  description:
    "Sells a vault's shares back to it, as far as its free cash goes. Earnings outside the share price come by gage_collect.",
  input: RedeemInput,
  exit: true,

  resolve: ({ vault, shares, maxSlippageBps = DEFAULT_SLIPPAGE_BPS }) => ({
    vault,
    shares: shares && String(parseAmount(shares, SHARES, { name: 'shares' })),
    maxSlippageBps,
  }),

  *plan(request, context, agreed) {
    const vault = yield* readVault(request.vault, context)
    const { address, asset, held } = vault
    const asked = BigInt(request.shares ?? held)
    if (held === 0n || asked > held)
      throw refusal('EXCEEDS_BALANCE', { held: money(held, { token: address, ...SHARES }) })
    const name = (yield* readNames(context))(vault)
    const viewOf = (shares: bigint, minAssets: bigint) => ({
      vault: address,
      name,
      shares: String(shares),
      assets: String(worth(vault, shares)),
      minAssets: String(minAssets),
      all: shares === held,
      isCut: shares < asked,
      asset,
    })
    if (vault.isSettlementDue) return { view: viewOf(asked, 0n), charges: [], ...(yield* settlement(vault, context)) }

    const shares = smaller(asked, redeemable(vault, held))
    const assets = worth(vault, shares)
    if (assets === 0n)
      throw refusal(worth(vault, asked) > getRedeemableAssets(vault, held) ? 'INSUFFICIENT_LIQUIDITY' : 'TOO_SMALL')
    const minAssets = floorFor(assets, request.maxSlippageBps, agreed?.minAssets)
    const extraGas = yield* extraGasFor(vault, context)
    return {
      view: viewOf(shares, minAssets),
      steps: [step('withdraw', vaultAt(address).redeem(shares, minAssets), { final: true, extraGas })],
      bounds: { outflows: { [address]: String(shares) }, tokenIds: [], approvals: [] },
      charges: [],
    }
  },

  drifts: { atMost: ['shares'], atLeast: ['minAssets'] },

  describe: (view) => ({
    summary: summary(`Withdraw about ${formatMoney(money(view.assets, view.asset))}`, {
      Vault: view.vault,
      Sell: formatMoney(money(view.shares, { token: view.vault, ...SHARES })),
      'Receive at least': formatMoney(money(view.minAssets, view.asset)),
    }),
    notes: view.isCut
      ? [
          'This is all that the vault can pay now. The other shares stay until its loans end or its reserve can pay more.',
        ]
      : [],
  }),
})
