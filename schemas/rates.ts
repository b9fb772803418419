import { z } from 'zod'
import { Address, Bytes32, Hex, Seconds, Uint } from './primitives.ts'

// Replies of gage's rates service. Fields that we do not use are ignored.

const Amount = Uint.transform(BigInt)
const uint = (bits: number) => Amount.refine((value) => value < 2n ** BigInt(bits))
const small = (bits: number) =>
  z
    .int()
    .min(0)
    .max(2 ** bits - 1)
const Reason = z.object({ code: z.string() }).nullish()

export const RatesError = z.object({ refusal: Reason, error: Reason })

export const InstantQuote = z.object({
  schema: z.literal('gage-intent-instant-v1'),
  refusal: Reason,
  reason: z.string().nullish(),
  expiresAt: Seconds.nullish(),
  answer: z
    .object({
      collateral: Amount,
      valueUSDG: Amount,
      principal: uint(128),
      cap: uint(128),
      costBps: z.number(),
      ltvBps: z.number(),
      vaults: z.int(),
    })
    .nullish(),
})

export const Suggestion = z.object({
  status: z.enum(['preview', 'ready']),
  collateralValueRaw: Amount,
  sizing: z.object({
    curve: z.array(z.object({ principalRaw: Amount, costBps: z.number().min(0).max(5000) })).max(100),
  }),
})

/** What one vault says to lending one quarter of a loan, two quarters and so on. */
const VaultOffer = z.object({
  vault: Address,
  loanPrincipal: Amount,
  totalAssets: Amount,
  options: z.array(z.object({ executionFee: Amount, refusal: Reason })).max(4),
})
export type VaultOffer = z.output<typeof VaultOffer>

export const FundingPreview = z.object({
  schema: z.literal('gage-intent-preview-v1'),
  status: z.enum(['ok', 'refused']),
  refusal: Reason,
  pricing: z.object({ costBps: z.number() }).nullish(),
  // Only a loop needs these, so a list that cannot be read does not stop a plain loan.
  vaults: z.array(VaultOffer).max(1000).catch([]),
  summary: z
    .object({
      fills: z.boolean(),
      reason: z.string().nullish(),
      accepts: z.boolean().nullish(),
      acceptFloorTenths: z.number().nullish(),
      acceptMaxPrincipal: Uint.nullish(),
    })
    .nullish(),
})

const Allocation = z.object({
  vault: Address,
  units: small(8),
  principal: uint(128),
  interest: uint(128),
  minimum: uint(128),
  executionFee: uint(128),
  maxReserveShares: uint(128),
  minRateGrade: small(8),
  capBps: small(16),
  managerBps: small(16),
})

const FundingPlan = z.object({
  engine: Address,
  listingId: Amount,
  filler: Address,
  token: Address,
  kind: small(8),
  collateral: Amount,
  principal: uint(128),
  cap: uint(128),
  term: small(32),
  costBps: small(32),
  feePolicy: small(32),
  epoch: uint(64),
  issuedAt: small(40),
  expiry: small(40),
  evidence: Bytes32,
  allocations: z.array(Allocation).min(1).max(4),
})

const SignedPlan = z.object({ plan: FundingPlan, signature: Hex })
const Authority = z.object({ expiresAt: Seconds, pricing: Bytes32 })

const SignedQuote = z.object({
  status: z.enum(['authorized', 'eligible', 'refused']),
  refusal: Reason,
  unsigned: Reason,
  router: Address.nullish(),
})

export const RollQuote = SignedQuote.extend({
  schema: z.literal('gage-intent-roll-quote-v1'),
  authorization: Authority.extend({
    plans: z.tuple([SignedPlan], SignedPlan).refine(({ length }) => length <= 8),
  }).nullish(),
})

/** Given in the shape of a roll's, with one plan. */
export const LoopQuote = SignedQuote.extend({
  schema: z.literal('gage-intent-quote-v2'),
  authorization: Authority.extend(SignedPlan.shape)
    .transform(({ plan, signature, ...rest }) => ({ ...rest, plans: [{ plan, signature }] as const }))
    .nullish(),
})
