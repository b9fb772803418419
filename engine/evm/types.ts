import type { EVMInterface } from '@ethereumjs/evm'
import type { Hex } from '../../schemas/primitives.ts'

// All hex in this folder is lower case, addresses too, so that it can key a map as it is.

export type Awaitable<T> = T | Promise<T>

export const HARDFORKS = ['berlin', 'london', 'paris', 'shanghai', 'cancun', 'prague', 'osaka', 'amsterdam'] as const
/** Ethereum's forks, and Osaka as Robinhood Chain's Nitro node runs it. */
export const RULE_SETS = [...HARDFORKS, 'arbos61'] as const
export type Hardfork = (typeof RULE_SETS)[number]

export type AccountState = {
  nonce: bigint
  balance: bigint
  codeHash: Hex
  /** Matters only for an account with neither nonce nor code, whose storage then blocks a creation (EIP-7610). */
  hasStorage?: boolean
}

/** The four reads through which a machine sees the state beneath it. A read that throws aborts the run. */
export type StateSource = {
  account(address: Hex): Awaitable<AccountState | undefined>
  code(address: Hex, codeHash: Hex): Awaitable<Uint8Array>
  slot(address: Hex, key: bigint): Awaitable<bigint>
  blockHash(number: bigint): Awaitable<Hex>
}

export type BlockContext = {
  number: bigint
  timestamp: bigint
  gasLimit: bigint
  baseFee: bigint
  coinbase: Hex
  /** The difficulty, before the merge. */
  prevRandao: bigint
  /** Set if a test chose `prevRandao`, which contracts then read on Nitro too. */
  isPrevRandaoOverridden?: boolean
  excessBlobGas?: bigint
  slotNumber?: bigint
  /** Set on an Arbitrum-stack chain, where NUMBER answers with this and ArbSys with `number`. */
  l1Number?: bigint
}

export type Authorization = { chainId: bigint; address: Hex; nonce: bigint; yParity: number; r: bigint; s: bigint }

/** A transaction whose sender is taken on trust. Its type follows from the fields it has. */
export type Transaction = {
  from: Hex
  /** Left out to create a contract. */
  to?: Hex
  data: Uint8Array
  value: bigint
  gas: bigint
  /** Left out to take the sender's next one. */
  nonce?: bigint
  gasPrice?: bigint
  maxFeePerGas?: bigint
  maxPriorityFeePerGas?: bigint
  accessList?: readonly { address: Hex; storageKeys: readonly Hex[] }[]
  authorizationList?: readonly Authorization[]
  maxFeePerBlobGas?: bigint
  blobVersionedHashes?: readonly Hex[]
}

export type Log = { address: Hex; topics: Hex[]; data: Hex }

/** A revert or a halt is an outcome. A transaction that no block could hold is an error. */
export type Outcome = {
  status: 'success' | 'revert' | 'halt'
  /** Why it halted, in EthereumJS's words. */
  haltReason?: string
  /** What the sender pays for, after refunds. */
  gasUsed: bigint
  gasRefunded: bigint
  returnData: Uint8Array
  logs: Log[]
  createdAddress?: Hex
}

/** A point in a machine's history. Taking one costs the same however large the state is. */
export type Mark = number

/** EthereumJS over flat journaled state. It runs one thing at a time: callers must not overlap calls. */
export type Machine = {
  /** The state as it is now. */
  readonly state: StateSource
  /** Runs a transaction and keeps its changes. Throws `InvalidTransactionError` and keeps nothing if it is invalid. */
  transact(transaction: Transaction, block: BlockContext): Promise<Outcome>
  /** Runs it as `eth_call` does: any nonce, any sender, no fee unless it offers one, and nothing kept. */
  call(transaction: Transaction, block: BlockContext): Promise<Outcome>
  setAccount(address: Hex, fields: { nonce?: bigint; balance?: bigint; code?: Uint8Array }): Promise<void>
  setSlot(address: Hex, key: bigint, value: bigint): Promise<void>
  mark(): Mark
  /** Undoes everything since the mark, which stays valid. Later marks do not. */
  revert(mark: Mark): void
  /** The state as it was at the mark, for as long as the mark is valid. */
  stateAt(mark: Mark): StateSource
  /** The accounts written since the mark, each with its written slots. */
  writesSince(mark: Mark): Map<Hex, Set<bigint>>
  /** Frees the history before the mark. Earlier marks are no longer valid. */
  forgetBefore(mark: Mark): void
}

export type MachineOptions = {
  chainId: number
  hardfork: Hardfork
  source: StateSource
  compile?: CompileMode
  /** Refuses a transaction from an account with code, as consensus does (EIP-3607). */
  rejectContractSenders?: boolean
  /** Is given EthereumJS's EVM, to listen to. The machine then compiles nothing, so that every call passes through it. */
  watch?: (evm: EVMInterface) => void
}

/** `hot`, the default, compiles code once it has run enough to repay that. `never` is EthereumJS's own interpreter. */
export type CompileMode = 'hot' | 'always' | 'never'
