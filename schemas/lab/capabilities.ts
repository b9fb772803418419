import { z } from 'zod'
import { Uint } from '../primitives.ts'
import { InspectKind } from './inputs.ts'
import { EipSource, ForkId, Provenance } from './parts.ts'

const Texts = z.array(z.string())
const described = { summary: z.string(), keywords: Texts }
const kind = { label: z.string(), summary: z.string() }

export const LabOpcode = z.strictObject({
  name: z.string(),
  opcode: z.int(),
  opcodeHex: z.string(),
  effect: z.string(),
  immediate: z.strictObject({ encoding: z.string(), minDepth: z.int().optional(), maxDepth: z.int().optional() }),
})
export type LabOpcode = z.infer<typeof LabOpcode>

export const ChangeNature = z.enum(['repricing', 'new-capability', 'new-structure', 'new-exec-model', 'limit'])
export type ChangeNature = z.infer<typeof ChangeNature>

export const Coverage = z.enum(['twin', 'supported', 'unshown', 'consensus', 'networking', 'informational', 'listed'])
export type Coverage = z.infer<typeof Coverage>

export const Capabilities = z.strictObject({
  engineVersion: z.string(),
  baselineForkId: ForkId,
  ceilings: z.strictObject({
    maxGasLimit: Uint,
    maxTransactionGasLimit: Uint,
    defaultGasLimit: Uint,
    maxBytecodeBytes: z.int(),
    maxTraceSteps: z.int(),
    maxTxsPerBlock: z.int(),
  }),
  allowedBaseHardforks: z.array(ForkId),
  queryShapes: z.array(z.strictObject({ id: z.string(), mcpTool: z.string(), summary: z.string() })),
  namedForks: z.array(
    z.strictObject({
      id: ForkId,
      label: z.string(),
      config: Provenance.shape.forkConfig,
      stabilityRollup: Provenance.shape.stabilityRollup,
      role: z.enum(['historical', 'current', 'preview']),
      aliases: Texts.optional(),
      ...described,
      order: z.int(),
      predecessorId: ForkId.optional(),
      successorId: ForkId.optional(),
      activatedEips: z.array(z.int()),
      relatedEips: z.array(z.int()),
      tools: Texts,
    }),
  ),
  eips: z.array(
    EipSource.extend({
      name: z.string(),
      ...described,
      changeNature: ChangeNature,
      runnable: z.literal(true),
      relatedForks: z.array(ForkId),
      opcodes: z.array(LabOpcode).optional(),
      testReleaseName: z.string().optional(),
      notes: z.string(),
      comparison: z.strictObject({ baselineForkId: ForkId, previewForkId: ForkId }),
      tools: Texts,
    }),
  ),
  eipIntroductions: z.array(
    z.strictObject({
      eip: z.int(),
      name: z.string(),
      ...described,
      introducedAt: ForkId,
      coverage: Coverage,
      observableTools: Texts.optional(),
    }),
  ),
  inspectKinds: z.array(z.strictObject({ id: InspectKind, ...kind })),
  artifactKinds: z.array(z.strictObject({ id: z.string(), ...kind })),
  additions: z.array(z.strictObject({ inputs: Texts, tools: Texts, summary: z.string() })),
  bounds: z.record(z.string(), z.int()),
})
export type Capabilities = z.infer<typeof Capabilities>
