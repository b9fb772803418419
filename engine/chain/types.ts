import type { Common } from '@ethereumjs/common'
import type { Hex } from '../../schemas/primitives.ts'
import type { BlockContext, Hardfork, Log, Mark, Transaction } from '../evm/types.ts'

export type Rules = { chainId: number; hardfork: Hardfork; common: Common }

export type Signature = { v: bigint; r: bigint; s: bigint }

/** A transaction that the chain has been handed. */
export type Sent = {
  hash: Hex
  type: number
  transaction: Transaction & { nonce: bigint }
  /** Left out for an unsigned transaction. */
  signature?: Signature
  /** The sender named no gas limit, so the transaction is given all that it may have when it runs. */
  hasOpenGas: boolean
}

export type Mined = {
  sent: Sent
  block: Block
  index: number
  gas: bigint
  succeeded: boolean
  gasUsed: bigint
  cumulativeGasUsed: bigint
  logs: Log[]
  firstLogIndex: number
}

export type Block = {
  context: BlockContext
  hash: Hex
  parentHash: Hex
  gasUsed: bigint
  transactions: Mined[]
  /** The state just before the next block ran, which includes whatever the test methods had set by then. */
  endMark: Mark | undefined
}
