import { z } from 'zod'

export const LAB_LIMITS = {
  transactionsPerBlock: 8,
  transactionsOnRealState: 1_000,
  accounts: 1_000,
  slotsPerAccount: 10_000,
  eips: 64,
  /** Of an access list, its keys, authorizations, blob hashes, withdrawals or an ABI. */
  listItems: 2_000,
  /** Of an address, a number, a slot or a fork's name. */
  wordCharacters: 1_024,
  /** Of code or calldata: 2 MiB and its prefix. */
  hexCharacters: 2 + 2 * 2 ** 21,
  inputCharacters: 2 ** 23,
  inputDepth: 32,
  pageItems: 100_000,
} as const

// Inputs fix only shape and size. The lab parses their content, and answers each kind of mistake with its own code.
// Sizes are refinements, which JSON Schema leaves out: an agent pays for the tool list in every conversation.
const textUpTo = (most: number) =>
  z.string().refine(({ length }) => length <= most, `expected at most ${most} characters`)
const listOf = <Item extends z.ZodType>(item: Item, most: number = LAB_LIMITS.listItems) =>
  z.array(item).refine(({ length }) => length <= most, `expected at most ${most} items`)

/** For a check on a list's items. Only such a fault ends an `abortEarly` parse, and a million would fill the memory. */
const STOPS = { abort: true }

const Word = textUpTo(LAB_LIMITS.wordCharacters)
const LongHex = textUpTo(LAB_LIMITS.hexCharacters)

export const LabForkInput = z.strictObject({
  baseHardfork: Word.min(1),
  eips: listOf(z.int().positive(STOPS), LAB_LIMITS.eips).optional(),
})
export type LabForkInput = z.infer<typeof LabForkInput>

export const LabAccountInput = z.strictObject({
  address: Word,
  balance: Word.optional(),
  nonce: Word.optional(),
  code: LongHex.optional(),
  storage: listOf(z.strictObject({ slot: Word, value: Word }), LAB_LIMITS.slotsPerAccount).optional(),
})
export type LabAccountInput = z.infer<typeof LabAccountInput>

const transactionFields = {
  from: Word.min(1, STOPS).optional().describe('Needs no key.'),
  to: Word.optional().describe('Omit to create.'),
  value: Word.optional(),
  data: LongHex.optional(),
  code: LongHex.optional().describe('Installed at `to` first.'),
  gasLimit: Word.optional(),
  nonce: Word.optional(),
  gasPrice: Word.optional(),
  maxFeePerGas: Word.optional(),
  maxPriorityFeePerGas: Word.optional(),
  maxFeePerBlobGas: Word.optional(),
  blobVersionedHashes: listOf(Word).optional(),
  accessList: listOf(z.strictObject({ address: Word, storageKeys: listOf(Word).optional() }))
    .min(1, STOPS)
    .optional(),
  authorizationList: listOf(
    z.strictObject({ chainId: Word, address: Word, nonce: Word, yParity: Word, r: Word, s: Word }),
  ).optional(),
  raw: LongHex.optional().describe('A signed transaction, instead.'),
}

const NO_SENDER = { path: ['from'], message: 'missing', ...STOPS }

export const LabTransactionInput = z.strictObject(transactionFields).refine(({ from, raw }) => from ?? raw, NO_SENDER)
export type LabTransactionInput = z.infer<typeof LabTransactionInput>

export const LabHeaderInput = z.strictObject({
  slotNumber: Word.optional(),
  number: Word.optional(),
  timestamp: Word.optional(),
})
export type LabHeaderInput = z.infer<typeof LabHeaderInput>

export const Page = z.strictObject({
  offset: z.int().min(0).max(1e9).optional(),
  limit: z.int().min(1).max(LAB_LIMITS.pageItems).optional(),
})
export type Page = z.infer<typeof Page>

