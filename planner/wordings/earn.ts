import { formatMoney, type Money } from '../amount.ts'
import { RETRYABLE, type Wordings } from './wording.ts'

export const EARN_WORDINGS = {
  UNKNOWN_VAULT: ({ vault }: { vault: string }) => [
    `${vault} is not a vault of any of this network's gage factories.`,
    'Take one from gage_earn_vaults.',
  ],
  WRONG_ASSET: ({ symbol }: { symbol: string }) => [`This vault takes ${symbol}.`, `Give the amount in ${symbol}.`],
  FUNDING_CLOSED: () => ['This vault is not lending, so a deposit would earn nothing.', 'Choose another.'],
  PAUSED: () => ['This vault takes no deposits now.', 'Choose another; withdrawing still works.'],
  IMPAIRED: () => ["This vault's shares are backed by nothing.", 'Choose another.'],
  BELOW_MINIMUM: ({ minimum }: { minimum: Money }) => [
    `The smallest deposit is ${formatMoney(minimum)}.`,
    'Deposit more.',
  ],
  CAP_EXCEEDED: () => ['This vault cannot issue that many shares.', 'Deposit less.'],
  ZERO_SHARES: () => ['This deposit would buy no share.', 'Deposit more.'],
  EXCEEDS_BALANCE: ({ held }: { held: Money }) => [
    `The wallet holds ${formatMoney(held)} of this vault.`,
    'Ask for no more than that.',
  ],
  INSUFFICIENT_LIQUIDITY: () => [
    "This vault's assets are lent, or in a reserve that cannot pay now.",
    'Try again later, or when a loan has ended.',
    RETRYABLE,
  ],
  TOO_SMALL: () => ['These shares are worth less than one base unit.', 'Withdraw more, or leave them.'],
} satisfies Wordings
