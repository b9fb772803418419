import { z } from 'zod'
import { Holding } from './earn.ts'
import { Address, AmountText, Seconds, Uint } from './primitives.ts'
import { TokenRef } from './results.ts'

const TokenName = z.string().regex(/^(?:0x[0-9a-fA-F]{40}|[\w.$-]{1,32})$/, 'expected a token address or symbol')
const amount = (what: string, like = '1.5 NVDA') => AmountText.describe(`${what}: base units, or like "${like}".`)

const token = TokenName.describe('The token to pledge: its address or symbol.')
const lendAsset = TokenName.optional().describe('The token to borrow. Default: USDG.')
const term = z
  .int()
  .min(1)
  .max(2 ** 32 - 1)
  .describe('Seconds: 604800 is 7 days, 1814400 is 21.')

export const BorrowInput = z.strictObject({
  token,
  collateral: amount('How much to pledge'),
  principal: amount('How much lenders put up', '50 USDG'),
  cap: amount('The one fixed repayment', '50.2 USDG'),
  term,
  lendAsset,
})

export const BorrowQuoteInput = z
  .strictObject({
    token,
    term,
    wallet: Address.optional().describe('Who would borrow.'),
    lendAsset,
    maxCollateral: amount('For the largest loan on at most this pledge').optional(),
    collateral: amount('For an exact loan, the pledge').optional(),
    principal: amount('For an exact loan, the principal', '50 USDG').optional(),
  })
  .refine(
    ({ maxCollateral, collateral, principal }) => (maxCollateral ? !collateral && !principal : collateral && principal),
    'give either maxCollateral, or both collateral and principal',
  )

export const LoanInput = z.strictObject({
  loanId: Uint.describe("The loan's id, as text."),
  engine: Address.optional().describe('The core that holds the loan. Default: the current USDG core.'),
})

export const RollInput = LoanInput.extend({
  term: term.optional().describe("The new term in seconds. Default: the old loan's."),
})

export const NoInput = z.strictObject({})

export const BorrowQuote = z.object({
  summary: z.string(),
  pledge: Uint,
  collateralValueUSDG: Uint.optional(),
  collateralValue: Uint.optional(),
  principal: Uint,
  receive: Uint,
  originationFee: Uint,
  repay: Uint,
  costBps: z.number(),
  ltvBps: z.number().nullable(),
  term: Seconds,
  asset: TokenRef,
  prepare: BorrowInput.extend({ action: z.literal('borrow') }),
  note: z.string(),
  vaultsThatCanFund: z.int().optional(),
  expiresAt: Seconds.optional(),
  mode: z.literal('exact').optional(),
  fundsNow: z.boolean().optional(),
  accepted: z.boolean().nullable().optional(),
  waitsFor: z.string().nullable().optional(),
  largestAccepted: Uint.nullable().optional(),
})

export const LOAN_STATES = ['NONE', 'FUNDING', 'ACTIVE', 'REPAID', 'DEFAULTED', 'CANCELLED', 'UNKNOWN'] as const

export const LoanReport = z.object({
  engine: Address,
  loanId: Uint,
  state: z.enum(LOAN_STATES),
  borrower: Address,
  reclaimRightHolder: Address.nullable(),
  token: Address,
  symbol: z.string().nullable(),
  collateral: Uint,
  principal: Uint,
  repay: Uint,
  costBps: z.number(),
  term: Seconds,
  fundedQuarters: z.int(),
  fundingDeadline: Seconds.nullable(),
  fundedAt: Seconds.nullable(),
  endsAt: Seconds.nullable(),
  lenders: z.array(Address),
  actions: z.array(z.string()),
  closedBy: z.enum(['roll', 'cash_out']).nullable(),
  autoRoll: z
    .object({
      borrower: Address,
      executor: Address,
      term: Seconds,
      window: Seconds,
      rollsLeft: z.int(),
      withRewards: z.boolean(),
      until: Seconds,
      maxCost: Uint,
      maxTopUp: Uint,
    })
    .nullable(),
  /** Why the holder's standing roll cannot execute. The code `READ_FAILED` means that it could not be checked. */
  autoRollBlocker: z.object({ code: z.string(), message: z.string() }).nullable(),
  /** The holder of this one-day loan has consented to its sale by gage's keeper in the last 15 minutes. */
  autoSettles: z.boolean(),
  asset: TokenRef,
})

export const WalletReport = z.object({
  wallet: Address,
  eth: Uint,
  usdg: Uint,
  tokens: z.array(TokenRef.extend({ balance: Uint })),
  note: z.string(),
})

export const AutoRollInput = LoanInput.extend({
  maxCost: amount(
    'The most that each roll may cost, fee included (default: about twice its cost today)',
    '2 USDG',
  ).optional(),
})

export const CollectInput = z.strictObject({
  vault: Address.optional().describe('Only needed for a vault that an earlier result named as not fully read.'),
})

export const PortfolioInput = z.strictObject({ wallet: Address.optional().describe("Default: the agent's own.") })

/** What could not be read. The rest of a result holds without it. */
export const Gap = z.object({
  what: z.enum(['loans', 'rolls or rewards', 'vaults', 'pockets']),
  of: Address,
  code: z.string(),
})
export type Gap = z.output<typeof Gap>

export const Portfolio = z.object({
  wallet: Address,
  loans: z.array(
    LoanReport.pick({
      engine: true,
      loanId: true,
      state: true,
      symbol: true,
      collateral: true,
      principal: true,
      repay: true,
      endsAt: true,
      closedBy: true,
      autoRollBlocker: true,
      asset: true,
    }).extend({
      /** It is running and ends within a day. */
      nearEnd: z.boolean(),
      sgageClaimable: Uint,
      /** It has a standing roll, and every precondition of that roll holds. */
      autoRoll: z.boolean(),
    }),
  ),
  earn: z.array(Holding),
  usdgCredit: Uint,
  credits: z.array(TokenRef.extend({ amount: Uint })),
  partial: z.boolean(),
  unread: z.array(Gap),
  note: z.string(),
})

const Terms = z.array(z.object({ seconds: Seconds, days: z.number() }))

export const Capabilities = z.object({
  service: z.string(),
  chainId: z.int(),
  contracts: z.object({ usdg: Address, core: Address, factory: Address.nullable(), loopRouter: Address.nullable() }),
  terms: Terms,
  originationFeeBps: z.int(),
  newLoansPaused: z.boolean(),
  usdgDecimals: z.int(),
  actions: z.array(z.string()),
  rules: z.array(z.string()),
  app: z.string().nullable(),
  lendAssets: z.array(
    TokenRef.extend({ stable: z.boolean(), core: Address, factory: Address.nullable(), terms: Terms }),
  ),
})

export const AssetList = z.object({
  assets: z.array(
    TokenRef.extend({
      name: z.string(),
      lane: z.enum(['STOCK', 'ETH', 'MEME']),
      allowed: z.boolean(),
      minAmount: Uint,
      maxPerLoan: Uint.nullable(),
      leverage: z.boolean(),
      link: z.string().nullable(),
      asset: TokenRef,
    }),
  ),
})
