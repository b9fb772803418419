import { z } from 'zod'
import type { JsonObject } from './plain.ts'
import { Address, Bytes32, Hex, Int, Seconds, Uint } from './primitives.ts'

/** Checked as it comes out of JSON, so its values are JSON already. A recursive schema could not be compiled. */
export const Facts = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>

/** Why something was refused or stopped, as the ledger keeps it. */
export const Fault = z.strictObject({ code: z.string(), details: Facts.optional() })
export type Fault = z.output<typeof Fault>

/** What a step is, without its calldata. */
export const StepName = z.strictObject({
  name: z.string(),
  to: Address,
  loanId: Uint.optional(),
  /** Must go out once only: planning again after it would do the whole action again. It is the step that holds count. */
  final: z.literal(true).optional(),
})
export type StepName = z.output<typeof StepName>

export const Step = StepName.extend({
  data: Hex,
  /** Wei. */
  value: Uint.optional(),
  /** Dropped, rather than stopping the plan, if it would fail. */
  optional: z.literal(true).optional(),
  /** Added to the gas limit, where the node's estimate is known to fall short. */
  extraGas: z.int().optional(),
  /** The life of a signed quote in its calldata. Such a step is built again just before it is sent. */
  quote: z.strictObject({ issuedAt: Seconds, expiresAt: Seconds }).optional(),
})
export type Step = z.output<typeof Step>

export const Dropped = z.strictObject({ step: StepName, fault: Fault })
export type Dropped = z.output<typeof Dropped>

/** A right to take from the wallet: an amount of an ERC-20, one ERC-721, or every ERC-721 of a contract. */
export const Approval = z.union([
  z.strictObject({ token: Address, spender: Address, amount: Uint }),
  z.strictObject({ token: Address, spender: Address, tokenId: Uint }),
  z.strictObject({ token: Address, spender: Address, all: z.literal(true) }),
])
export type Approval = z.output<typeof Approval>

/** The most that may leave the wallet, and the approvals that may be left behind if the plan stops at any step. */
export const Bounds = z.strictObject({
  /** Gross, by token. The zero address is ETH, gas aside. */
  outflows: z.record(Address, Uint),
  tokenIds: z.array(z.strictObject({ token: Address, tokenId: Uint })),
  approvals: z.array(Approval),
})
export type Bounds = z.output<typeof Bounds>

/** What a person was shown in a preview and said yes to. The run signs nothing worse. */
export const Agreed = z.strictObject({ view: Facts, bounds: Bounds.optional(), maxGasFeeWei: Uint.optional() })
export type Agreed = z.output<typeof Agreed>

/** What an intent counts against a budget: millionths of a dollar, or base units of `token` for that token's cap. */
export const Charge = z.strictObject({
  budget: z.enum(['borrow', 'deposit', 'pay', 'token']),
  token: Address.optional(),
  amount: Uint,
})
export type Charge = z.output<typeof Charge>

export const Plan = z.strictObject({
  /** The figures that the plan was made from. */
  view: Facts,
  steps: z.array(Step),
  bounds: Bounds,
  charges: z.array(Charge),
  /** What the plan itself pays the wallet. A token's cap counts its outflow less this. */
  payouts: z.record(Address, Uint).optional(),
  /** The loan or deposit that it opens, for the standing limits and approvals. */
  opens: z
    .strictObject({ asset: Address, amount: Uint, pledge: z.strictObject({ token: Address, amount: Uint }).optional() })
    .optional(),
  /** These steps only clear the way, and the action is planned again after them. */
  again: z.literal(true).optional(),
})
export type Plan<View = JsonObject> = Omit<z.output<typeof Plan>, 'view'> & { view: View }

/** The wallet's net gain by token. */
export const Changes = z.record(Address, Int)
export type Changes = z.output<typeof Changes>

/** What a step did in rehearsal, to set beside its receipt. */
export const Rehearsed = z.strictObject({
  by: z.enum(['evm', 'eth_simulateV1', 'eth_call']),
  block: z.int(),
  timestamp: Seconds,
  /** `eth_call` shows none of these. */
  gasUsed: Uint.optional(),
  logsHash: Bytes32.optional(),
  changes: Changes.optional(),
})
export type Rehearsed = z.output<typeof Rehearsed>

export const Resolution = z.strictObject({
  outcome: z.enum(['succeeded', 'reverted', 'replaced']),
  block: z.int(),
  /** The transaction that took our nonce. */
  replacedBy: Bytes32.optional(),
  gasUsed: Uint.optional(),
  feeWei: Uint.optional(),
  changes: Changes.optional(),
  approvals: z.array(Approval).optional(),
  /** Whether the status and the wallet's changes were those of the rehearsal. */
  asRehearsed: z.boolean().optional(),
  /** What the operation read from the logs, such as a new loan's id. */
  facts: Facts.optional(),
})
export type Resolution = z.output<typeof Resolution>

/** A signed step. With no resolution, its outcome is not known yet. */
export const Sent = z.strictObject({ step: StepName, hash: Bytes32, resolution: Resolution.optional() })
export type Sent = z.output<typeof Sent>
