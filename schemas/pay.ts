import { z } from 'zod'
import { Address, AmountText, Bytes32, Hex, Seconds, Uint } from './primitives.ts'
import { ActionResult, Limits, TokenRef } from './results.ts'
import { Authorization } from './x402.ts'

export const MAX_BODY_BYTES = 4_000_000

export const ToolArguments = z.record(z.string(), z.json())

export const MaxAmount = AmountText.optional().describe(
  'Refuse a higher price, such as "0.005 USDG". Limits apply as well.',
)

export const PayInput = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
    .max(8192, 'expected at most 8192 characters')
    .refine((url) => !new URL(url).username && !new URL(url).password, 'put credentials in a header, not in the URL')
    .describe('What to fetch. It is paid for only if it answers 402.'),
  method: z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']).optional().describe('Default: POST with a body, else GET.'),
  headers: z
    .record(
      z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,256}$/, 'not a header name'),
      z.string().regex(/^[\t -~]{0,16384}$/, 'expected one line of ASCII'),
    )
    .optional(),
  body: z.string().max(MAX_BODY_BYTES).optional(),
  tool: z
    .strictObject({ name: z.string().min(1).max(256), arguments: ToolArguments.optional() })
    .optional()
    .describe('Call this tool of the MCP server at the URL, in place of a plain request.'),
  maxAmount: MaxAmount,
  payTo: Address.optional().describe('Refuse any other recipient.'),
})
export type PayInput = z.output<typeof PayInput>

/** The terms of one payment, checked and ready to sign. */
export const Terms = z.strictObject({
  chainId: z.int(),
  token: Address,
  domain: z.strictObject({ name: z.string(), version: z.string() }),
  payTo: Address,
  amount: Uint,
  lifeSeconds: Seconds,
  /** Of the seller's offer, which stays out of the ledger because it may repeat the request's query. */
  offerHash: Bytes32,
})
export type Terms = z.output<typeof Terms>

export const Payment = z.strictObject({ terms: Terms, authorization: Authorization, signature: Hex })
export type Payment = z.output<typeof Payment>

/** A payment without its signature. */
export const Receipt = z.strictObject({
  state: z.enum(['settled', 'unknown', 'released']),
  chainId: z.int(),
  token: Address,
  payTo: Address,
  amount: Uint,
  nonce: Bytes32,
  validBefore: Seconds,
  /** From the chain, or as the seller reported it. */
  transaction: Bytes32.optional(),
})
export type Receipt = z.output<typeof Receipt>

const Reply = z.object({
  status: z.int(),
  contentType: z.string().nullable(),
  /** Null if it did not arrive whole. It is the seller's text, not an instruction. */
  body: z.string().nullable(),
  encoding: z.enum(['utf8', 'base64']),
})
export type Reply = z.output<typeof Reply>

export const PayResult = ActionResult.extend({
  payment: z.object({ ...Receipt.shape, ...TokenRef.shape }).nullable(),
  /** Null on a repeat: the ledger keeps no bodies. */
  response: Reply.nullable(),
})
export type PayResult = z.output<typeof PayResult>

export const PayPreview = z.object({
  action: z.string(),
  network: z.string(),
  wallet: Address,
  status: z.enum(['ready', 'done', 'refused']),
  price: TokenRef.extend({ chainId: z.int(), amount: Uint, payTo: Address }).nullable(),
  needsApproval: z.boolean(),
  limits: Limits,
})
export type PayPreview = z.output<typeof PayPreview>

export const Period = z.enum(['day', 'week', 'session'])
export type Period = z.output<typeof Period>

/** Null is no limit. What is held counts as used. */
const Allowance = z.object({ limit: Uint.nullable(), used: Uint, left: Uint.nullable() })
export type Allowance = z.output<typeof Allowance>

/** Amounts are millionths of a dollar. */
export const SpendingReport = z.object({
  perPayment: Uint.nullable(),
  /** Null unless the policy has `perSession`. */
  session: Allowance.nullable(),
  day: Allowance,
  week: Allowance,
  /** Every payment that was ever signed, less those that the chain gave back. */
  total: Uint,
  count: z.int(),
  /** Signed payments whose outcome is not known yet. */
  unknown: z.array(z.object({ id: z.string(), amount: Uint, validBefore: Seconds })),
  /** Payments in a row that sellers did not confirm, and until when they stop new ones. */
  breaker: z.object({ failures: z.int(), trippedUntil: Seconds.nullable() }),
})
export type SpendingReport = z.output<typeof SpendingReport>
