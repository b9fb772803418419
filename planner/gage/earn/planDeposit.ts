import { DepositInput } from '../../../schemas/earn.ts'
import { formatMoney, money, parseAmount } from '../../amount.ts'
import { read } from '../../contract.ts'
import { defineTransaction } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { approve, erc20At, step, summary } from '../../steps.ts'
import { findToken, tokenAt } from '../../tokens.ts'
import { checkBalance } from '../market.ts'
import { readNames } from './readNames.ts'
import { DEFAULT_SLIPPAGE_BPS, floorFor, MAX_SHARES, SHARES, sharesFor } from './shareMath.ts'
import { extraGasFor, readVault, settlement, vaultAt } from './vaults.ts'

export const earnDeposit = defineTransaction({
  action: 'earn_deposit',
  tool: 'gage_earn_deposit',
  toolset: 'gage',
  title: 'Deposit into a vault',
  description:
    "Buys shares of a vault that funds gage's loans. They can lose value when a loan defaults, and can be withdrawn only while the vault has free cash.",
  input: DepositInput,

  resolve({ vault, amount, maxSlippageBps = DEFAULT_SLIPPAGE_BPS }, network) {
    // Only the chain knows the vault's asset, so an amount is read by its own symbol and checked later.
    const [, symbol] = amount.split(' ')
    const unit = symbol === undefined ? undefined : findToken(network, symbol)
    const raw = parseAmount(amount, unit ?? tokenAt(network, network.gage.usdg), { name: 'amount' })
    return { vault, amount: String(raw), token: unit?.token, maxSlippageBps }
  },

  *plan(request, context, agreed) {
    const { network, wallet, head } = context
    const amount = BigInt(request.amount)
    const vault = yield* readVault(request.vault, context)
    const { address, asset, feeBps } = vault
    const minimum = 10n ** BigInt(asset.decimals)
    if (request.token && request.token !== asset.token) throw refusal('WRONG_ASSET', { symbol: asset.symbol })
    if (!vault.lends) throw refusal('FUNDING_CLOSED')
    if (vault.paused) throw refusal('PAUSED')
    if (amount < minimum) throw refusal('BELOW_MINIMUM', { minimum: money(minimum, asset) })
    const { balance, allowance } = yield* read(head.number, {
      balance: erc20At(asset.token).balanceOf(wallet),
      allowance: erc20At(asset.token).allowance(wallet, address),
    })
    checkBalance(balance, amount, asset)

    const view = {
      vault: address,
      name: (yield* readNames(context))(vault),
      amount: request.amount,
      minShares: '0',
      feeBps,
      asset,
    }
    const charges = asset.token === network.gage.usdg ? [{ budget: 'deposit' as const, amount: request.amount }] : []
    if (vault.isSettlementDue) return { view, charges, ...(yield* settlement(vault, context)) }

    if (vault.supply > 0n && vault.assets === 0n) throw refusal('IMPAIRED')
    const shares = sharesFor(vault, amount)
    const minShares = floorFor(shares, request.maxSlippageBps, agreed?.minShares)
    if (minShares === 0n) throw refusal('ZERO_SHARES')
    if (vault.supply + shares > MAX_SHARES) throw refusal('CAP_EXCEEDED')
    const { steps, approval } = approve({ token: asset.token, spender: address, amount, allowance })
    const extraGas = yield* extraGasFor(vault, context)
    return {
      view: { ...view, minShares: String(minShares) },
      steps: [...steps, step('deposit', vaultAt(address).deposit(amount, minShares), { final: true, extraGas })],
      bounds: { outflows: { [asset.token]: request.amount }, tokenIds: [], approvals: [approval] },
      opens: { asset: asset.token, amount: request.amount },
      charges,
    }
  },

  drifts: { atMost: ['feeBps'], atLeast: ['minShares'] },

  describe: (view) => ({
    summary: summary(`Deposit ${formatMoney(money(view.amount, view.asset))}`, {
      Vault: view.vault,
      'Receive at least': formatMoney(money(view.minShares, { token: view.vault, ...SHARES })),
      'Its fee': `${view.feeBps / 100}% of interest`,
    }),
    notes: [],
  }),
})
