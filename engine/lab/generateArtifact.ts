import type { GenerateArtifactInput, GenerateArtifactResult, TraceLine } from '../../schemas/lab.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { toHex, wordToHex } from '../evm/bytes.ts'
import { toQuantity } from '../evm/fork/wire.ts'
import { GAS_PER_ACCESS_ITEM } from './ceilings.ts'
import { type Executed, executeBlock, failToExecute, type LabBlock, type Watching } from './executeBlock.ts'
import { Observer } from './explain/observer.ts'
import { ascending, stateDiffOf } from './explain/stateDiff.ts'
import { describeHeader } from './header.ts'
import { LabInputError } from './inputError.ts'
import { countItems } from './inspect/blockAccessList.ts'
import { toNumber } from './inspect/finding.ts'
import { fitReply, Pager } from './paging.ts'
import { parseBlock } from './parseBlock.ts'
import type { RealState } from './realState.ts'
import { hasEip } from './rules.ts'
import { fillStateTest, publicForkName } from './stateTest.ts'
import type { ExecutedTransaction } from './transactionResult.ts'

type Kind = GenerateArtifactResult['artifactKind']
type Generator = (block: LabBlock, input: GenerateArtifactInput) => Promise<[Executed, Partial<GenerateArtifactResult>]>

async function execute(block: LabBlock, watching?: Watching): Promise<Executed> {
  const run = await executeBlock(block, watching)
  return 'refusal' in run ? failToExecute(run) : run
}

/** Runs a block for an artifact that is about one transaction. */
async function executeOne(block: LabBlock, watching?: Watching): Promise<[Executed, ExecutedTransaction]> {
  if (block.transactions.length > 1 || block.withdrawals?.length) {
    const fault = 'must be one transaction, with no withdrawals, for this kind'
    throw new LabInputError('invalid_input', 'transactions', fault, 'Put the state that it needs in accounts.')
  }
  const run = await execute(block, watching)
  return [run, run.executed[0] as ExecutedTransaction]
}

const GENERATORS: Record<Kind, Generator> = {
  async 'block-access-list'(block) {
    const { rules } = block.stage
    const run = hasEip(rules, 7928) ? await execute(block, { records: 'block-access-list' }) : undefined
    const accesses = run?.vm.evm.blockLevelAccessList
    if (!run || !accesses) {
      const next = 'Use glamsterdam, add 7928 to fork.eips, or ask for another kind.'
      throw new LabInputError('bal_not_available', 'fork', `is ${rules.fork}, which lacks EIP-7928`, next)
    }
    // The library hashes slots in the order of their numbers, but lists them by the locale's order of their text.
    const bal = accesses.toJSON().sort((a, b) => ascending(a.address, b.address))
    for (const { storageChanges } of bal) storageChanges.sort((a, b) => ascending(toNumber(a.slot), toNumber(b.slot)))
    const maxItems = `${block.stage.block.gasLimit / GAS_PER_ACCESS_ITEM}`
    return [run, { bal, hash: toHex(accesses.hash()), itemCount: countItems(bal), maxItems }]
  },

  async trace(block, { page }) {
    const lines = new Pager<TraceLine>('trace', page)
    const [run, { result }] = await executeOne(block, { observer: new Observer(lines) })
    const summary = {
      stateRoot: toHex(await run.vm.stateManager.getStateRoot()),
      output: toHex(result.execResult.returnValue),
      gasUsed: toQuantity(result.totalGasSpent),
      pass: result.execResult.exceptionError === undefined,
      fork: publicForkName(block.stage),
    }
    return [run, { trace: lines.items, summary, ...lines.mark() }]
  },

  async 'access-list'(block) {
    const [run, { transaction, result }] = await executeOne(block, { records: 'access-list' })
    const { from, to = result.createdAddress?.toString() } = transaction
    const coinbase = hasEip(block.stage.rules, 3651) && block.stage.block.coinbase
    const isWarmAnyway = (address: Hex): boolean =>
      [from, to, coinbase].includes(address) || run.vm.evm.precompiles.has(address.slice(2))
    const accessList = (result.accessList ?? [])
      .map(({ address, storageKeys }) => ({
        address,
        storageKeys: storageKeys.map((key) => wordToHex(BigInt(key))).sort(),
      }))
      .filter(({ address, storageKeys }) => storageKeys.length > 0 || !isWarmAnyway(address))
      .sort((a, b) => ascending(a.address, b.address))
    const listed = { ...transaction, type: Math.max(transaction.type, 1), accessList }
    const withList = await executeBlock({ ...block, transactions: [listed] })
    return [run, { accessList, ...('gasUsed' in withList && { gasUsedWithAccessList: `${withList.gasUsed}` }) }]
  },

  async 'state-diff'(block) {
    const run = await execute(block)
    return [run, { stateDiff: await stateDiffOf(run) }]
  },

  async 'state-test'(block) {
    const [run, { transaction, tx }] = await executeOne(block)
    return [run, { stateTest: await fillStateTest(run, { ...transaction, nonce: tx.nonce }) }]
  },
}

export async function generateArtifact(
  input: GenerateArtifactInput,
  real?: RealState,
): Promise<GenerateArtifactResult> {
  const { kind: artifactKind = 'block-access-list' } = input
  const block = parseBlock(input, real)
  const [{ gasUsed, stage }, artifact] = await GENERATORS[artifactKind](block, input)
  const closing = { gasUsed: `${gasUsed}`, header: describeHeader(stage.block, gasUsed), provenance: stage.provenance }
  return fitReply<GenerateArtifactResult>(
    { success: true, artifactKind, ...artifact, error: null, ...closing },
    input.page,
  )
}
