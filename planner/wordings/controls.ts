import { formatMoney, type Money } from '../amount.ts'
import { again, RETRYABLE, type Wordings } from './wording.ts'

type OverLimit = { setting: string; asked: Money; limit: Money; left: Money }

export const CONTROL_WORDINGS = {
  FROZEN: () => [
    'The owner has frozen this wallet. Only repaying, cancelling, redeeming and collecting are open.',
    'Have the owner run `tallystick unfreeze`.',
  ],
  POLICY_CHANGED: ({ id }: { id: string }) => [
    'The owner changed the policy while this call ran.',
    `${again(id)} to be judged by the new one.`,
    RETRYABLE,
  ],
  ASSET_NOT_CAPPED: ({ kind, key, asked }: { kind: string; key: string; asked: Money }) => [
    `The policy has no cap on ${asked.symbol}, so it allows no ${kind} in it.`,
    `To allow this one, have the owner add: tokens: { ${key}: { perAction: ${formatMoney(asked)}, perDay: ${formatMoney(asked)} } }`,
  ],
  DEBT_LIMIT: ({ setting, asked, limit, left }: OverLimit) => [
    `To borrow ${formatMoney(asked)} would pass the limit of ${formatMoney(limit)} on all open loans, of which ${formatMoney(left)} is left.`,
    `Ask for less, repay a loan, or have the owner raise ${setting}.`,
  ],
  RISK_LIMIT: ({ setting, asked, limit, left }: OverLimit) => [
    `To pledge ${formatMoney(asked)} would pass the limit of ${formatMoney(limit)} in all open loans, of which ${formatMoney(left)} is left.`,
    `Pledge less, repay a loan, or have the owner raise ${setting}.`,
  ],
  LOANS_UNREADABLE: ({ engine }: { engine: string }) => [
    `The wallet's loans on ${engine} could not be read, so the limits on open loans cannot be checked.`,
    'Try again, or use another node.',
    RETRYABLE,
  ],
  APPROVAL_NEEDED: ({ id }: { id: string }) => [
    'A person has to approve this first.',
    `Have the owner run \`tallystick approve\` for the id "${id}", then repeat the request within the hour.`,
  ],
  APPROVAL_DECLINED: () => ['A person was asked, and did not approve this.', 'Ask the owner before trying again.'],
  APPROVAL_GONE: ({ id }: { id: string }) => [
    `No request "${id}" is waiting on those terms: it has expired, or was answered or asked anew.`,
    'Run `tallystick approve` to see what is waiting.',
  ],
  NOT_RESUMABLE: ({ id }: { id: string }) => [
    `No transaction request "${id}" is unfinished on this network.`,
    'Run `tallystick log` to see what became of it. A payment is resumed by repeating it.',
  ],
  BAD_RECIPIENT: ({ to }: { to: string }) => [
    `${to} is the wallet itself, the zero address or a contract of this network, where the money would be lost.`,
    'Name an address that you control.',
  ],
} satisfies Wordings
