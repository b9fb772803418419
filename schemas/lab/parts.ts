import { z } from 'zod'
import { Bytes32, Hex, Uint } from '../primitives.ts'

/** Oldest first. */
export const ForkId = z.enum(['berlin', 'london', 'paris', 'shapella', 'dencun', 'pectra', 'fusaka', 'glamsterdam'])
export type ForkId = z.infer<typeof ForkId>

export const EipSource = z.strictObject({
  eip: z.int(),
  status: z.enum(['Draft', 'Review', 'Final']),
  specUrl: z.string(),
  specDate: z.string().optional(),
  testReleaseUrl: z.string().optional(),
})
export type EipSource = z.infer<typeof EipSource>

export const Provenance = z.strictObject({
  engineVersion: z.string(),
  forkConfig: z.strictObject({ baseHardfork: ForkId, eips: z.array(z.int()) }),
  nitroRuleSet: z.literal('arbos61').optional().describe("Present if the fork ran with Nitro's differences."),
  impliedEips: z.array(z.int()).optional().describe('EIPs switched on because a named one needs them.'),
  predecessorForkId: ForkId.optional(),
  perEip: z.array(EipSource).optional(),
  stabilityRollup: z.enum(['experimental', 'emerging', 'stabilizing', 'firm']),
  realState: z
    .strictObject({ chainId: z.int(), blockNumber: Uint })
    .optional()
    .describe('The block at whose end the state was read.'),
  caveat: z.string(),
  asOf: z.string(),
})
export type Provenance = z.infer<typeof Provenance>

export const LabLog = z.strictObject({ address: Hex, topics: z.array(Bytes32), data: Hex })
export type LabLog = z.infer<typeof LabLog>

export const DecodedLog = z.strictObject({
  index: z.int(),
  raw: LabLog,
  decoration: z
    .discriminatedUnion('kind', [
      z.strictObject({ kind: z.literal('eth-transfer'), from: Hex, to: Hex, valueWei: Uint }),
      z.strictObject({ kind: z.literal('eth-burn'), account: Hex, valueWei: Uint }),
    ])
    .optional()
    .describe('What an EIP-7708 log says.'),
})
export type DecodedLog = z.infer<typeof DecodedLog>

export const GasPart = z.enum([
  'base',
  'creation',
  'recipient',
  'value',
  'calldata',
  'auth',
  'floorUplift',
  'execution',
])
export type GasPart = z.infer<typeof GasPart>

export const RegularGas = z.record(z.enum(['total', ...GasPart.options]), Uint)
export type RegularGas = z.infer<typeof RegularGas>
