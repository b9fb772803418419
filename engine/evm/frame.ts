import { NO_BYTES } from './bytes.ts'
import type { Program } from './compiler/program.ts'
import type { Context, Lifecycle } from './context.ts'
import { FRAME } from './layout.ts'
import type { Account } from './state.ts'
import type { Log } from './types.ts'
import { heap } from './wasm/heap.ts'

/** Frames count gas in floats. One with more than this is left to EthereumJS. */
export const MAX_FRAME_GAS = 2n ** 52n

export type Call = {
  context: Context
  program: Program
  self: Account
  caller: Account
  value: bigint
  gas: number
  isStatic: boolean
  depth: number
  /** The transaction's refund so far. */
  refund: number
  /** Set for a call that we made ourselves, and not through EthereumJS. */
  parent: Frame | undefined
}

/** One running call. Its stack and memory lie in the heap, where compiled code works on them. */
export class Frame {
  readonly base = heap.allocate(FRAME.size)
  readonly context: Context
  readonly program: Program
  readonly self: Account
  readonly caller: Account
  readonly value: bigint
  readonly isStatic: boolean
  readonly depth: number
  readonly parent: Frame | undefined
  /** Shared with the parent, which cuts it back to `logsBefore` if this frame fails. */
  readonly logs: Log[]
  readonly logsBefore: number
  gas: number
  refund: number
  pc = 0
  height = 0
  lifecycle: Lifecycle | undefined = undefined
  /** Where the call it is waiting for should put its output. */
  outputOffset = 0
  outputLength = 0
  hasRunCompiled = false
  isDone = false
  error: string | undefined = undefined
  output = NO_BYTES
  #returnData = NO_BYTES
  #ownsCalldata = false

  constructor(call: Call) {
    this.context = call.context
    this.program = call.program
    this.self = call.self
    this.caller = call.caller
    this.value = call.value
    this.isStatic = call.isStatic
    this.depth = call.depth
    this.parent = call.parent
    this.gas = call.gas
    this.refund = call.refund
    this.logs = call.parent?.logs ?? []
    this.logsBefore = this.logs.length
    this.#set(FRAME.memoryStart, this.base + FRAME.firstMemory)
    this.#set(FRAME.memorySize, 0)
    this.#set(FRAME.memoryCapacity, FRAME.size - FRAME.firstMemory)
    this.#set(FRAME.returnDataSize, 0)
    heap.writeWord(this.base + FRAME.address, call.self.word)
    heap.writeWord(this.base + FRAME.caller, call.caller.word)
    heap.writeWord(this.base + FRAME.value, call.value)
  }

  field(offset: number): number {
    return heap.view.getInt32(this.base + offset, true)
  }

  /** Takes its calldata from where it lies, in the memory of a caller that cannot run meanwhile. */
  borrowCalldata(address: number, length: number): void {
    this.#set(FRAME.calldataStart, address)
    this.#set(FRAME.calldataSize, length)
  }

  copyCalldata(bytes: Uint8Array): void {
    const address = heap.allocate(bytes.length)
    heap.bytes.set(bytes, address)
    this.borrowCalldata(address, bytes.length)
    this.#ownsCalldata = true
  }

  get calldata(): Uint8Array {
    const start = this.field(FRAME.calldataStart)
    return heap.bytes.slice(start, start + this.field(FRAME.calldataSize))
  }

  get returnData(): Uint8Array {
    return this.#returnData
  }

  set returnData(bytes: Uint8Array) {
    this.#returnData = bytes
    this.#set(FRAME.returnDataSize, bytes.length)
  }

  /** The heap address of the stack item this far below the top. */
  itemAt(depth: number): number {
    return this.base + FRAME.stack + 32 * (this.height - 1 - depth)
  }

  word(depth: number): bigint {
    return heap.readWord(this.itemAt(depth))
  }

  /** A stack item as a number, or Infinity if it is too large to be exact. */
  size(depth: number): number {
    const { view } = heap
    const at = this.itemAt(depth)
    let high = view.getInt32(at + 4, true) >>> 21
    for (let offset = 8; offset < 32; offset += 4) high |= view.getInt32(at + offset, true)
    return high === 0 ? view.getUint32(at, true) + view.getInt32(at + 4, true) * 2 ** 32 : Number.POSITIVE_INFINITY
  }

