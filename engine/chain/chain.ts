import type { Hex } from '../../schemas/primitives.ts'
import { cappedGas } from '../evm/admission.ts'
import { wordToHex } from '../evm/bytes.ts'
import { createMachine } from '../evm/machine.ts'
import { emptySource } from '../evm/source.ts'
import type { BlockContext, Machine, Mark, StateSource } from '../evm/types.ts'
import { fundedAccount } from './accounts.ts'
import { Blocks } from './blocks.ts'
import type { Clock, TimeShift } from './clock.ts'
import { baseFeeAfter, min } from './fees.ts'
import { Filters } from './filters.ts'
import type { Fork } from './fork.ts'
import { Pool } from './pool.ts'
import { RpcCode, RpcError } from './rpcError.ts'
import { syntheticHash } from './syntheticHash.ts'
import type { Block, Rules, Sent } from './types.ts'

/** How many blocks before the latest keep their state. */
export const STATE_HISTORY_BLOCKS = 1024n
/** Old state is freed in steps, so that most blocks pay nothing for it. */
const FORGET_EVERY_BLOCKS = 256n

export const NO_HASH: Hex = wordToHex(0n)

/** What the next block's header will say, apart from its time. */
export type NextHeader = Readonly<Pick<BlockContext, 'gasLimit' | 'baseFee' | 'coinbase'> & { prevRandao?: bigint }>

export type Checkpoint = { mark: Mark; head: Block; next: NextHeader; shift: TimeShift; waiting: Sent[] }

export type ChainParts = { rules: Rules; clock: Clock; base: Block; next: NextHeader; fork: Fork | undefined }

/** Everything that a chain remembers. It runs one request at a time. */
export class Chain {
  readonly rules: Rules
  readonly clock: Clock
  readonly fork: Fork | undefined
  readonly blocks: Blocks
  readonly machine: Machine
  readonly pool = new Pool()
  readonly filters = new Filters()
  next: NextHeader
  automine = true
  readonly #snapshots: (Checkpoint & { id: bigint })[] = []
  #nextSnapshotId = 0n
  #oldestState: bigint

  constructor({ rules, clock, base, next, fork }: ChainParts) {
    this.rules = rules
    this.clock = clock
    this.fork = fork
    this.next = next
    this.blocks = new Blocks(base)
    this.#oldestState = base.context.number
    const beneath = fork?.source ?? emptySource
    this.machine = this.machineOver({
      ...beneath,
      account: (address) => fundedAccount(beneath, address),
      blockHash: (number) => this.blocks.byNumber(number)?.hash ?? beneath.blockHash(number),
    })
  }

  machineOver(source: StateSource): Machine {
    const { rules, fork } = this
    const machine = createMachine({ chainId: rules.chainId, hardfork: rules.hardfork, source })
    return fork ? fork.fetchingAhead(machine, rules) : machine
  }

  nextContext(): BlockContext {
    const { context, hash } = this.blocks.head
    const { gasLimit, baseFee, coinbase, prevRandao } = this.next
    return {
      number: context.number + 1n,
      timestamp: this.clock.nextTimestamp(context.timestamp),
      gasLimit,
      baseFee,
      coinbase,
      prevRandao: prevRandao ?? (context.l1Number === undefined ? BigInt(hash) : context.prevRandao),
      isPrevRandaoOverridden: prevRandao !== undefined,
      l1Number: context.l1Number,
    }
  }

  /** The most gas that one transaction in this block may have. */
  gasCeiling({ gasLimit }: BlockContext): bigint {
    return cappedGas(min(gasLimit, this.next.gasLimit), this.rules.common)
  }

  /** Makes the block the head. `startMark` is the state before its transactions ran. */
  append(block: Block, startMark: Mark): void {
    const { number, timestamp, baseFee, gasLimit, coinbase } = block.context
    let content = `${block.parentHash} ${timestamp} ${baseFee} ${gasLimit} ${coinbase} ${block.gasUsed}`
    for (const { sent } of block.transactions) content += sent.hash
    block.hash = syntheticHash(content)
    this.blocks.head.endMark = startMark
    this.blocks.append(block)
    this.next = {
      gasLimit,
      coinbase,
      baseFee: this.rules.common.isActivatedEIP(1559) ? baseFeeAfter(block.context, block.gasUsed) : 0n,
    }
    this.clock.onMined()
    if (number % FORGET_EVERY_BLOCKS === 0n) this.#forgetOldState()
  }

  stateOf(block: Block): StateSource {
    if (block.endMark === undefined) return this.machine.state
    if (block.context.number >= this.#oldestState) return this.machine.stateAt(block.endMark)
    throw new RpcError(
      RpcCode.failed,
      `The state of block ${block.context.number} is no longer kept. The oldest is that of block ${this.#oldestState}.`,
    )
  }

  snapshot(): bigint {
    const id = this.#nextSnapshotId++
    const { blocks, clock, machine, next, pool } = this
    this.#snapshots.push({ id, mark: machine.mark(), head: blocks.head, next, shift: clock.shift, waiting: pool.all() })
    return id
  }

  /** Uses up the snapshot and every later one. */
  revert(id: bigint): boolean {
    const index = this.#snapshots.findLastIndex((snapshot) => snapshot.id === id)
    const [snapshot] = index < 0 ? [] : this.#snapshots.splice(index)
    if (!snapshot) return false
    this.machine.revert(snapshot.mark)
    this.blocks.rewindTo(snapshot.head)
    this.pool.replaceAll(snapshot.waiting)
    this.filters.rewindTo(snapshot.head.context.number)
    this.next = snapshot.next
    this.clock.shift = snapshot.shift
    return true
  }

  /** Runs `work` and then undoes whatever it did. */
  async tentatively<T>(work: () => Promise<T>): Promise<T> {
    const id = this.snapshot()
    try {
      return await work()
    } finally {
      this.revert(id)
      this.#nextSnapshotId = id
    }
  }

  /** A snapshot may bring its block back as the head, so history is counted from the oldest of them. */
  #forgetOldState(): void {
    const { context } = this.#snapshots[0]?.head ?? this.blocks.head
    const oldest = this.blocks.byNumber(context.number - STATE_HISTORY_BLOCKS)
    if (oldest?.endMark === undefined || oldest.context.number <= this.#oldestState) return
    this.machine.forgetBefore(oldest.endMark)
    this.#oldestState = oldest.context.number
  }
}
