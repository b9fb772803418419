import type { z } from 'zod'
import type { Described } from '../planner/operation.ts'
import type { NetworkFacts } from '../schemas/network.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Hex } from '../schemas/primitives.ts'
import type { LabPool } from './lab/pool/createLabPool.ts'
import type { Provider } from './provider.ts'

/** The real state that a lab run may read. It never signs or sends. `pool` replaces the process's shared workers. */
export type LabSetting = {
  provider: Provider
  network: Pick<NetworkFacts, 'chainId' | 'hardfork'>
  signal?: AbortSignal
  pool?: LabPool
}

/** For runs in the empty lab world, which read no real state. */
export const NO_CHAIN: LabSetting = {
  network: { chainId: 1, hardfork: 'osaka' },
  provider: { request: () => Promise.reject(new Error('The empty lab world has no node.')) },
}

/** `record` is all that replay needs beside the input, and `code` what that names by hash. */
export type LabRun<Result> = { result: Result; record?: JsonObject; code?: Record<Hex, Hex> }

export type LabRecord = { record?: JsonObject; code(hash: Hex): Hex | undefined }

export type LabOperation<
  Action extends string = string,
  Input extends z.ZodObject = z.ZodObject,
  Result extends z.ZodObject = z.ZodObject,
> = Described<Action, Input> & {
  kind: 'lab'
  result: Result
  run(input: z.output<Input>, setting: LabSetting): Promise<LabRun<z.output<Result>>>
  /** The same result from the record alone. An operation without this is not recorded. */
  rerun?(input: z.output<Input>, record: LabRecord): Promise<z.output<Result>>
}

/** What a ledger keeps of a result. Its provenance is the same long text each time, which a later version may reword. */
export function findingsOf(result: object): JsonObject {
  const { provenance: _, ...findings } = result as JsonObject
  return findings
}
