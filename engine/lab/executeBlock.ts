import { bigIntMax, GWEI_TO_WEI } from '@ethereumjs/util'
import { runTx } from '@ethereumjs/vm'
import { TallystickError } from '../../schemas/errors.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { Mark } from '../evm/types.ts'
import { admit, type BlockGas } from './admission.ts'
import type { Observer } from './explain/observer.ts'
import { createLabVm, type LabVm } from './labVm.ts'
import type { Stage } from './stage.ts'
import { applySystemWrites } from './systemWrites.ts'
import type { LabTransaction } from './transaction.ts'
import type { ExecutedTransaction } from './transactionResult.ts'
import { findImpossibility, type World } from './world.ts'

export type LabBlock = {
  stage: Stage
  transactions: readonly LabTransaction[]
  /** What was mined before the first transaction in its block. These only bring the state up to date. */
  earlier?: readonly LabTransaction[]
  withdrawals?: readonly { address: Hex; gwei: bigint }[]
  /** A transaction on its own gets none of a block's system writes. */
  isWhole?: boolean
}

export type Watching = { observer?: Observer; records?: 'block-access-list' | 'access-list' }

/** `start` marks the state before the first transaction. */
export type Executed = LabVm & { stage: Stage; start: Mark; gasUsed: bigint; executed: ExecutedTransaction[] }

type Refusal = { refusal: string }

/** Stands in for EthereumJS's `runBlock`, which spends most of a small block on roots that few results show. */
export async function executeBlock(block: LabBlock, { observer, records }: Watching = {}): Promise<Executed | Refusal> {
  const { stage, transactions, earlier = [], withdrawals = [], isWhole } = block
  const world = stage.worldFor(transactions)
  const lab = await createLabVm(stage, world, { showsAccesses: records === 'block-access-list' })
  const { vm, state } = lab
  const accesses = vm.evm.blockLevelAccessList
  if (isWhole && !stage.isReal) applySystemWrites(lab, stage.block)

  const gas: BlockGas = { limit: stage.block.gasLimit, regular: 0n, state: 0n }
  const executed: ExecutedTransaction[] = []
  let start = state.history.mark()
  for (const [index, transaction] of [...earlier, ...transactions].entries()) {
    if (index === earlier.length) {
      start = state.history.mark()
      observer?.watch(vm)
    }
    // On real state a block is a batch to try out, so each transaction need only fit in an empty one.
    const admitted = await admit(transaction, lab, stage.isReal ? { ...gas, regular: 0n, state: 0n } : gas)
    if ('refusal' in admitted) return admitted
    if (accesses) accesses.blockAccessIndex = index + 1
    lab.begin(transaction)
    const result = await runTx(vm, {
      tx: admitted.tx,
      block: lab.block,
      blockGasUsed: 0n,
      skipHardForkValidation: true,
      reportAccessList: records === 'access-list',
    }).catch((cause: unknown) => explainCrash(transaction.field || 'The transaction', world, cause))
    if ('refusal' in result) return result
    if (index < earlier.length) continue
    gas.regular += result.txRegularGas ?? result.blockGasSpent
    gas.state += result.txStateGas ?? 0n
    executed.push({ transaction, tx: admitted.tx, result })
  }

  for (const { address, gwei } of withdrawals) {
    const account = state.account(address)
    await state.load(account)
    const before = account.fields.balance
    accesses?.addAddress(address)
    if (gwei === 0n) continue
    state.credit(account, gwei * GWEI_TO_WEI)
    accesses?.addBalanceChange(address, account.fields.balance, earlier.length + transactions.length + 1, before)
  }
  return { ...lab, stage, start, gasUsed: bigIntMax(gas.regular, gas.state), executed }
}

/** EthereumJS trusts its state to be one that a chain could reach. Any other crash is ours, and so not a result. */
export function explainCrash(field: string, world: World, cause: unknown): Refusal {
  if (cause instanceof TallystickError) throw cause
  const impossibility = findImpossibility(world)
  if (impossibility) return { refusal: `${field} cannot run in a state that no chain could reach: ${impossibility}` }
  throw new TallystickError('execution_failed', `The EVM itself failed while running ${field}.`, {
    next: 'This is a fault of the lab: report it with the input.',
    details: { field },
    cause,
  })
}

/** For a tool whose result has no way to say that nothing ran. */
export function failToExecute({ refusal }: Refusal): never {
  throw new TallystickError('execution_failed', 'Nothing could be run.', { next: refusal })
}
