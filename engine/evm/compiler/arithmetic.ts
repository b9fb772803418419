import {
  call,
  type Definition,
  I64,
  i32,
  i64,
  type Linked,
  tailCall,
  type Wasm,
  when,
  whileLoop,
} from '../wasm/encode.ts'
import { heap, SCRATCH } from '../wasm/heap.ts'
import { QUOTIENT, reduce } from './division.ts'
import * as L from './limb.ts'
import { code, type Limb } from './limb.ts'
import { ROUTINE } from './routines.ts'
import { anyBit, giveWord, lessThan, limbsOf, type Word, WordBuilder, wordOf, ZERO } from './word.ts'

// WebAssembly has no 128-bit product. Digits of 29 bits let a whole column of products be summed before one carry.

const DIGIT_BITS = 29
const DIGIT_MASK = 2n ** BigInt(DIGIT_BITS) - 1n
const WORD_DIGITS = 9
const ORIGIN = i32.const(0)

/** Digits `from` up to `to` of a product. The carries out of the columns below `from` are left out. */
function multiply(builder: WordBuilder, a: readonly Limb[], b: readonly Limb[], to: number, from = 0): Limb[] {
  let sum: Limb = 0n
  return Array.from({ length: to - from }, (_, index) => {
    const column = a.map((digit, row) => L.mul(digit, b[from + index - row] ?? 0n)).reduce(L.add)
    sum = builder.hold(L.add(column, L.shr(sum, BigInt(DIGIT_BITS))))
    return builder.hold(L.and(sum, DIGIT_MASK))
  })
}

const productOf = (builder: WordBuilder, a: readonly Limb[], b: readonly Limb[], digits: number): Limb[] =>
  multiply(builder, builder.digitsOf(a, DIGIT_BITS), builder.digitsOf(b, DIGIT_BITS), digits)

/** The top 64 bits of the product of two limbs. */
function highProduct(builder: WordBuilder, a: Limb, b: Limb): Limb {
  if (a === 0n || b === 0n) return 0n
  const [aLow = 0n, aHigh = 0n, bLow = 0n, bHigh = 0n] = builder.digitsOf([a, b], 32)
  const first = builder.hold(L.add(L.mul(aHigh, bLow), L.shr(L.mul(aLow, bLow), 32n)))
  const second = L.add(L.mul(aLow, bHigh), L.and(first, L.LOW_HALF))
  return L.add(L.add(L.mul(aHigh, bHigh), L.shr(first, 32n)), L.shr(second, 32n))
}

/** A product modulo 2^256. It works on whole limbs, since WebAssembly's own product gives their low halves. */
function wrappedProduct(builder: WordBuilder, a: Word, b: Word): Word {
  const rows = a.flatMap((factor, row) => [
    builder.map((index) => L.mul(factor, b[index - row] ?? 0n)),
    builder.map((index) => highProduct(builder, factor, b[index - row - 1] ?? 0n)),
  ])
  return rows.reduce((sum, row) => builder.addWithCarry(sum, row)[0])
}

const fitInLimbs = (limbs: 1 | 2, a: Word, b: Word): Wasm =>
  L.truth(L.equal(anyBit([...a.slice(limbs), ...b.slice(limbs)]), 0n))

const remainderOf = (dividend: readonly Limb[], divisor: Word): Wasm =>
  tailCall(ROUTINE.reduce, ...[...dividend, ...ZERO].slice(0, 8).map(code), ...divisor.map(code))

/** Where the modulus that is in use lies, with its digits, those of its reciprocal, and a count of other moduli met. */
const FIELD = {
  modulus: SCRATCH.field,
  digits: SCRATCH.field + 32,
  reciprocal: SCRATCH.field + 128,
  misses: SCRATCH.field + 224,
}
const MISSES_PER_PREPARATION = 32n

/** Works out the reciprocal of the modulus that was just put in `FIELD`, for Barrett's reduction. */
export const prepareField: Linked = {
  params: [],
  results: [],
  run() {
    const modulus = heap.readWord(FIELD.modulus)
    const reciprocal = (1n << BigInt(2 * WORD_DIGITS * DIGIT_BITS)) / modulus
    for (let index = 0; index <= WORD_DIGITS; index++) {
      const shift = BigInt(index * DIGIT_BITS)
      heap.view.setBigUint64(FIELD.digits + 8 * index, (modulus >> shift) & DIGIT_MASK, true)
      heap.view.setBigUint64(FIELD.reciprocal + 8 * index, (reciprocal >> shift) & DIGIT_MASK, true)
    }
    return 0
  },
}

