import { z } from 'zod'
import { BorrowInput, LoanInput } from './gage.ts'
import { Address, AmountText, Hex, Seconds, Uint } from './primitives.ts'

export const HIGHEST_COST_BPS = 5000

const { token, term, lendAsset } = BorrowInput.shape

const LoopInput = z.strictObject({
  token,
  own: AmountText.describe('How much of the token to put in: base units, or like "1.5 NVDA".'),
  multiple: z
    .number()
    .min(1.1)
    .max(3)
    .refine((value) => Math.abs(value * 100 - Math.round(value * 100)) < 1e-9, 'expected at most two decimals')
    .describe('The size of the position against what is put in: 1.5 buys half as much again.'),
  term,
  lendAsset: lendAsset.describe('Only USDG, which is the default.'),
})

export const LeverageQuoteInput = LoopInput.extend({ wallet: Address.optional().describe('Who would borrow.') })

export const LeverageInput = LoopInput.extend({
  maxCostBps: z.int().min(1).max(HIGHEST_COST_BPS).describe("The most that the loan may cost, without gage's fee."),
})

export const CashOutInput = LoanInput.extend({
  maxSlippageBps: z.int().min(1).max(100).optional().describe('How far the net may fall below its quote. Default: 50.'),
  minNet: AmountText.optional().describe('The least to receive, in the loan\'s asset: base units, or like "40 USDG".'),
})

export const FeedbackInput = z.strictObject({ score: z.int().min(0).max(100).describe('From 0, the worst, to 100.') })

export const LeverageQuote = z.object({
  summary: z.string(),
  own: Uint,
  buy: Uint,
  held: Uint,
  principal: Uint,
  repay: Uint,
  costBps: z.number(),
  maxPurchaseCostUSDG: Uint,
  pledgeValueUSDG: Uint,
  expiresAt: Seconds.optional(),
  prepare: LeverageInput.extend({ action: z.literal('leverage') }),
  note: z.string(),
})

// Replies of gage's valuation service. Fields that we do not use, its own sums among them, are ignored.

const Amount = Uint.transform(BigInt)
const whole = (min: number, max: number) => z.union([z.int(), Uint.transform(Number)]).pipe(z.int().min(min).max(max))
const Party = Address.refine((address) => !/^0x0+$/.test(address))

export const Route = z.object({
  chainId: whole(1, Number.MAX_SAFE_INTEGER),
  token: Address,
  amountOut: Amount,
  minOut: Amount,
  executor: Party,
  data: Hex,
  lender: z.object({ flashToken: Party, flashFee: whole(1, 999_999) }),
  deadline: whole(0, 2 ** 40),
})
export type Route = z.output<typeof Route>

export const LoopBuy = Route.extend({
  schema: z.literal('gage-loop-buy-v1'),
  buy: Amount,
  spend: Amount,
  maxCost: Amount,
})

export const CashoutSale = Route.extend({
  schema: z.literal('gage-cashout-sale-v1'),
  engine: Address,
  router: Address,
  loanId: Amount,
  amountIn: Amount,
  cap: Amount,
  flashFee: Amount,
  netAtMinimum: Amount,
  callSlippageBps: whole(1, 10_000),
})