  push(word: bigint): void {
    this.height++
    heap.writeWord(this.itemAt(0), word)
  }

  /** Ends an instruction: pays for it, drops its operands and moves on. */
  retire(operandCount: number, cost: number): void {
    this.gas -= cost
    this.height -= operandCount
    this.pc++
  }

  end(error: string | undefined, output = NO_BYTES): void {
    this.isDone = true
    this.error = error
    this.output = output
    if (error && error !== 'revert') this.gas = 0
  }

  /** Its own record of created and destroyed accounts, which starts as a copy of the nearest caller's. */
  ownLifecycle(): Lifecycle {
    let nearest: Frame | undefined = this
    while (nearest && !nearest.lifecycle) nearest = nearest.parent
    const { created, destroyed } = nearest?.lifecycle ?? {}
    this.lifecycle ??= { created: new Set(created), destroyed: new Map(destroyed) }
    return this.lifecycle
  }

  /** Adds in place, since EthereumJS holds on to the record of a frame that it started. */
  absorb({ created, destroyed }: Lifecycle): void {
    const own = this.ownLifecycle()
    for (const address of created) own.created.add(address)
    for (const [address, heir] of destroyed) own.destroyed.set(address, heir)
  }

  /** All the gas that memory of this many bytes costs. */
  memoryPrice(size: number): number {
    const { memoryWord, memoryQuadraticDivisor } = this.program.rules.prices
    const words = Math.ceil(size / 32)
    return words * memoryWord + Math.floor((words * words) / memoryQuadraticDivisor)
  }

  growthCost(end: number): number {
    const size = this.field(FRAME.memorySize)
    return end > size ? this.memoryPrice(end) - this.memoryPrice(size) : 0
  }

  growMemory(end: number): void {
    const size = this.field(FRAME.memorySize)
    if (end <= size) return
    const newSize = Math.ceil(end / 32) * 32
    if (newSize > this.field(FRAME.memoryCapacity)) {
      const capacity = 2 ** Math.ceil(Math.log2(newSize))
      const [from, to] = [this.field(FRAME.memoryStart), heap.allocate(capacity)]
      heap.bytes.copyWithin(to, from, from + size)
      this.#freeMemory()
      this.#set(FRAME.memoryStart, to)
      this.#set(FRAME.memoryCapacity, capacity)
    }
    const start = this.field(FRAME.memoryStart)
    heap.bytes.fill(0, start + size, start + newSize)
    this.#set(FRAME.memorySize, newSize)
  }

  /** The heap address of a range of memory, which grows to hold it. */
  memoryAt(offset: number, length: number): number {
    if (length === 0) return 0
    this.growMemory(offset + length)
    return this.field(FRAME.memoryStart) + offset
  }

  readMemory(offset: number, length: number): Uint8Array {
    const start = this.memoryAt(offset, length)
    return length === 0 ? NO_BYTES : heap.bytes.slice(start, start + length)
  }

  /** Fills `length` bytes of memory from `bytes`, cut short or followed by zeros. */
  writeMemory(offset: number, length: number, bytes: Uint8Array): void {
    const start = this.memoryAt(offset, length)
    heap.bytes.set(bytes.length > length ? bytes.subarray(0, length) : bytes, start)
    if (bytes.length < length) heap.bytes.fill(0, start + bytes.length, start + length)
  }

  release(): void {
    if (this.#ownsCalldata) heap.free(this.field(FRAME.calldataStart), this.field(FRAME.calldataSize))
    this.#freeMemory()
    heap.free(this.base, FRAME.size)
  }

  #freeMemory(): void {
    const start = this.field(FRAME.memoryStart)
    if (start !== this.base + FRAME.firstMemory) heap.free(start, this.field(FRAME.memoryCapacity))
  }

  #set(offset: number, value: number): void {
    heap.view.setInt32(this.base + offset, value, true)
  }
}

/** Where a range of memory ends. An empty one needs no memory, wherever it starts. */
export const endOf = (offset: number, length: number): number => (length === 0 ? 0 : offset + length)