/** Field arithmetic uses one large modulus over and over, so two multiplications can stand in for the division. */
function multiplyModulo(builder: WordBuilder, a: Word, b: Word, modulus: Word): void {
  const stored = (start: number, length: number) =>
    Array.from({ length }, (_, index) => i64.load(ORIGIN, start + 8 * index))
  const divideProduct = (digits: Limb[]) => remainderOf(limbsOf(digits, DIGIT_BITS), modulus)
  builder.branch(fitInLimbs(2, a, b), () =>
    divideProduct(productOf(builder, a.slice(0, 2), b.slice(0, 2), WORD_DIGITS)),
  )
  const product = productOf(builder, a, b, 2 * WORD_DIGITS)
  const isLarge = L.below(2n ** 48n, modulus[3])
  const differs = anyBit(stored(FIELD.modulus, 4).map((limb, index) => L.xor(limb, modulus[index] ?? 0n)))
  builder.branch(L.truth(L.or(differs, L.xor(isLarge, 1n))), () => {
    const misses = builder.hold(L.add(i64.load(ORIGIN, FIELD.misses), isLarge))
    const prepare = modulus.map((limb, index) => i64.store(ORIGIN, FIELD.modulus + 8 * index, code(limb)))
    builder.emit(
      i64.store(ORIGIN, FIELD.misses, code(L.and(misses, MISSES_PER_PREPARATION - 1n))),
      when(L.truth(L.equal(misses, MISSES_PER_PREPARATION)), ...prepare, call(ROUTINE.prepareField)),
    )
    return divideProduct(product)
  })

  // This quotient is never too large, and is one too small about once in 2^8 at worst.
  const reciprocal = stored(FIELD.reciprocal, WORD_DIGITS + 1)
  const quotient = multiply(
    builder,
    product.slice(WORD_DIGITS - 1),
    reciprocal,
    2 * WORD_DIGITS + 1,
    WORD_DIGITS - 1,
  ).slice(2)
  const multiple = multiply(builder, quotient, stored(FIELD.digits, WORD_DIGITS), WORD_DIGITS)
  let difference: Limb = 0n
  const rest = multiple.map((digit, index) => {
    difference = builder.hold(L.sub(L.sub(product[index] ?? 0n, digit), L.shr(difference, 63n)))
    return builder.hold(L.and(difference, DIGIT_MASK))
  })
  const limbs = limbsOf(rest, DIGIT_BITS)
  const [remainder, overflow] = [builder.map((index) => limbs[index] ?? 0n), limbs[4] ?? 0n]
  builder.emit(
    when(L.truth(L.and(lessThan(remainder, modulus), L.equal(overflow, 0n))), giveWord(remainder)),
    remainderOf([...remainder, overflow], modulus),
  )
}

/** Square and multiply, from the exponent's lowest bit. */
function power(builder: WordBuilder, base: Word, exponent: Word): void {
  const variable = (initial: Word) => {
    const locals = initial.map(() => builder.local(I64))
    const set = (word: Word) => locals.map((local, index) => local.set(code(word[index] ?? 0n))).join('')
    builder.emit(set(initial))
    return { word: wordOf((index) => locals[index]?.get ?? 0n), set }
  }
  const [result, square, bits] = [variable([1n, 0n, 0n, 0n]), variable(base), variable(exponent)]
  const times = (a: Word, b: Word) => builder.callForWord(ROUTINE.mul, ...a, ...b)
  const round = builder.capture(() => {
    builder.branch(L.truth(L.and(bits.word[0], 1n)), () => result.set(times(result.word, square.word)))
    builder.emit(square.set(times(square.word, square.word)))
    return bits.set(builder.shiftRight(bits.word, 1n, 0n))
  })
  builder.emit(whileLoop(L.truth(anyBit(bits.word)), round), giveWord(result.word))
}

function routine(wordCount: number, define: (builder: WordBuilder, ...words: Word[]) => void): Definition {
  const builder = new WordBuilder()
  define(builder, ...Array.from({ length: wordCount }, () => builder.wordParam()))
  return builder.finish(I64, I64, I64, I64)
}

export const defineArithmetic = () => ({
  reduce: routine(3, reduce),
  mul: routine(2, (builder, a, b) => {
    builder.branch(fitInLimbs(1, a, b), () => giveWord(wrappedProduct(builder, [a[0], 0n, 0n, 0n], [b[0], 0n, 0n, 0n])))
    builder.emit(giveWord(wrappedProduct(builder, a, b)))
  }),
  div: routine(2, (builder, a, b) => {
    builder.callForWord(ROUTINE.reduce, ...a, ...ZERO, ...b)
    builder.emit(giveWord(QUOTIENT))
  }),
  addMod: routine(3, (builder, a, b, modulus) => {
    const [sum, carry] = builder.addWithCarry(a, b)
    // Operands that are reduced already need one subtraction at most.
    builder.branch(L.truth(L.and(lessThan(a, modulus), lessThan(b, modulus))), () => {
      const fits = builder.hold(L.and(L.equal(carry, 0n), lessThan(sum, modulus)))
      const lowered = builder.subtract(sum, modulus)
      return giveWord(wordOf((index) => L.choose(fits, sum[index], lowered[index])))
    })
    builder.emit(remainderOf([...sum, carry], modulus))
  }),
  mulMod: routine(3, multiplyModulo),
  exp: routine(2, power),
})
