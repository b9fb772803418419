import { z } from 'zod'
import { Approval, Bounds, Facts, Rehearsed } from './plan.ts'
import { Address, Bytes32, Hex, Int, Uint } from './primitives.ts'

export const TokenRef = z.object({ token: Address, symbol: z.string(), decimals: z.int() })
export type TokenRef = z.output<typeof TokenRef>

const ErrorReport = z.object({
  code: z.string(),
  message: z.string(),
  retryable: z.boolean(),
  details: Facts.optional(),
})

export const BalanceChange = TokenRef.extend({ change: Int })
export type BalanceChange = z.output<typeof BalanceChange>

export const Summary = z.object({
  title: z.string(),
  rows: z.array(z.object({ label: z.string(), value: z.string() })),
})
export type Summary = z.output<typeof Summary>

/** Whether the owner's limits would let a previewed intent through now. */
export const Limits = z.object({ allowed: z.boolean(), refusal: ErrorReport.nullable() })

export const Status = z.enum(['done', 'nothing_to_do', 'stopped'])

/** What every signing intent answers with. A refusal, which signs nothing, is thrown instead. */
export const ActionResult = z.object({
  action: z.string(),
  network: z.string(),
  wallet: Address,
  /** Pass this as `requestId` to resume the intent or to get this result again. */
  id: z.string(),
  /** True when an earlier call had already done the work. */
  repeat: z.boolean(),
  status: Status,
  error: ErrorReport.nullable(),
  balanceChanges: z.array(BalanceChange),
})
export type ActionResult = z.output<typeof ActionResult>

const StepLabel = z.object({ label: z.string(), kind: z.enum(['approve', 'action']) })

export const TransactionResult = ActionResult.extend({
  summary: Summary,
  notes: z.array(z.string()),
  sent: z.array(StepLabel.extend({ hash: Bytes32, outcome: z.enum(['succeeded', 'reverted', 'replaced', 'pending']) })),
  unsent: z.array(z.string()),
  /** The approvals that a stopped plan had already given. */
  approvalsLeft: z.array(Approval),
  gasFeeWei: Uint,
  loan: z.object({ engine: Address, loanId: Uint }).nullable(),
})
export type TransactionResult = z.output<typeof TransactionResult>

const Unsigned = z.object({ from: Address, to: Address, data: Hex, value: Uint, chainId: z.int(), gas: Uint })

export const TransactionPreview = z.object({
  action: z.string(),
  network: z.string(),
  wallet: Address,
  /** `approval_required` means that `next` is a token approval. With `refused`, `limits` has the cause and `next` is null. */
  status: z.enum(['approval_required', 'ready', 'done', 'refused']),
  summary: Summary,
  view: Facts,
  notes: z.array(z.string()),
  next: StepLabel.extend({ final: z.boolean(), transaction: Unsigned }).nullable(),
  // biome-ignore lint/suspicious/noThenProperty: gage's name for the later steps; a list is not thenable
  then: z.array(z.string()),
  /** A vault has to settle first, after which the action is previewed afresh. */
  again: z.literal(true).optional(),
  rehearsedBy: Rehearsed.shape.by,
  /** Rehearsed gas plus the L1 part. */
  steps: z.array(StepLabel.extend({ gas: Uint })),
  balanceChanges: z.array(BalanceChange),
  allowanceChanges: z.array(TokenRef.extend({ spender: Address, before: Uint, after: Uint })),
  bounds: Bounds,
  maxGasFeeWei: Uint,
  /** A person would have to approve it. */
  needsApproval: z.boolean(),
  limits: Limits,
})
export type TransactionPreview = z.output<typeof TransactionPreview>
