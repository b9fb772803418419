import type { JsonObject } from '../../schemas/plain.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { LabRun } from '../labOperation.ts'
import type { Provider } from '../provider.ts'
import { generateArtifact } from './generateArtifact.ts'
import { inspectArtifact } from './inspectArtifact.ts'
import { type Chain, type RealState, rerunOnRecord, runOnRealState, type Where } from './realState.ts'
import { runBlock } from './runBlock.ts'
import { runBytecode } from './runBytecode.ts'
import { runTransaction } from './runTransaction.ts'

const RUNNERS = {
  run_bytecode: runBytecode,
  run_transaction: runTransaction,
  run_block: runBlock,
  generate_artifact: generateArtifact,
  inspect_artifact: inspectArtifact,
}

export type LabAction = keyof typeof RUNNERS

/** One call, as it crosses to a worker. Its input has passed the action's schema. */
export type Job = {
  action: LabAction
  input: object
  /** Set to run on a node's state. */
  chain?: Chain
  /** Set to run again on recorded state. */
  recorded?: { record: JsonObject; code: Record<Hex, Hex | undefined> }
}

export async function perform({ action, input, chain, recorded }: Job, provider?: Provider): Promise<LabRun<object>> {
  const run = (real?: RealState): Promise<object> => RUNNERS[action](input as never, real)
  if (chain && provider) return runOnRealState(input as Where, provider, chain, run)
  if (!recorded) return { result: await run() }
  return { result: await rerunOnRecord({ record: recorded.record, code: (hash) => recorded.code[hash] }, run) }
}
