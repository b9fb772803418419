import { isAddress, zeroAddress } from 'viem'
import { WithdrawInput } from '../../schemas/owner.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import { Address } from '../../schemas/primitives.ts'
import type { TokenRef } from '../../schemas/results.ts'
import { formatMoney, larger, type Money, money, parseAmount, smaller, sum } from '../amount.ts'
import { type Asking, ask } from '../ask.ts'
import { read } from '../contract.ts'
import { readOpenLoans } from '../gage/exposure.ts'
import { checkBalance } from '../gage/market.ts'
import { REPAYMENT_GAS } from '../gage/planReclaim.ts'
import { feesFor } from '../gas.ts'
import { type Context, defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { erc20At, step, summary } from '../steps.ts'
import { ETH, findToken } from '../tokens.ts'

const TRANSFER_GAS = 21_000

export const withdraw = defineTransaction({
  action: 'withdraw',
  tool: 'owner_withdraw',
  toolset: 'owner',
  title: 'Send money back to the owner',
  description: 'Sends one token, or ETH, out of the wallet. No limit or freeze applies, and no agent is offered it.',
  input: WithdrawInput,
  exit: true,

  resolve({ to, token: name, amount }, network) {
    // The decimals of a token that the network does not list are unknown, so it is counted in base units.
    const unlisted = isAddress(name, { strict: false }) && { token: Address.parse(name), symbol: 'units', decimals: 0 }
    const token =
      findToken(network, name) ?? (['ETH', zeroAddress].includes(name.replace(/^eth$/i, 'ETH')) ? ETH : unlisted)
    if (!token) {
      throw new InvalidInputError('The input', [{ path: ['token'], problem: `${network.name} has no such token` }])
    }
    // Any address that the network's data names for a token or a core, in whatever field.
    const contracts = JSON.stringify([network.tokens, network.gage.generations, token.token, zeroAddress])
    if (contracts.includes(to)) throw refusal('BAD_RECIPIENT', { to })
    return { to, unit: token, amount: amount && String(parseAmount(amount, token, { name: 'amount' })) }
  },

  *plan({ to, unit, amount: asked }, context, agreed) {
    if (to === context.wallet) throw refusal('BAD_RECIPIENT', { to })
    const isEth = unit.token === ETH.token
    const { held, free, perLoan } = yield* isEth ? ethIn(context, to) : tokenIn(context, unit)
    // "All" of the ETH grows whenever fees fall, but no more goes than a person was shown.
    const amount = BigInt(asked ?? smaller(free, BigInt(`${agreed?.amount ?? free}`)))
    checkBalance(held, amount, unit)

    const needing = context.network.gage.generations.filter(({ asset }) => isEth || asset === unit.token)
    const { loans, gaps } = yield* readOpenLoans(context, needing)
    const needed = sum(loans.map(({ cap }) => perLoan ?? cap))
    const shortOf: Money | null = held - amount < needed ? money(needed, unit) : null
    const transfer = isEth ? { to, data: '0x' as const, value: `${amount}` } : erc20At(unit.token).transfer(to, amount)
    return {
      view: { ...unit, to, amount: String(amount), shortOf, hasGaps: gaps.length > 0 },
      steps: amount > 0n ? [step('withdraw', transfer, { final: true })] : [],
      bounds: { outflows: { [unit.token]: String(amount) }, tokenIds: [], approvals: [] },
      charges: [],
    }
  },

  describe: (view) => ({
    summary: summary(`Withdraw ${formatMoney(money(view.amount, view))}`, { To: view.to }),
    notes: [
      ...(view.shortOf
        ? [
            `Open loans need ${formatMoney(view.shortOf)} to be repaid, and this leaves less. A loan that is not repaid forfeits its pledge.`,
          ]
        : []),
      ...(view.hasGaps ? ['Not every loan could be read, so some may still need this money.'] : []),
    ],
  }),
  drifts: { atMost: ['amount'] },
})

/** `free` is what "all" means, and `perLoan` what each open loan needs, where that is not its repayment. */
type Funds = { held: bigint; free: bigint; perLoan?: bigint }

function* tokenIn({ wallet, head }: Context, { token }: TokenRef): Asking<Funds> {
  const { held } = yield* read(head.number, { held: erc20At(token).balanceOf(wallet) })
  return { held, free: held }
}

function* ethIn(context: Context, to: Address): Asking<Funds> {
  const { wallet, head } = context
  const quote = yield* ask('gas', { wallet, block: head.number, calls: [{ to, data: '0x', value: '1' }] })
  const [held, { maxFeePerGas }] = [BigInt(quote.balance), feesFor(quote, context)]
  // Half as much again as the estimate: a fifth pads the limit, and the rest is for an estimate that moves.
  const fee = (BigInt(quote.estimate ?? TRANSFER_GAS) * maxFeePerGas * 3n) / 2n
  return { held, free: larger(held - fee, 0n), perLoan: REPAYMENT_GAS * maxFeePerGas }
}
