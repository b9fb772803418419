import { zeroAddress } from 'viem'
import { CashOutInput } from '../../../schemas/swaps.ts'
import { formatMoney, larger, money, parseAmount } from '../../amount.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { orNull, read } from '../../contract.ts'
import { type Context, defineTransaction } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { summary } from '../../steps.ts'
import { tokenAt } from '../../tokens.ts'
import { checkApprovalUnused, supportsAutoSettlement } from '../loanApproval.ts'
import { BPS } from '../loanMath.ts'
import { checkRunning, type Loan, readOwnLoan, resolveLoanKey } from '../loans.ts'
import * as market from '../market.ts'
import { quoteLargest } from '../rates.ts'
import { chooseSale } from './chooseSale.ts'
import { cashoutRouterAt, OFF_MARKET_BPS } from './valuation.ts'

const DEFAULT_SLIPPAGE_BPS = 50

export const cashOut = defineTransaction({
  action: 'cash_out',
  tool: 'gage_cash_out',
  toolset: 'gage',
  title: 'Cash a loan out',
  description:
    "Sells a running loan's whole pledge, repays the loan from the proceeds and pays the rest to the wallet, in one transaction. The wallet needs no cash for it. gage keeps 0.5% of that rest.",
  input: CashOutInput,
  isOffered: ({ gage }) => gage.generations.some(({ cashoutRouter }) => cashoutRouter),

  resolve(input, network) {
    const key = resolveLoanKey(input, network)
    const asset = tokenAt(network, market.generationOf(network, key.engine).asset)
    const minNet = input.minNet === undefined ? 0n : parseAmount(input.minNet, asset, { name: 'minNet' })
    return { ...key, maxSlippageBps: input.maxSlippageBps ?? DEFAULT_SLIPPAGE_BPS, minNet: String(minNet) }
  },

  *plan(request, context, agreed) {
    const { engine, loanId, minNet } = request
    const loan = yield* readOwnLoan(context, { engine, loanId })
    const { generation, asset, state } = loan
    const router = generation.cashoutRouter
    if (!router || loan.token === asset.token) throw refusal('CASHOUT_CLOSED')
    if (state !== 'ACTIVE') throw refusal('NOT_RUNNING', { loanId, state })
    checkRunning(loan, context, 'NOT_REPAYABLE')
    const { admits } = yield* read(context.head.number, {
      ...market.identityChecks(generation),
      admits: orNull(cashoutRouterAt(router).executorAllowed(zeroAddress)),
    })
    // A router without this view is too old to sell through an aggregator.
    if (admits === null) throw refusal('CASHOUT_CLOSED')
    yield* checkApprovalUnused(loan, router, context)

    const position = { ...loan.pledge, ...request, router, collateral: `${loan.collateral}`, cap: `${loan.cap}`, asset }
    // gage-mcp documents `details.net` and sends `details.details.net`.
    const tooLow = (net: bigint): Error =>
      net < BigInt(minNet)
        ? refusal('BELOW_MIN_NET', { net: `${net}`, minNet, details: { net: `${net}` } })
        : refusal('TERMS_CHANGED', { term: 'minimumNet' })
    const floor = larger(BigInt(minNet), BigInt(`${agreed?.minimumNet ?? 0}`))
    const { sale, steps, bounds, matchesPool } = yield* chooseSale(position, { floor, tooLow }, context)
    // One reply may not set both the price and its floor. A pool is the weaker witness, since it may be thin.
    const isConfirmed =
      minNet !== '0' || ((yield* isNearValue(sale.gross - sale.financeFee, loan, context)) ?? matchesPool)
    if (!isConfirmed) throw refusal('SALE_UNCONFIRMED', { net: money(sale.net, asset) })
    return {
      view: {
        ...position,
        gross: String(sale.gross),
        financeFee: String(sale.financeFee),
        fee: String(sale.fee),
        net: String(sale.net),
        minimumNet: String(sale.minimumNet),
        source: sale.source,
        enablesAutoSettlement: supportsAutoSettlement(loan) && steps.some(({ name }) => name === 'approve_loan'),
      },
      steps,
      bounds,
      charges: [],
      payouts: { [asset.token]: String(sale.minimumNet) },
    }
  },

  drifts: { atLeast: ['minimumNet'] },

  *rebuild(view, context) {
    const planned = { floor: BigInt(view.minimumNet), tooLow: () => refusal('PRICE_MOVED') }
    return (yield* chooseSale(view, planned, context)).sale.step
  },

  describe: (view) => ({
    summary: summary(`Cash out loan ${view.loanId}`, {
      Sell: formatMoney(money(view.collateral, view)),
      Repay: formatMoney(money(view.cap, view.asset)),
      'Receive about': formatMoney(money(view.net, view.asset)),
      'Receive at least': formatMoney(money(view.minimumNet, view.asset)),
    }),
    notes: [
      'The pledge is sold, and does not come back.',
      ...(view.enablesAutoSettlement
        ? [
            "Approving this one-day loan also consents to automatic settlement: if the sale stops after the approval, gage's keeper sells the collateral in the last 15 minutes, without minNet, unless the loan is repaid first.",
          ]
        : []),
    ],
  }),
})

/** Whether the rates service, which has no part in the sale, puts the pledge at not much more. It may not say. */
function* isNearValue(proceeds: bigint, loan: Loan, { network: { gage } }: Context): Asking<boolean | undefined> {
  const { asset, token, collateral } = loan
  const lender = gage.generations.find((set) => set.asset === asset.token && !set.retired)
  const term = gage.offeredTerms?.[0] ?? loan.term
  const quote = lender && (yield* attempt(quoteLargest(lender, { token, collateral, term })))
  if (!quote || !succeeded(quote)) return undefined
  return proceeds * quote.collateral * BPS >= quote.valueUSDG * collateral * (BPS - OFF_MARKET_BPS)
}
