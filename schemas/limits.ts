import { z } from 'zod'
import { Uint } from './primitives.ts'
import { TokenRef } from './results.ts'

/** Null is no limit. */
const Usage = z.object({ perAction: Uint.nullable(), per24Hours: Uint.nullable(), used: Uint, left: Uint.nullable() })
export type Usage = z.output<typeof Usage>

export const LimitsReport = z.object({
  asset: TokenRef,
  borrow: Usage,
  deposit: Usage,
  tokens: z.array(Usage.extend({ ...TokenRef.shape, atRisk: Uint.nullable(), totalDebt: Uint.nullable() })),
  totalDebt: Uint.nullable(),
  approvalAbove: Uint.nullable(),
  frozen: z.boolean(),
  maxCostBps: z.int(),
  notLimited: z.array(z.string()),
})
