import { sponge } from '../keccak.ts'
import { FRAME } from '../layout.ts'
import type { Rules } from '../rules.ts'
import {
  call,
  copyBytes,
  type Definition,
  give,
  I32,
  I64,
  i32,
  i64,
  type Linked,
  link,
  type Wasm,
  when,
  whileLoop,
  zeroBytes,
} from '../wasm/encode.ts'
import { heap, SCRATCH } from '../wasm/heap.ts'
import { defineArithmetic, prepareField } from './arithmetic.ts'
import * as L from './limb.ts'
import { code, type Limb } from './limb.ts'
import { ROUTINE } from './routines.ts'
import { WordBuilder } from './word.ts'

type Prices = Rules['prices']

const REFUSE = give(i64.const(-1))

const wordsIn = (bytes: Limb): Limb => L.shr(L.add(bytes, 31n), 5n)
const atMost = (a: Limb, b: Limb): Limb => L.choose(L.below(a, b), a, b)
const address = (limb: Limb): Wasm => i32.wrap(code(limb))

/**
 * A routine that costs gas. It takes the frame, the gas it may spend, and sizes of at most 2^32. It returns what it
 * spent, or -1 with nothing done.
 */
class Metered extends WordBuilder {
  readonly frame = this.param(I32).get
  readonly allowance = this.param(I64).get

  field(offset: number): Wasm {
    return i64.load32(this.frame, offset)
  }

  /** Pays by the word for `length` bytes, and for the memory that holds them from `start`. */
  payFor(start: Limb, length: Limb, wordPrice: number): Limb {
    const cost = this.hold(L.mul(wordsIn(length), BigInt(wordPrice)))
    this.emit(when(i64.gt(code(cost), this.allowance), REFUSE))
    const end = L.choose(length, L.add(start, length), 0n)
    const growth = this.snapshot(call(ROUTINE.expand, this.frame, code(L.sub(this.allowance, cost)), code(end)))
    this.emit(when(i64.ltS(growth, code(0n)), REFUSE))
    return L.add(cost, growth)
  }

  inMemory(offset: Limb): Limb {
    return L.add(this.field(FRAME.memoryStart), offset)
  }
}

function metered(sizeCount: number, define: (builder: Metered, ...sizes: Wasm[]) => Limb): Definition {
  const builder = new Metered()
  const spent = define(builder, ...Array.from({ length: sizeCount }, () => builder.param(I64).get))
  builder.emit(code(spent))
  return builder.finish(I64)
}

/** Grows memory within its block. Moving it to a larger block is left to the host. */
function expand(builder: Metered, end: Wasm, prices: Prices): Limb {
  const size = builder.snapshot(builder.field(FRAME.memorySize))
  builder.emit(
    when(i32.eqz(i64.gt(end, size)), give(code(0n))),
    when(i64.gt(end, builder.field(FRAME.memoryCapacity)), REFUSE),
  )
  const priceOf = (words: Limb) =>
    L.add(
      L.mul(words, BigInt(prices.memoryWord)),
      i64.div(code(L.mul(words, words)), i64.const(prices.memoryQuadraticDivisor)),
    )
  const words = builder.hold(wordsIn(end))
  const cost = builder.hold(L.sub(priceOf(words), priceOf(builder.hold(L.shr(size, 5n)))))
  const at = builder.local(I32)
  builder.emit(
    when(i64.gt(code(cost), builder.allowance), REFUSE),
    i64.store32(builder.frame, FRAME.memorySize, code(L.shl(words, 5n))),
    at.set(address(builder.inMemory(size))),
    whileLoop(
      i32.lt(at.get, address(builder.inMemory(end))),
      ...[0, 8, 16, 24].map((offset) => i64.store(at.get, offset, code(0n))),
      at.set(i32.add(at.get, i32.const(32))),
    ),
  )
  return cost
}

/** Copies calldata to `target`, with zeros for whatever lies past its end. */
function copyPadded(builder: WordBuilder, frame: Wasm, target: Limb, offset: Limb, length: Limb): void {
  const size = i64.load32(frame, FRAME.calldataSize)
  const start = builder.hold(atMost(offset, size))
  const copied = builder.hold(atMost(length, L.sub(size, start)))
  builder.emit(
    copyBytes(address(target), address(L.add(i64.load32(frame, FRAME.calldataStart), start)), address(copied)),
    when(i64.lt(code(copied), code(length)), zeroBytes(address(L.add(target, copied)), address(L.sub(length, copied)))),
  )
}

/** The address of the 32 bytes of calldata at an offset. */
function defineCalldataAt(): Definition {
  const builder = new WordBuilder()
  const [frame, offset] = [builder.param(I32).get, builder.param(I64).get]
  const isInside = i32.eqz(i64.gt(code(L.add(offset, 32n)), i64.load32(frame, FRAME.calldataSize)))
  builder.emit(when(isInside, give(i32.add(i32.load(frame, FRAME.calldataStart), address(offset)))))
  copyPadded(builder, frame, BigInt(SCRATCH.padded), offset, 32n)
  builder.emit(i32.const(SCRATCH.padded))
  return builder.finish(I32)
}

function defineRoutines(prices: Prices): Record<Exclude<keyof typeof ROUTINE, 'sponge' | 'prepareField'>, Definition> {
  // An empty range may start anywhere, even outside the heap, so it is never passed on.
  const unlessEmpty = (builder: Metered, length: Wasm) => builder.emit(when(i64.eqz(length), give(code(0n))))
  return {
    ...defineArithmetic(),
    expand: metered(1, (builder, end) => expand(builder, end, prices)),
    hash: metered(2, (builder, offset, length) => {
      const cost = builder.payFor(offset, length, prices.keccakWord)
      builder.emit(call(ROUTINE.sponge, address(builder.inMemory(L.choose(length, offset, 0n))), address(length)))
      return cost
    }),
    calldataAt: defineCalldataAt(),
    copyMemory: metered(3, (builder, target, source, length) => {
      unlessEmpty(builder, length)
      const cost = builder.payFor(L.choose(L.below(target, source), source, target), length, prices.copyWord)
      builder.emit(copyBytes(address(builder.inMemory(target)), address(builder.inMemory(source)), address(length)))
      return cost
    }),
    copyCalldata: metered(3, (builder, target, offset, length) => {
      unlessEmpty(builder, length)
      const cost = builder.payFor(target, length, prices.copyWord)
      copyPadded(builder, builder.frame, builder.hold(builder.inMemory(target)), offset, length)
      return cost
    }),
  }
}

const linked = new Map<string, Linked[]>()

/** The shared routines, in the order of their numbers. They are built once for all forks that price them alike. */
export function runtimeFor({ prices }: Rules): Linked[] {
  const key = [prices.memoryWord, prices.memoryQuadraticDivisor, prices.keccakWord, prices.copyWord].join()
  let routines = linked.get(key)
  if (!routines) {
    const imports = [sponge, prepareField]
    const definitions: Definition[] = []
    for (const [name, definition] of Object.entries(defineRoutines(prices))) {
      definitions[ROUTINE[name as keyof typeof ROUTINE] - imports.length] = definition
    }
    routines = [...imports, ...link(heap.memory, imports, definitions)]
    linked.set(key, routines)
  }
  return routines
}
