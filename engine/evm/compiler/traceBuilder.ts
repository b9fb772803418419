import { FRAME, STACK_LIMIT } from '../layout.ts'
import {
  call,
  type Definition,
  I32,
  I64,
  i32,
  i64,
  Local,
  STACKED,
  tailCall,
  V128,
  v128,
  type Wasm,
  when,
} from '../wasm/encode.ts'
import type { Bytecode } from './bytecode.ts'
import * as L from './limb.ts'
import { code, isKnown, type Limb } from './limb.ts'
import { OWN, ROUTINE } from './routines.ts'
import { readsLocal, type Word, WordBuilder, wordOf } from './word.ts'

/** Offsets in WebAssembly cannot be negative, so the stack pointer points this far below the first free slot. */
const STACK_BIAS = 32 * STACK_LIMIT
/** The stack pointer of an empty stack, from the start of its frame. */
export const EMPTY_STACK = FRAME.stack - STACK_BIAS

/** Any offset or length from here up is more than memory can hold. */
const OUT_OF_REACH = 2n ** 32n

/** Every trace has the same three parameters: the frame, this and the gas. */
const STACK_POINTER = new Local(1).get

/** A position of the stack, counted from its height when the trace began, so that the top was then at -1. */
type StackSlot = {
  /** What lay there at the start. It is read only where it is used. */
  word: Word
  /** For each limb, the instruction that stores it, given the stack pointer and the value. */
  stores: Word
}

const stackSlots = new Map<number, StackSlot>()

function slotAt(position: number): StackSlot {
  let slot = stackSlots.get(position)
  if (!slot) {
    const offset = (limb: number) => STACK_BIAS + 32 * position + 8 * limb
    slot = {
      word: wordOf((limb) => i64.load(STACK_POINTER, offset(limb))),
      stores: wordOf((limb) => i64.store(STACKED, offset(limb), STACKED)),
    }
    stackSlots.set(position, slot)
  }
  return slot
}

const swapping = new DataView(new ArrayBuffer(8))

function swapBytes(limb: bigint): bigint {
  swapping.setBigUint64(0, limb)
  return swapping.getBigUint64(0, true)
}

/**
 * One trace under construction. The EVM stack lives in locals and constants and is written back only on the way out.
 * A trace never fails: what it cannot afford or cannot do, it leaves undone for the interpreter, with exact state.
 */
export class TraceBuilder extends WordBuilder {
  readonly frame = this.param(I32).get
  readonly #stackPointer = this.param(I32).get
  /** The gas on entry less what was spent dynamically. Static gas is subtracted on the way out. */
  readonly #gas = this.param(I64)
  readonly #staticTotal = this.local(I64)
  readonly #spent = this.local(I64)
  readonly #address = this.local(I32)
  readonly #vector = this.local(V128)
  readonly bytecode: Bytecode
  /** The top of the stack, as far down as the trace has looked. */
  readonly stack: Word[] = []
  /** The instruction being translated, and the static gas of all before it. */
  pc: number
  staticGas = 0
  readonly #start: number
  #reach = 0
  #growth = 0
  #knownMemorySize = 0n
  readonly #offsetsInMemory = new Set<Word>()

  constructor(bytecode: Bytecode, start: number) {
    super()
    this.bytecode = bytecode
    this.pc = start
    this.#start = start
  }

