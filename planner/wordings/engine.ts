import type { NodeFailure, Rejection } from '../../schemas/questions.ts'
import { formatMoney, type Money } from '../amount.ts'
import { describeRejection, getRejectionRemedy, NODE_FAILURES } from './node.ts'
import { again, RETRYABLE, type Wording, type Wordings } from './wording.ts'

/** `budget` is the limit's place in the policy: `borrow`, `tokens.NVDA`. */
type OverLimit = { budget: string; asked: Money; limit: Money; left: Money }

type Pending = { id: string; hash: string; notRepriced?: string; rejection?: Rejection }

const spoken = (step: string): string => `"${step.replaceAll('_', ' ')}"`
const verb = (budget: string): string => (budget.startsWith('tokens.') ? 'spend' : budget)
const overLimit =
  (period: string, setting: string) =>
  ({ budget, asked, limit, left }: OverLimit): Wording => [
    `To ${verb(budget)} ${formatMoney(asked)} would pass the ${period} limit of ${formatMoney(limit)}, of which ${formatMoney(left)} is left.`,
    `Ask for less, wait, or have the owner raise ${budget}.${setting}.`,
  ]

export const ENGINE_WORDINGS = {
  // Limits and retries
  SPEND_LIMIT: ({ budget, asked, limit }: OverLimit) => [
    `${formatMoney(asked)} is more than the ${formatMoney(limit)} that one action may ${verb(budget)}.`,
    `Ask for less, or have the owner raise ${budget}.perAction.`,
  ],
  SPEND_LIMIT_DAY: overLimit('daily', 'perDay'),
  SPEND_LIMIT_WEEK: overLimit('weekly', 'perWeek'),
  SPEND_LIMIT_SESSION: overLimit('session', 'perSession'),
  LIMITS_UNSAFE: () => [
    "gage-mcp's limits folder is not this user's alone, so what it has spent cannot be trusted.",
    'Make the folder yours, with mode 700.',
  ],
  LIMITS_UNREADABLE: () => [
    "gage-mcp's limits folder cannot be read, so what it has spent is unknown.",
    'Fix its permissions.',
  ],
  COST_TOO_HIGH: ({ costBps, maxCostBps }: { costBps: number; maxCostBps: number }) => [
    `With its fee this loan would cost ${costBps / 100}% of its principal, and the limit is ${maxCostBps / 100}%.`,
    'Get a cheaper quote, or have the owner raise borrow.maxCostBps.',
  ],
  TERMS_CHANGED: ({ term }: { term: string }) => [
    `The terms are now worse than in the preview that was agreed to (${term}).`,
    'Preview it again.',
  ],
  ID_REUSED: ({ id }: { id: string }) => [
    `The requestId "${id}" already names a different request.`,
    'Repeat that request unchanged, or choose a new id.',
  ],
  ID_RESERVED: ({ id }: { id: string }) => [
    `"${id}" has the form of the ids that tallystick gives out.`,
    'Choose another.',
  ],
  WALLET_BUSY: ({ id, rejection }: { id?: string; rejection?: Rejection }) => [
    `The wallet is still busy with ${id ? `request "${id}"` : 'a request that goes first'}.${rejection ? ` The node rejects its transaction: ${describeRejection(rejection)}.` : ''}`,
    rejection && id ? getRejectionRemedy(rejection, id) : 'Try again shortly.',
    RETRYABLE,
  ],
  IN_PROGRESS: ({ id }: { id: string }) => [
    'An earlier call has this very request in hand, and may have signed for it.',
    `${again(id)} shortly. A new id could do it twice.`,
    RETRYABLE,
  ],
  LEASE_LOST: ({ id }: { id: string }) => [
    'This call was silent for so long that another took over.',
    `${again(id)}.`,
    RETRYABLE,
  ],
  TIMED_OUT: ({ id }: { id: string }) => [
    'The call ran out of time, or was cancelled, before its next step.',
    `${again(id)} to go on.`,
    RETRYABLE,
  ],

  // Rehearsing and sending
  SIMULATION_FAILED: ({ step, reason }: { step: string; reason: string }) => [
    `The step ${spoken(step)} would fail: ${reason}.`,
    'It was not signed. Remove the cause and try again.',
  ],
  CANNOT_SIMULATE: ({ address, selector }: { address?: string; selector?: string }) => [
    `The plan calls ${selector} on ${address}, which neither our EVM nor the node can rehearse.`,
    'Use a node that offers eth_simulateV1.',
  ],
  UNPLANNED_EFFECT: ({ step, effect, token }: { step: string; effect: 'outflow' | 'approval'; token: string }) => [
    `The step ${spoken(step)} would cause an ${effect} of token ${token} beyond what the plan declared.`,
    "It was not signed. Check the network's contract addresses before trying again.",
  ],
  ESTIMATE_FAILED: ({ step }: { step: string }) => [
    `The step ${spoken(step)} passed its rehearsal, but the node would not estimate its gas.`,
    'The node may be lagging: try again.',
    RETRYABLE,
  ],
  INSUFFICIENT_GAS: ({ needed, held }: { needed: Money; held: Money }) => [
    `Gas may cost up to ${formatMoney(needed)}, and the wallet holds ${formatMoney(held)}.`,
    'Send it some ETH.',
  ],
  GAS_TOO_HIGH: ({ needed, limit, setting = 'gas.perAction' }: { needed: Money; limit: Money; setting: string }) => [
    `Gas may cost up to ${formatMoney(needed)}, and one action may spend ${formatMoney(limit)} on it.`,
    `Try when fees are lower or on another node, or have the owner raise ${setting}.`,
    RETRYABLE,
  ],
  NO_ACCOUNT: () => ['This engine has no account.', 'Give it one, or name a wallet to preview with.'],
  SIGNER_FAILED: () => ['The account did not sign what it was asked to.', 'Check the signer, then try again.'],
  TX_PENDING: ({ id, hash, notRepriced, rejection }: Pending) => [
    `Transaction ${hash} is signed${rejection ? `, and the node rejects it: ${describeRejection(rejection)}. It could still be mined` : ' and has no receipt yet'}. What it counts against a limit stays held.`,
    notRepriced
      ? `Its fee is too low now, and ${notRepriced} stops a higher one. ${again(id)} later, or have the owner run \`tallystick do cancel_transaction\`.`
      : `${rejection ? getRejectionRemedy(rejection, id) : `${again(id)} to keep waiting.`} A new id could do it twice.`,
  ],
  TX_FAILED: ({ id, hash, replacedBy }: { id: string; hash: string; replacedBy?: string }) => [
    `Transaction ${hash} ${replacedBy ? `lost its nonce to ${replacedBy}` : 'reverted'}, so no later step was sent.`,
    `${again(id)} to plan what is left.`,
  ],

  // The outside world
  UNAVAILABLE: (details?: { failure: NodeFailure }) => [...NODE_FAILURES[details?.failure ?? 'unreachable'], RETRYABLE],
  CHAIN_MISMATCH: ({ expected, actual }: { expected: number; actual: number }) => [
    `The node serves chain ${actual}, and this network is chain ${expected}.`,
    'Correct the RPC URL.',
  ],
  DEVELOPMENT_NODE: () => [
    'This is a development node with the id of a real chain, where what it is sent would also be valid.',
    'Use a throw-away key and name a ledger of its own.',
  ],
  READ_FAILED: (call: { contract: string; function: string }) => [
    `Contract ${call.contract} did not answer ${call.function}().`,
    "Check the network's contract addresses.",
  ],
  LOGS_UNREADABLE: ({ from, to }: { from: number; to: number }) => [
    `The node would not give the logs of blocks ${from} to ${to}.`,
    'Try again, or use another node.',
    RETRYABLE,
  ],
  UPSTREAM_UNAVAILABLE: ({ service }: { service: string }) => [
    `The ${service} could not be reached in time.`,
    'Try again.',
    RETRYABLE,
  ],
  UPSTREAM_TOO_LARGE: ({ service }: { service: string }) => [
    `The ${service} sent an oversized reply.`,
    'Check its URL.',
  ],
  INTERNAL: ({ kind }: { kind: string }) => [
    `tallystick met a fault of its own (${kind}).`,
    'Please report it, with the ledger if you can share it.',
  ],
  SETTLEMENT_DUE: () => ['The vault has loans to settle first.', 'Try again later.', RETRYABLE],
} satisfies Wordings
