import { z } from 'zod'
import { PayResult } from './pay.ts'
import { Facts } from './plan.ts'
import { Bytes32, RequestId, Seconds, Uint } from './primitives.ts'
import { ActionResult, BalanceChange, Status, TransactionResult } from './results.ts'

/** `pending` has signed something whose outcome is not known. `interrupted` fell silent with nothing in flight. */
export const IntentStatus = z.enum([...Status.options, 'refused', 'pending', 'running', 'interrupted'])
export type IntentStatus = z.output<typeof IntentStatus>

/** One intent, over all its runs. It holds no signature and no signed bytes. */
export const IntentSummary = z.object({
  id: z.string(),
  action: z.string(),
  input: Facts,
  /** Of its first event. */
  seq: z.int(),
  startedAt: Seconds,
  updatedAt: Seconds,
  /** None if it was turned away before it could start. */
  runs: z.int(),
  status: IntentStatus,
  error: ActionResult.shape.error,
  balanceChanges: z.array(BalanceChange),
  gasFeeWei: Uint,
  sent: TransactionResult.shape.sent,
  payment: PayResult.shape.payment,
})
export type IntentSummary = z.output<typeof IntentSummary>

export const HistoryInput = z.strictObject({
  limit: z.int().min(1).max(50).default(10),
  before: z.int().positive().optional(),
  action: z.string().optional().describe('Such as pay or borrow.'),
  status: IntentStatus.optional(),
})
export type HistoryInput = z.output<typeof HistoryInput>

export const HistoryPage = z.object({
  intents: z.array(IntentSummary),
  /** The `before` of the next page. Only null says that there is none: a page may be short, or empty. */
  next: z.int().nullable(),
})
export type HistoryPage = z.output<typeof HistoryPage>

export const RequestStatusInput = z.strictObject({ id: RequestId.describe('Its requestId, or the id in its result.') })
export const RequestStatus = z.object({ intent: IntentSummary.nullable() })

export const VerificationInput = z.strictObject({ after: z.int().nonnegative().default(0) })

export const Verification = z.object({
  /** Null if time ran out first. */
  ok: z.boolean().nullable(),
  /** The events past `after` hold as far as number `events`, whose hash is `head`. */
  after: z.int(),
  events: z.int(),
  head: Bytes32,
  error: ActionResult.shape.error,
})
export type Verification = z.output<typeof Verification>
