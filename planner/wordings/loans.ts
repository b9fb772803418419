import { formatMoney, type Money } from '../amount.ts'
import { formatDuration } from '../time.ts'
import { RETRYABLE, type Wordings } from './wording.ts'

type Loan = { loanId: string }

/** `isRoll` marks a listing rule that blocks the roll of an existing loan, whose collateral cannot be changed. */
type ListingRule = { isRoll?: true }

const REPAY_INSTEAD = 'The loan cannot be rolled unless that changes: repay it with reclaim before it ends.'
const RENEW_INSTRUCTION = 'Call auto_roll again.'

const getNextStep = ({ isRoll }: ListingRule, nextStep: string, nextStepForRoll = REPAY_INSTEAD): string =>
  isRoll === true ? nextStepForRoll : nextStep

export const LOAN_WORDINGS = {
  UNSUPPORTED_COLLATERAL: ({ token, ...rule }: { token: string } & ListingRule) => [
    `gage does not take ${token} as a pledge for this loan.`,
    getNextStep(rule, 'Pledge another token.'),
  ],
  UNKNOWN_LEND_ASSET: ({ token }: { token: string }) => [
    `gage does not lend ${token} here.`,
    'Leave out lendAsset to borrow USDG.',
  ],
  UNKNOWN_ENGINE: ({ engine }: { engine: string }) => [
    `${engine} is not one of this network's gage cores.`,
    'Use the engine that came with the loan id.',
  ],
  ASSET_CHANGED: ({ engine }: { engine: string }) => [
    `Core ${engine} does not match the network's data.`,
    'Load newer addresses.',
  ],
  LISTINGS_PAUSED: (rule: ListingRule = {}) => [
    'gage has paused new loans on this core, permanently if it has replaced the core.',
    getNextStep(rule, 'Try later; repaying still works.'),
  ],
  TERM_NOT_ALLOWED: ({ allowed, ...rule }: { allowed: number[] } & ListingRule) => [
    'gage does not offer that term.',
    `${getNextStep(rule, 'Use one of these', 'Repay the loan, or call roll with one of these as term')}, in seconds: ${allowed.map((term) => `${term} (${formatDuration(term)})`).join(', ')}.`,
  ],
  INVALID_TERMS: () => [
    'The principal must be at least 4 base units, and the cap more than the principal.',
    'Take both from a quote.',
  ],
  COLLATERAL_BELOW_MINIMUM: ({ minimum, ...rule }: { minimum: Money } & ListingRule) => [
    `The smallest pledge is ${formatMoney(minimum)}.`,
    getNextStep(rule, 'Pledge more. An amount with no symbol is in base units.'),
  ],
  COLLATERAL_ABOVE_MAXIMUM: ({ maximum, ...rule }: { maximum: Money } & ListingRule) => [
    `The largest pledge is ${formatMoney(maximum)}.`,
    getNextStep(rule, 'Pledge less.'),
  ],
  PRINCIPAL_TOO_HIGH: ({ maxPrincipal }: { maxPrincipal: string }) => [
    `This pledge supports at most ${maxPrincipal} base units of principal.`,
    'Borrow less or pledge more.',
  ],
  INSUFFICIENT_BALANCE: ({ needed, held }: { needed: Money; held: Money }) => [
    `This needs ${formatMoney(needed)}, and the wallet holds ${formatMoney(held)}.`,
    'Collect what the wallet is owed, or add funds.',
  ],
  TERMS_NOT_ACCEPTED: () => ['No vault would fund a loan on these terms.', 'Get a fresh quote and use its terms.'],
  LOAN_NOT_FOUND: ({ loanId }: Loan) => [`There is no loan ${loanId} on this core.`, 'Check loanId and engine.'],
  NOT_FOUND: ({ loanId }: Loan) => [`There is no public loan ${loanId} on this core.`, 'Check loanId and engine.'],
  NOT_YOUR_LOAN: ({ loanId }: Loan) => [`This wallet does not hold loan ${loanId}.`, 'Check loanId and engine.'],
  NOT_REPAYABLE: ({ loanId, state }: Loan & { state: string }) => [
    `Loan ${loanId} is ${state}, so it cannot be repaid.`,
    'Read the loan to see what it allows.',
  ],
  NOT_ROLLABLE: ({ loanId, state }: Loan & { state: string }) => [
    `Loan ${loanId} is ${state}, so it cannot be rolled.`,
    'Read the loan to see what it allows.',
  ],
  TERM_ENDED: ({ loanId }: Loan) => [
    `Loan ${loanId} has ended, and its pledge belongs to the lenders.`,
    'Nothing more is owed.',
  ],
  ROLLOVER_CLOSED: ({ autoSettles }: { autoSettles?: true } = {}) =>
    autoSettles === true
      ? [
          "This one-day loan is approved for automatic settlement by gage's keeper, and a roll would remove that consent.",
          'Repay it with reclaim, sell it with cash_out, or let the keeper sell it in its last 15 minutes.',
        ]
      : ['Loans on this core cannot be rolled.', 'Repay it before it ends.'],
  ROUTER_NOT_ADMITTED: () => ["gage's registry no longer admits the rollover router.", REPAY_INSTEAD],
  FILLER_NOT_ADMITTED: () => ["gage's factory no longer admits the rollover router as a filler.", REPAY_INSTEAD],
  FILLS_CLOSED: () => ['gage has closed fills on this core, so no vault can fund a new loan.', REPAY_INSTEAD],
  ASSET_OPEN_CAP: ({ exposure, maximum }: Record<'exposure' | 'maximum', Money>) => [
    `This core's open loans hold ${formatMoney(exposure)}, above its exposure cap of ${formatMoney(maximum)}.`,
    REPAY_INSTEAD,
  ],
  COLLATERAL_PAUSED: ({ token }: { token: string }) => [`The issuer has paused transfers of ${token}.`, REPAY_INSTEAD],
  AUTO_ROLL_EXPIRED: () => ['The instruction expires before the keeper can execute it.', RENEW_INSTRUCTION],
  KEEPER_REPLACED: () => ["The instruction's executor is not gage's current keeper.", RENEW_INSTRUCTION],
  TOP_UP_TOO_HIGH: ({ topUp, maxTopUp }: Record<'topUp' | 'maxTopUp', Money>) => [
    `The roll's top-up is ${formatMoney(topUp)}, above the instruction's maxTopUp of ${formatMoney(maxTopUp)}.`,
    RENEW_INSTRUCTION,
  ],
  ROLL_NOT_APPROVED: () => ['The rollover router is no longer approved for the loan.', RENEW_INSTRUCTION],
  ROLL_ALLOWANCE_TOO_LOW: ({ required, allowance }: Record<'required' | 'allowance', Money>) => [
    `The rollover router needs an allowance of ${formatMoney(required)}, and has ${formatMoney(allowance)}.`,
    RENEW_INSTRUCTION,
  ],
  ROLL_BALANCE_TOO_LOW: ({ required, available }: Record<'required' | 'available', Money>) => [
    `For the top-ups up to this roll, the wallet needs ${formatMoney(required)} by then, and can pay ${formatMoney(available)}.`,
    'Add funds to the wallet.',
  ],
  APPROVAL_IN_USE: ({ loanId }: Loan) => [
    `The standing roll of loan ${loanId} depends on the loan's ERC-721 approval, which a cash-out would overwrite.`,
    'Call auto_roll to keep the standing roll, or cancel_auto_roll to end it, and then cash_out again.',
  ],
  NOT_CANCELLABLE: ({ loanId, state }: Loan & { state: string }) => [
    `Loan ${loanId} is ${state}, and only a listing can be cancelled.`,
    'Read the loan to see what it allows.',
  ],
  AUTO_ROLL_CLOSED: () => ['This network names no keeper to roll loans.', 'Roll it by hand before it ends.'],
  NO_AUTO_ROLL: ({ loanId }: Loan) => [
    `Loan ${loanId} has no standing roll of this wallet's.`,
    'A roll gives a loan a new id: look in the portfolio.',
  ],
  ROLL_COST_HIGH: ({ cost }: { cost: Money }) => [
    `A roll would cost ${formatMoney(cost)} today, over four times what this loan did.`,
    'To accept that, name maxCost.',
  ],
  MAX_COST_TOO_HIGH: () => [
    "maxCost is more than the loan's principal.",
    'Name what one roll may cost, not what it repays.',
  ],
  MAX_COST_TOO_LOW: ({ minimum }: { minimum: Money }) => [
    `maxCost is less than gage's origination fee of ${formatMoney(minimum)}, which every roll pays.`,
    'Call auto_roll with a higher maxCost, or without one.',
  ],
  UPSTREAM_INVALID: () => ["gage's indexer answered in a form that is not its own.", 'Check its URL.'],
  ROLLOVER_PAUSED: () => ['gage has paused rolls.', 'Try later, or repay the loan before it ends.'],
  PRICE_MOVED: () => [
    'The fresh quote is worse than the one that was planned.',
    'Try again to plan at the new price.',
    RETRYABLE,
  ],
  PLAN_MISMATCH: ({ field }: { field: string }) => [
    `gage's quote has the wrong ${field}.`,
    'It was not used. Check the rates URL.',
  ],
  RATE_LIMITED: () => ['gage is limiting calls to its services.', 'Try again in a minute.', RETRYABLE],
  RATES_UNAVAILABLE: () => ["gage's rates service gave no usable answer.", 'Try again.', RETRYABLE],
} satisfies Wordings