const StageInput = z.strictObject({
  accounts: listOf(LabAccountInput, LAB_LIMITS.accounts).optional().describe('Initial state, or overrides.'),
  fork: LabForkInput.optional().describe('berlin to glamsterdam (default), with EIPs to add.'),
  atBlock: Word.optional().describe('"latest" or a number: run on real state.'),
  page: Page.optional().describe('Which items of long lists to show.'),
})
export type StageInput = z.infer<typeof StageInput>

const Explanation = z.enum(['callTree', 'stateDiff', 'tokenMovements', 'roots'])

const StudyInput = StageInput.extend({
  explain: listOf(Explanation).optional(),
  abi: listOf(z.union([Word, z.looseObject({})]))
    .optional()
    .describe('Signatures or JSON items to decode with.'),
  compareWith: LabForkInput.optional().describe('A second fork: says what differs.'),
})
export type StudyInput = z.infer<typeof StudyInput>

const transactionHash = Word.optional().describe('A mined transaction to run again, instead.')
const transactions = listOf(LabTransactionInput, LAB_LIMITS.transactionsOnRealState).min(1)
const blockFields = {
  header: LabHeaderInput.optional(),
  withdrawals: listOf(z.strictObject({ address: Word, amount: Word.describe('Gwei.') })).optional(),
}

const fitsBlock = ({ transactions = [], atBlock }: { transactions?: unknown[]; atBlock?: string }): boolean =>
  atBlock !== undefined || transactions.length <= LAB_LIMITS.transactionsPerBlock
const TOO_MANY = {
  path: ['transactions'],
  message: `expected at most ${LAB_LIMITS.transactionsPerBlock}, or ${LAB_LIMITS.transactionsOnRealState} with atBlock`,
}

export const DescribeCapabilitiesInput = z.strictObject({})

export const RunBytecodeInput = z.strictObject({
  bytecode: LongHex.min(1),
  data: LongHex.optional(),
  value: Word.optional(),
  gasLimit: Word.optional(),
  trace: z.boolean().optional(),
  ...StudyInput.shape,
})
export type RunBytecodeInput = z.infer<typeof RunBytecodeInput>

export const RunTransactionInput = z
  .strictObject({ ...transactionFields, transactionHash, ...StudyInput.shape })
  .refine((input) => input.from ?? input.raw ?? input.transactionHash, NO_SENDER)
export type RunTransactionInput = z.infer<typeof RunTransactionInput>

export const RunBlockInput = z
  .strictObject({ transactions, ...blockFields, ...StudyInput.shape })
  .refine(fitsBlock, TOO_MANY)
export type RunBlockInput = z.infer<typeof RunBlockInput>

export const ArtifactKind = z.enum(['block-access-list', 'trace', 'access-list', 'state-diff', 'state-test'])

export const GenerateArtifactInput = z
  .strictObject({
    kind: ArtifactKind.optional(),
    transactions: transactions.optional(),
    transactionHash,
    ...blockFields,
    ...StageInput.shape,
  })
  .refine((input) => input.transactions ?? input.transactionHash, { path: ['transactions'], message: 'missing' })
  .refine(fitsBlock, TOO_MANY)
export type GenerateArtifactInput = z.infer<typeof GenerateArtifactInput>

export const InspectKind = z.enum([
  'block-access-list',
  'authorization-list',
  'typed-transaction',
  'withdrawals',
  'execution-requests',
])
export type InspectKind = z.infer<typeof InspectKind>

export const InspectArtifactInput = z.strictObject({
  kind: InspectKind.optional(),
  artifact: z.union([z.array(z.unknown()), LongHex.min(1), z.looseObject({})]),
  blockGasLimit: Word.optional().describe('For a block access list. Default 30000000.'),
  expectedHash: Word.optional(),
  fork: LabForkInput.optional().describe('For a transaction. Default pectra.'),
})
export type InspectArtifactInput = z.infer<typeof InspectArtifactInput>
