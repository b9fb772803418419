import type { RunBlockInput, RunBlockResult } from '../../schemas/lab.ts'
import { executeBlock } from './executeBlock.ts'
import { study } from './explain/study.ts'
import { describeHeader } from './header.ts'
import { parseBlock } from './parseBlock.ts'
import type { RealState } from './realState.ts'
import { compareRegularGas } from './regularGas.ts'
import { LAB_BLOCK } from './stage.ts'
import { describeTransaction } from './transactionResult.ts'

/**
 * Runs one block. The result depends on the arguments alone, and calls may overlap.
 * A revert or an invalid block is a result; a value that cannot be parsed throws a `LabInputError`.
 */
export const runBlock = (input: RunBlockInput, real?: RealState): Promise<RunBlockResult> =>
  study<RunBlockResult>(input, async ({ fork, observer }) => {
    const block = parseBlock({ ...input, fork }, real)
    const { provenance } = block.stage
    const run = await executeBlock(block, { observer })
    if ('refusal' in run) {
      const nothing = { gasUsed: '0', header: describeHeader(LAB_BLOCK, 0n), transactions: [], provenance }
      return {
        result: { success: false, gasUsedScope: 'block', error: run.refusal, errorCode: 'unexpected', ...nothing },
      }
    }

    const before = run.state.view(run.start)
    const transactions = await Promise.all(run.executed.map((executed) => describeTransaction(executed, before)))
    const firstFailure = transactions.find(({ success }) => !success)
    const regularGasDelta = compareRegularGas(transactions)
    return {
      run,
      result: {
        success: firstFailure === undefined,
        gasUsed: `${run.gasUsed}`,
        gasUsedScope: 'block',
        header: describeHeader(block.stage.block, run.gasUsed),
        transactions,
        ...(regularGasDelta && { regularGasDelta }),
        error: firstFailure?.error ?? null,
        provenance,
      },
    }
  })
