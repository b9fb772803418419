import { z } from 'zod'
import { Bytes32, Hex, Uint } from '../primitives.ts'
import { AccountDiff, Cut, Explanations, TraceLine } from './explanations.ts'
import { ArtifactKind, InspectKind } from './inputs.ts'
import { DecodedLog, GasPart, LabLog, Provenance, RegularGas } from './parts.ts'

const execution = {
  success: z.boolean(),
  returnValue: Hex.describe('Return or revert data, or the deployed code.'),
  error: z.string().nullable().describe("The EVM's reason, such as `revert` or `out of gas`."),
  logs: z.array(LabLog).optional(),
  decodedLogs: z.array(DecodedLog).optional(),
}
const errorCode = z.literal('unexpected').optional().describe('Present if no block could hold it, so that nothing ran.')
const closing = { provenance: Provenance, cut: z.array(Cut).optional() }

export const LabStep = z.strictObject({
  pc: z.int(),
  op: z.string(),
  gasCost: Uint,
  gasLeft: Uint,
  stack: z.array(z.string()).describe('Before the step, top first.'),
})
export type LabStep = z.infer<typeof LabStep>

export const RunBytecodeResult = z.strictObject({
  ...execution,
  gasUsed: Uint,
  gasUsedScope: z.literal('call-frame'),
  finalStack: z.array(z.string()).describe('The top 32 words at most, bottom first.'),
  stateGasSpilled: Uint.optional(),
  steps: z.array(LabStep).optional(),
  ...Explanations.shape,
  ...closing,
})
export type RunBytecodeResult = z.infer<typeof RunBytecodeResult>

export const LabTransactionResult = z.strictObject({
  ...execution,
  gasUsed: Uint.describe('What the sender paid for, after refunds and the calldata floor.'),
  gasUsedScope: z.literal('transaction'),
  txRegularGas: Uint.optional().describe('Under EIP-8037: gas before refunds, less state gas.'),
  txStateGas: Uint.optional().describe('Under EIP-8037: gas for new state.'),
  blobGasUsed: Uint.optional(),
  regularGas: RegularGas.describe('Where the regular gas went. After a refund the parts can exceed the total.'),
  recipientPrestate: z.enum(['self', 'created', 'existing']).optional().describe('What `to` was before the block.'),
  createdAddress: Hex.optional(),
  deployedCodeSize: z.int().optional(),
})
export type LabTransactionResult = z.infer<typeof LabTransactionResult>

export const RunTransactionResult = LabTransactionResult.partial({ regularGas: true }).extend({
  errorCode,
  mined: z.strictObject({ success: z.boolean(), gasUsed: Uint }).optional().describe("What the chain's receipt says."),
  ...Explanations.shape,
  ...closing,
})
export type RunTransactionResult = z.infer<typeof RunTransactionResult>

export const ResultHeader = z.strictObject({
  number: Uint,
  timestamp: Uint,
  slotNumber: Uint.optional(),
  gasUsed: Uint,
})
export type ResultHeader = z.infer<typeof ResultHeader>

export const RunBlockResult = z.strictObject({
  success: z.boolean().describe('True if every transaction succeeded.'),
  gasUsed: Uint.describe('The sum paid. Under EIP-8037, the larger of the sums of regular gas and of state gas.'),
  gasUsedScope: z.literal('block'),
  header: ResultHeader,
  transactions: z.array(LabTransactionResult),
  regularGasDelta: z
    .array(z.strictObject({ part: GasPart, byTxIndex: z.array(Uint) }))
    .optional()
    .describe('The parts of `regularGas` in which the transactions differ.'),
  error: z.string().nullable().describe('The first transaction error, or why the block is invalid.'),
  errorCode,
  ...Explanations.shape,
  ...closing,
})
export type RunBlockResult = z.infer<typeof RunBlockResult>

/** An entry of a block access list (EIP-7928), whose numbers are read by `quantity`. */
export const accountAccesses = <Value extends z.ZodType, Place extends z.ZodType>(quantity: Value, address: Place) =>
  z.object({
    address,
    nonceChanges: z.array(z.object({ blockAccessIndex: quantity, postNonce: quantity })),
    balanceChanges: z.array(z.object({ blockAccessIndex: quantity, postBalance: quantity })),
    codeChanges: z.array(z.object({ blockAccessIndex: quantity, newCode: Hex })),
    storageChanges: z.array(
      z.object({ slot: quantity, slotChanges: z.array(z.object({ blockAccessIndex: quantity, postValue: quantity })) }),
    ),
    storageReads: z.array(quantity),
  })

export const GenerateArtifactResult = z.strictObject({
  success: z.literal(true).describe('An artifact is made of a transaction that reverts, too.'),
  artifactKind: ArtifactKind,
  bal: z.array(accountAccesses(Hex, Hex)).optional(),
  hash: Bytes32.optional(),
  itemCount: z.int().optional(),
  maxItems: Uint.optional(),
  trace: z.array(TraceLine).optional(),
  summary: z
    .strictObject({ stateRoot: Bytes32, output: Hex, gasUsed: z.string(), pass: z.boolean(), fork: z.string() })
    .optional()
    .describe('The last line of an EIP-3155 trace.'),
  accessList: z.array(z.strictObject({ address: Hex, storageKeys: z.array(Bytes32) })).optional(),
  gasUsedWithAccessList: Uint.optional(),
  stateDiff: z.array(AccountDiff).optional(),
  stateTest: z.record(z.string(), z.json()).optional().describe('A filled state test, keyed by its name.'),
  gasUsed: Uint,
  header: ResultHeader,
  error: z.null(),
  ...closing,
})
export type GenerateArtifactResult = z.infer<typeof GenerateArtifactResult>

export const InspectArtifactResult = z.strictObject({
  kind: InspectKind,
  wellFormed: z.boolean().describe('It could be decoded.'),
  structureOk: z.boolean().describe('It keeps the rules of its kind.'),
  hashMatch: z.boolean().optional(),
  itemCapOk: z.boolean().optional(),
  errors: z.array(z.string()),
  itemCount: z.int(),
  computedHash: Hex,
  maxItems: Uint.optional(),
  details: z.record(z.string(), z.json()).optional(),
  cut: closing.cut,
})
export type InspectArtifactResult = z.infer<typeof InspectArtifactResult>
