import type { Step } from '../../../schemas/plan.ts'
import type { Address } from '../../../schemas/primitives.ts'
import { CashoutSale } from '../../../schemas/swaps.ts'
import { divideUp, larger } from '../../amount.ts'
import type { Asking } from '../../ask.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { step } from '../../steps.ts'
import { BPS } from '../loanMath.ts'
import type { LoanKey } from '../loans.ts'
import { askRoute, cashoutRouterAt, checkRoute, flashFeeOn } from './valuation.ts'

/** gage's part of what is left once the loan is repaid. */
const FEE_BPS = 50n
/** The router takes no later deadline. */
const LONGEST_DEADLINE_SECONDS = 900
/** A route may always have this much slippage of its own, since `minimumNet` is the bound that counts. */
const NARROWEST_CALL_BPS = 5

/** The loan to sell, and how far the net may slip. */
export type Position = LoanKey &
  Record<'router' | 'token', Address> &
  Record<'collateral' | 'cap', string> & { asset: { token: Address }; maxSlippageBps: number }

export type Sale = Record<'gross' | 'financeFee' | 'fee' | 'net' | 'minimumNet', bigint> & {
  source: string
  step: Step
}

/** Asks for a sale of the whole pledge, works its figures out afresh, and builds it to pay no less than `floor`. */
export function* quoteSale(
  position: Position,
  asked: { floor: bigint; sources?: 'pools' },
  context: Context,
): Asking<Sale> {
  const { wallet, head } = context
  const { engine, loanId, router, token, maxSlippageBps } = position
  const [collateral, cap] = [BigInt(position.collateral), BigInt(position.cap)]
  const query = { engine, loanId, slippageBps: maxSlippageBps, sources: asked.sources }
  const route = yield* askRoute('/quote/cashout-sale', query, CashoutSale)
  const { amountOut: gross, minOut, callSlippageBps, deadline, executor, data, lender } = route
  const financeFee = flashFeeOn(cap, route)
  const feeOn = (proceeds: bigint): bigint => ((proceeds - cap - financeFee) * FEE_BPS) / BPS
  const netOf = (proceeds: bigint): bigint => proceeds - cap - financeFee - feeOn(proceeds)

  if (netOf(minOut) <= 0n) throw refusal('NO_SALE')
  const swap = { tokenIn: token, amountIn: collateral, tokenOut: position.asset.token, recipient: router }
  const checks = {
    loan: route.engine === engine && route.router === router && route.loanId === BigInt(loanId) && route.cap === cap,
    pledge: route.token === token && route.amountIn === collateral,
    lifetime: deadline <= head.timestamp + LONGEST_DEADLINE_SECONDS,
    cost: route.flashFee === financeFee,
    slippage: callSlippageBps <= Math.max(maxSlippageBps, NARROWEST_CALL_BPS),
    minimum: minOut === (gross * (BPS - BigInt(callSlippageBps))) / BPS && route.netAtMinimum === netOf(minOut),
  }
  const source = yield* checkRoute(route, swap, checks, context)

  // The debt is fixed, so slippage on the gross would be many times larger on what the wallet receives.
  const net = netOf(gross)
  const minimumNet = [divideUp(net * (BPS - BigInt(maxSlippageBps)), BPS), netOf(minOut), asked.floor].reduce(larger)
  const call = cashoutRouterAt(router).cashOutVia({
    loanId: BigInt(loanId),
    recipient: wallet,
    minimumNet,
    maxFinanceFee: financeFee,
    deadline: BigInt(deadline),
    minUsdgOut: minOut,
    executor,
    data,
    ...lender,
  })
  const quote = { issuedAt: head.timestamp, expiresAt: deadline }
  const figures = { gross, financeFee, fee: feeOn(gross), net, minimumNet }
  return { ...figures, source, step: step('cash_out', call, { loanId, final: true, quote }) }
}