  /** The index in `stack` of the item this far below the top. */
  indexOf(depth: number): number {
    while (this.stack.length <= depth) this.stack.unshift(slotAt(-++this.#reach).word)
    return this.stack.length - 1 - depth
  }

  peek(depth: number): Word {
    return this.stack[this.indexOf(depth)] as Word
  }

  pop(): Word {
    this.indexOf(0)
    return this.stack.pop() as Word
  }

  push(word: Word): void {
    this.#growth = Math.max(this.#growth, this.stack.push(word) - this.#reach)
  }

  size(word: Word): Limb {
    return this.clamp(word, OUT_OF_REACH)
  }

  field(offset: number): Word {
    return this.small(i64.load32(this.frame, offset))
  }

  /** The gas left after the current instruction. */
  gasLeft(): Word {
    const fee = this.bytecode.rules.fees[this.bytecode.opcodeAt(this.pc)] ?? 0
    return [this.snapshot(i64.sub(this.#gas.get, i64.const(this.staticGas + fee))), 0n, 0n, 0n]
  }

  charge(cost: Limb): void {
    if (cost === 0n) return
    this.emit(this.#spend(code(cost), i64.gt(this.#spent.get, this.#allowance)))
  }

  /** Calls a routine that costs gas and may refuse. */
  metered(routine: number, ...sizes: Limb[]): Wasm {
    const spent = call(routine, this.frame, this.#allowance, ...sizes.map(code))
    return this.#spend(spent, i64.ltS(this.#spent.get, code(0n)))
  }

  /** The heap address of memory at an offset, grown to hold `length` bytes there. */
  memoryAt(offset: Word, length: bigint): Wasm {
    const start = this.size(offset)
    const end = L.add(start, length)
    if (isKnown(end) ? end > this.#knownMemorySize : !this.#offsetsInMemory.has(offset)) {
      const isBeyond = i64.gt(code(end), i64.load32(this.frame, FRAME.memorySize))
      this.emit(when(isBeyond, this.metered(ROUTINE.expand, end)))
      if (isKnown(end)) this.#knownMemorySize = end
      else if (length === 32n) this.#offsetsInMemory.add(offset)
    }
    return i32.add(i32.load(this.frame, FRAME.memoryStart), i32.wrap(code(start)))
  }

  loadBigEndian(address: Wasm): Word {
    this.emit(this.#address.set(address))
    const [low, high] = [16, 0].map((offset): [Wasm, Wasm] => {
      const reversed = v128.reverseBytes(v128.load(this.#address.get, offset), this.#vector)
      return [this.snapshot(v128.lane(this.#vector.tee(reversed), 0)), this.snapshot(v128.lane(this.#vector.get, 1))]
    }) as [[Wasm, Wasm], [Wasm, Wasm]]
    return [...low, ...high]
  }

  storeBigEndian(address: Wasm, word: Word): void {
    const at = this.#address
    const half = (offset: number, low: Limb, high: Limb): Wasm =>
      isKnown(low) && isKnown(high)
        ? v128.store(at.get, offset, v128.pair(code(swapBytes(high)), code(swapBytes(low))))
        : v128.store(at.get, offset, v128.reverseBytes(v128.pair(code(low), code(high)), this.#vector))
    this.emit(at.set(address), half(0, word[2], word[3]), half(16, word[0], word[1]))
  }

  /** Writes the stack back and passes control, with the gas so far paid, to another function. */
  transfer(target: number, ...more: Wasm[]): Wasm {
    // Items that move between slots are all read before any slot is written.
    let reads = ''
    let writes = ''
    this.stack.forEach((word, index) => {
      const slot = slotAt(index - this.#reach)
      if (word === slot.word) return
      word.forEach((limb, at) => {
        if (isKnown(limb) || readsLocal(limb)) writes += STACK_POINTER + code(limb) + slot.stores[at]
        else {
          reads += STACK_POINTER + limb
          writes = slot.stores[at] + writes
        }
      })
    })
    const pointer = i32.add(this.#stackPointer, i32.const(32 * (this.stack.length - this.#reach)))
    const gas = i64.sub(this.#gas.get, i64.const(this.staticGas))
    return reads + writes + tailCall(target, this.frame, pointer, gas, ...more)
  }

  leaveAt(pc: number): Wasm {
    return this.transfer(OWN.leave, i32.const(this.bytecode.keyOf(pc)))
  }

  /** Puts first the one check that the gas and the stack suffice for the longest way through. */
  seal(): Definition {
    const heightBytes = i32.sub(this.#stackPointer, i32.add(this.frame, i32.const(EMPTY_STACK)))
    const cannotRun = [
      i64.lt(this.#gas.get, this.#staticTotal.tee(i64.const(this.staticGas))),
      i32.lt(this.#address.tee(heightBytes), i32.const(32 * this.#reach)),
      i32.gt(this.#address.get, i32.const(32 * (STACK_LIMIT - this.#growth))),
    ].reduce(i32.or)
    const key = i32.const(this.bytecode.keyOf(this.#start))
    this.body = when(cannotRun, tailCall(OWN.leave, this.frame, this.#stackPointer, this.#gas.get, key)) + this.body
    return this.finish()
  }

  /** What may be spent dynamically while the rest of the trace stays paid for. */
  get #allowance(): Wasm {
    return i64.sub(this.#gas.get, this.#staticTotal.get)
  }

  #spend(cost: Wasm, isRefused: Wasm): Wasm {
    const pay = this.#gas.set(i64.sub(this.#gas.get, this.#spent.get))
    return this.#spent.set(cost) + when(isRefused, this.leaveAt(this.pc)) + pay
  }
}
