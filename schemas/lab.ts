import { z } from 'zod'
import { Bytes32, Hex, Uint } from './primitives.ts'

export const LAB_LIMITS = {
  transactionsPerBlock: 8,
  accounts: 1_000,
  slotsPerAccount: 10_000,
  eips: 64,
  /** Of an address, a number, a slot or a fork's name. */
  wordCharacters: 1_024,
  /** Of code or calldata: 2 MiB and its prefix. */
  hexCharacters: 2 + 2 * 2 ** 21,
} as const

// Inputs fix only shape and size. The lab parses their content, and answers each kind of mistake with its own code.
const Word = z.string().max(LAB_LIMITS.wordCharacters)
const LongHex = z.string().max(LAB_LIMITS.hexCharacters)

export const LabForkInput = z.strictObject({
  baseHardfork: Word.min(1).describe(
    'berlin, london, paris, shapella, dencun, pectra, fusaka or glamsterdam, or an alias such as cancun.',
  ),
  eips: z
    .array(z.int().positive())
    .max(LAB_LIMITS.eips)
    .optional()
    .describe('EIPs to add to the fork: 2780, 7708, 7778, 7843, 7883, 7928, 7951, 7954, 7976, 8024, 8037 or 8038.'),
})
export type LabForkInput = z.infer<typeof LabForkInput>

export const LabAccountInput = z.strictObject({
  address: Word.describe('40 hex digits.'),
  balance: Word.optional().describe('Wei, in decimal or 0x hex. Default 1 ETH.'),
  nonce: Word.optional().describe('In decimal or 0x hex. Default 0.'),
  code: LongHex.optional().describe('Runtime bytecode in hex, at most 24576 bytes.'),
  storage: z
    .array(
      z.strictObject({
        slot: Word.describe('Up to 32 whole bytes of hex, padded on the left.'),
        value: Word.describe('Up to 32 whole bytes of hex, padded on the left.'),
      }),
    )
    .max(LAB_LIMITS.slotsPerAccount)
    .optional()
    .describe('Storage to start with.'),
})
export type LabAccountInput = z.infer<typeof LabAccountInput>

export const LabTransactionInput = z.strictObject({
  from: Word.describe('The sender, 40 hex digits. It needs no key, and is funded unless `accounts` gives its balance.'),
  to: Word.describe('The recipient, 40 hex digits.'),
  value: Word.optional().describe('Wei, in decimal or 0x hex. Default 0.'),
  data: LongHex.optional().describe('Calldata in hex. Default none.'),
  code: LongHex.optional().describe('Runtime bytecode to install at `to` before the block, at most 24576 bytes.'),
  gasLimit: Word.optional().describe('In decimal or 0x hex, at most 30000000. Default 1000000.'),
})
export type LabTransactionInput = z.infer<typeof LabTransactionInput>

export const LabHeaderInput = z.strictObject({
  slotNumber: Word.optional().describe('What SLOTNUM reads, in decimal. Needs EIP-7843. Default 0.'),
  number: Word.optional().describe('The block number, in decimal. Default 1.'),
  timestamp: Word.optional().describe('Seconds since 1970, in decimal. Default 1.'),
})
export type LabHeaderInput = z.infer<typeof LabHeaderInput>

export const RunBlockInput = z.strictObject({
  transactions: z
    .array(LabTransactionInput)
    .min(1)
    .max(LAB_LIMITS.transactionsPerBlock)
    .describe('Legacy calls, run in order. State carries from one to the next, and a failed one stops none.'),
  header: LabHeaderInput.optional().describe('Fields of the block header.'),
  accounts: z
    .array(LabAccountInput)
    .max(LAB_LIMITS.accounts)
    .optional()
    .describe('Accounts that exist before the block. The world is otherwise empty.'),
  fork: LabForkInput.optional().describe('The rules to run under. Default glamsterdam.'),
})
export type RunBlockInput = z.infer<typeof RunBlockInput>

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
  impliedEips: z.array(z.int()).optional().describe('EIPs switched on because a named one needs them.'),
  predecessorForkId: ForkId.optional(),
  perEip: z.array(EipSource).optional(),
  stabilityRollup: z.enum(['experimental', 'emerging', 'stabilizing', 'firm']),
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

export const LabTransactionResult = z.strictObject({
  success: z.boolean(),
  gasUsed: Uint.describe('What the sender paid for, after refunds and the calldata floor.'),
  gasUsedScope: z.literal('transaction'),
  returnValue: Hex.describe('Return or revert data.'),
  error: z.string().nullable().describe("The EVM's reason, such as `revert` or `out of gas`."),
  txRegularGas: Uint.optional().describe('Under EIP-8037: gas before refunds, less state gas.'),
  txStateGas: Uint.optional().describe('Under EIP-8037: gas for new state.'),
  regularGas: RegularGas.describe('Where the regular gas went. After a refund the parts can exceed the total.'),
  recipientPrestate: z.enum(['self', 'created', 'existing']).describe('What `to` was before the block.'),
  logs: z.array(LabLog).optional(),
  decodedLogs: z.array(DecodedLog).optional(),
})
export type LabTransactionResult = z.infer<typeof LabTransactionResult>

export const RunBlockResult = z.strictObject({
  success: z.boolean().describe('True if every transaction succeeded.'),
  gasUsed: Uint.describe('The sum paid. Under EIP-8037, the larger of the sums of regular gas and of state gas.'),
  gasUsedScope: z.literal('block'),
  header: z.strictObject({ number: Uint, timestamp: Uint, slotNumber: Uint.optional(), gasUsed: Uint }),
  transactions: z.array(LabTransactionResult),
  regularGasDelta: z
    .array(z.strictObject({ part: GasPart, byTxIndex: z.array(Uint) }))
    .optional()
    .describe('The parts of `regularGas` in which the transactions differ.'),
  error: z.string().nullable().describe('The first transaction error, or why the block is invalid.'),
  errorCode: z.literal('unexpected').optional().describe('Present if the block is invalid, so that nothing ran.'),
  provenance: Provenance,
})
export type RunBlockResult = z.infer<typeof RunBlockResult>
