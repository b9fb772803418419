import { type Capabilities, ForkId, type InspectKind, LAB_LIMITS } from '../../schemas/lab.ts'
import * as ceilings from './ceilings.ts'
import { EIP_INDEX } from './eipIndex.ts'
import { COVERAGE, EIP_NOTES, OBSERVABLE, RUN_TOOLS } from './eipNotes.ts'
import { RUNNABLE_EIPS, type RunnableEip } from './eips.ts'
import { FORKS, predecessorOf } from './forks.ts'
import { describeProvenance, ENGINE_VERSION, sourceOf, TEST_RELEASE } from './provenance.ts'
import { parseRules } from './rules.ts'

const QUERY_SHAPES = [
  { id: 'probe', mcpTool: 'describe_capabilities', summary: 'What the lab can run.' },
  { id: 'simulate', mcpTool: 'run_bytecode', summary: 'Code as one call, with no transaction around it.' },
  { id: 'transaction', mcpTool: 'run_transaction', summary: 'One transaction, with its gas by part.' },
  { id: 'block', mcpTool: 'run_block', summary: 'Transactions in order, as one block.' },
  { id: 'generate', mcpTool: 'generate_artifact', summary: 'A structure derived from a run.' },
  { id: 'inspect', mcpTool: 'inspect_artifact', summary: 'A structure, decoded, checked and hashed.' },
]

const INSPECT_KINDS: Record<InspectKind, string> = {
  'block-access-list': 'JSON or RLP: order, item cap and hash (EIP-7928).',
  'authorization-list': 'Signers and signing digests (EIP-7702).',
  'typed-transaction': 'A signed transaction of any type and chain: fields, sender and hash.',
  withdrawals: 'Their trie root (EIP-4895).',
  'execution-requests': 'Their order and hash (EIP-7685).',
}

const ARTIFACT_KINDS = {
  'block-access-list': 'What a block read and changed (EIP-7928).',
  trace: "One transaction's steps (EIP-3155).",
  'access-list': "One transaction's access list (EIP-2930), and its gas with that list.",
  'state-diff': 'Balances, nonces, code and slots, before and after.',
  'state-test': 'One transaction as a filled state test.',
}

const WITH_BLOCKS = ['run_block', 'generate_artifact']
const WITH_TRANSACTIONS = ['run_transaction', ...WITH_BLOCKS]
const ON_STATE = ['run_bytecode', ...WITH_TRANSACTIONS]
const ADDITIONS: Capabilities['additions'] = [
  { inputs: ['atBlock'], tools: ON_STATE, summary: "Runs on this network's state, with `accounts` as overrides." },
  {
    inputs: ['transactionHash'],
    tools: ['run_transaction', 'generate_artifact'],
    summary: 'Runs a mined transaction again.',
  },
  { inputs: ['data', 'value'], tools: ['run_bytecode'], summary: 'Calldata and value.' },
  {
    inputs: [
      'nonce',
      'gasPrice',
      'maxFeePerGas',
      'maxPriorityFeePerGas',
      'maxFeePerBlobGas',
      'blobVersionedHashes',
      'raw',
    ],
    tools: WITH_TRANSACTIONS,
    summary: 'Fee-market, blob and signed transactions. Blocks take creations and every type.',
  },
  { inputs: ['withdrawals'], tools: WITH_BLOCKS, summary: 'Credited after the transactions, in gwei.' },
  {
    inputs: ['explain', 'abi'],
    tools: RUN_TOOLS,
    summary: 'A decoded call tree, the state diff, token movements, roots.',
  },
  {
    inputs: ['compareWith'],
    tools: RUN_TOOLS,
    summary: 'What differs on a second fork: results, gas by opcode, first step.',
  },
  { inputs: ['page'], tools: ON_STATE, summary: 'A part of each long list. `cut` names whatever is not shown whole.' },
]

const capitalised = (id: string): string => id.replace(/^./, (letter) => letter.toUpperCase()).replaceAll('-', ' ')
const kindsOf = <Id extends string>(summaries: Record<Id, string>) =>
  (Object.keys(summaries) as Id[]).map((id) => ({ id, label: capitalised(id), summary: summaries[id] }))

