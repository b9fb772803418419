import type { Hex } from '../../schemas/primitives.ts'
import { NO_BYTES } from './bytes.ts'
import type { Header } from './header.ts'
import type { Account } from './state.ts'
import type { Log, Outcome } from './types.ts'
import type { World } from './world.ts'

/** What every frame of one transaction shares. */
export type Context = {
  readonly world: World
  readonly header: Header
  readonly origin: Account
  readonly gasPrice: bigint
  readonly blobHashes: readonly Hex[]
  /** Set on an Arbitrum-stack chain, with the transaction's call to name if it cannot be simulated. */
  readonly arbitrum: { l2Number: bigint; to: Hex; calldata: Uint8Array } | undefined
}

/** The accounts that a transaction has so far created, and those it has destroyed, each with its heir. */
export type Lifecycle = { created: Set<Hex>; destroyed: Map<Hex, Hex> }

/** How a transaction's outermost frame ended. `error` is in EthereumJS's words. */
export type Execution = {
  error: string | undefined
  gasLeft: bigint
  refund: bigint
  output: Uint8Array
  logs: Log[]
  lifecycle: Lifecycle | undefined
  createdAddress?: Hex
}

export function outcomeOf(
  { error, output, logs, createdAddress }: Pick<Execution, 'error' | 'output' | 'logs' | 'createdAddress'>,
  gasSpent: bigint,
  gasUsed: bigint,
): Outcome {
  const gasRefunded = gasSpent > gasUsed ? gasSpent - gasUsed : 0n
  if (error === 'revert') return { status: 'revert', gasUsed, gasRefunded, returnData: output, logs: [] }
  if (error) return { status: 'halt', haltReason: error, gasUsed, gasRefunded, returnData: NO_BYTES, logs: [] }
  const outcome: Outcome = { status: 'success', gasUsed, gasRefunded, returnData: output, logs }
  if (createdAddress) outcome.createdAddress = createdAddress
  return outcome
}
