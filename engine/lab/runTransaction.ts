import type { RunTransactionInput, RunTransactionResult } from '../../schemas/lab.ts'
import { TRANSACTION_GAS_LIMIT } from './ceilings.ts'
import { executeBlock } from './executeBlock.ts'
import { study } from './explain/study.ts'
import { minedBlock } from './parseBlock.ts'
import { parseTransaction, refuseOthers } from './parseTransaction.ts'
import type { RealState } from './realState.ts'
import { LAB_BLOCK, openStage } from './stage.ts'
import { describeTransaction, type ExecutedTransaction } from './transactionResult.ts'

const BLOCK = { ...LAB_BLOCK, timestamp: 0n, gasLimit: TRANSACTION_GAS_LIMIT }
const REFUSED = { success: false, gasUsed: '0', gasUsedScope: 'transaction', returnValue: '0x' } as const

/** Runs one transaction. One that no block could hold is a result, with an `errorCode`. */
export function runTransaction(input: RunTransactionInput, real?: RealState): Promise<RunTransactionResult> {
  const { accounts, fork, atBlock, page, explain, abi, compareWith, transactionHash, ...fields } = input
  const mined = real?.mined
  return study<RunTransactionResult>(input, async ({ fork, observer }) => {
    if (mined) refuseOthers(fields, '', 'transactionHash')
    const stage = openStage({ accounts, fork }, BLOCK, real)
    const block = mined
      ? minedBlock(mined, stage)
      : { stage, transactions: [parseTransaction(fields, '', stage, TRANSACTION_GAS_LIMIT)] }
    const closing = { ...(mined && { mined: mined.receipt }), provenance: stage.provenance }
    const run = await executeBlock(block, { observer })
    if ('refusal' in run) return { result: { ...REFUSED, error: run.refusal, errorCode: 'unexpected', ...closing } }
    const described = await describeTransaction(run.executed[0] as ExecutedTransaction, run.state.view(run.start))
    return { run, result: { ...described, ...closing } }
  })
}
