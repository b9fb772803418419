import { formatMoney, type Money } from '../amount.ts'
import { RETRYABLE, type Wordings } from './wording.ts'

export const SWAP_WORDINGS = {
  LEVERAGE_CLOSED: () => ['gage opens no loop in this asset here now.', 'Loop with USDG, or take a plain loan.'],
  PRICE_ABOVE_LIMIT: ({ costBps, maxCostBps }: Record<'costBps' | 'maxCostBps', number>) => [
    `This loan now costs ${costBps} bps, and maxCostBps is ${maxCostBps}.`,
    'Get a fresh quote.',
  ],
  NO_LEVERAGE_POOL: ({ token }: { token: string }) => [
    `gage knows no pool of ${token} and USDG, so it cannot be looped.`,
    'Take a plain loan on it, or loop another token.',
  ],
  POOL_TOO_THIN: ({ buy }: { buy: Money }) => [
    `No pool or aggregator can sell ${formatMoney(buy)} now.`,
    'Put in less, or lower the multiple.',
  ],
  PRICE_OFF_MARKET: ({ cost, value }: { cost: Money; value: Money }) => [
    `The purchase could cost ${formatMoney(cost)}, and gage values it at ${formatMoney(value)}.`,
    'One of the two is wrong, or the market is too thin. Try less, or later.',
  ],
  MULTIPLE_TOO_HIGH: ({ cost, spendable }: { cost: Money; spendable: Money }) => [
    `The purchase could cost ${formatMoney(cost)}, and the loan can pay ${formatMoney(spendable)}.`,
    'Lower the multiple.',
  ],

  NOT_RUNNING: ({ loanId, state }: { loanId: string; state: string }) => [
    `Loan ${loanId} is ${state}, so it cannot be cashed out.`,
    'Read the loan to see what it allows.',
  ],
  CASHOUT_CLOSED: () => ['This loan cannot be cashed out.', 'Repay it before it ends.'],
  NO_SALE: (details?: { field: string }) => [
    details
      ? `The sale that gage offered has the wrong ${details.field}.`
      : 'gage found no sale that repays this loan.',
    'Try again, or repay the loan before it ends.',
    RETRYABLE,
  ],
  // gage-mcp documents `details.net` and sends `details.details.net`, so its callers may read either.
  BELOW_MIN_NET: ({ net, minNet }: { net: string; minNet: string; details: { net: string } }) => [
    `The sale nets ${net} base units, and minNet is ${minNet}.`,
    'Wait for a better price, or lower minNet.',
  ],
  SALE_BELOW_ROUTE: ({ net, poolNet }: { net: Money; poolNet: Money }) => [
    `The sale nets ${formatMoney(net)}, and one of gage's own pools would net ${formatMoney(poolNet)}.`,
    'Try later, or repay the loan and sell the pledge elsewhere.',
  ],
  SALE_UNCONFIRMED: ({ net }: { net: Money }) => [
    `The sale nets ${formatMoney(net)}, and no second source confirms that price.`,
    'Find the price elsewhere, and give the least that is acceptable as minNet.',
  ],

  NO_ENTRY: () => ['gage has no ERC-8004 entry on this network.', 'Rate it on mainnet.'],
  OWN_ENTRY: () => ["This wallet owns or operates gage's entry.", 'Only others may rate it.'],
  ALREADY_RATED: () => ['This wallet has already rated gage.', 'Nothing more is needed.'],
} satisfies Wordings