const introducedAt = (eip: number): ForkId =>
  ForkId.options.find((id) => FORKS[id].activatedEips.includes(eip)) ?? 'glamsterdam'

function nameEip(eip: number): { eip: number; name: string; summary: string; keywords: string[] } {
  const [name = '', summary = ''] = EIP_INDEX[eip] ?? []
  return { eip, name, summary, keywords: name.toLowerCase().match(/[\w-]{4,}/g) ?? [] }
}

function describeFork(id: ForkId, order: number): Capabilities['namedForks'][number] {
  const { hardfork, otherAliases = [], role, activatedEips } = FORKS[id]
  const { forkConfig, stabilityRollup, perEip = [] } = describeProvenance(parseRules({ baseHardfork: id }))
  const aliases = [hardfork, ...otherAliases].filter((alias) => alias !== id)
  const [predecessorId, successorId] = [predecessorOf(id), ForkId.options[order + 1]]
  return {
    id,
    label: capitalised(id),
    config: forkConfig,
    stabilityRollup,
    role,
    order,
    ...(aliases.length > 0 && { aliases }),
    summary: `${activatedEips.map((eip) => nameEip(eip).name).join('; ')}.`,
    keywords: [id, ...aliases],
    ...(predecessorId && { predecessorId }),
    ...(successorId && { successorId }),
    activatedEips: [...activatedEips],
    relatedEips: perEip.map(({ eip }) => eip),
    tools: RUN_TOOLS,
  }
}

function describeRunnable(notes: (typeof EIP_NOTES)[number]): Capabilities['eips'][number] {
  const source = sourceOf(RUNNABLE_EIPS.find(({ eip }) => eip === notes.eip) as RunnableEip)
  const fork = introducedAt(notes.eip)
  return {
    ...nameEip(notes.eip),
    ...notes,
    ...source,
    ...(source.testReleaseUrl && { testReleaseName: TEST_RELEASE }),
    runnable: true,
    relatedForks: [fork],
    comparison: { baselineForkId: predecessorOf(fork) ?? fork, previewForkId: fork },
  }
}

function introduce(eip: number): Capabilities['eipIntroductions'][number] {
  const [coverage = 'listed'] = COVERAGE.find(([, eips]) => eips.includes(eip)) ?? []
  const observableTools =
    EIP_NOTES.find((notes) => notes.eip === eip)?.tools ?? OBSERVABLE.find(([, eips]) => eips.includes(eip))?.[0]
  return { ...nameEip(eip), introducedAt: introducedAt(eip), coverage, ...(observableTools && { observableTools }) }
}

export function describeCapabilities(): Capabilities {
  const activated = ForkId.options.flatMap((id) => FORKS[id].activatedEips)
  return structuredClone({
    engineVersion: ENGINE_VERSION,
    baselineForkId: 'fusaka',
    ceilings: {
      maxGasLimit: `${ceilings.BLOCK_GAS_LIMIT}`,
      maxTransactionGasLimit: `${ceilings.TRANSACTION_GAS_LIMIT}`,
      defaultGasLimit: `${ceilings.DEFAULT_GAS_LIMIT}`,
      maxBytecodeBytes: ceilings.MAX_CODE_BYTES,
      maxTraceSteps: ceilings.MAX_TRACE_STEPS,
      maxTxsPerBlock: LAB_LIMITS.transactionsPerBlock,
    },
    allowedBaseHardforks: ForkId.options,
    queryShapes: QUERY_SHAPES,
    namedForks: ForkId.options.map(describeFork),
    eips: EIP_NOTES.map(describeRunnable),
    eipIntroductions: [...new Set([...activated, ...Object.keys(EIP_INDEX).map(Number)])].map(introduce),
    inspectKinds: kindsOf(INSPECT_KINDS),
    artifactKinds: kindsOf(ARTIFACT_KINDS),
    additions: ADDITIONS,
    bounds: { ...LAB_LIMITS, ...ceilings.CALL_BOUNDS, ...ceilings.REPLY_BOUNDS },
  })
}
