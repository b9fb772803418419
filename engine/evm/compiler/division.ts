import {
  doWhile,
  either,
  F64,
  f64,
  I32,
  I64,
  i32,
  i64,
  type Local,
  type Wasm,
  when,
  whileLoop,
} from '../wasm/encode.ts'
import { SCRATCH } from '../wasm/heap.ts'
import * as L from './limb.ts'
import { code, type Limb, LOW_HALF } from './limb.ts'
import { anyBit, giveWord, leadingZeros, limbsOf, type Word, type WordBuilder, wordOf, ZERO } from './word.ts'

// Quotients are found 32 bits at a time, each digit guessed in floating point and then checked in integers.

const ORIGIN = i32.const(0)
/** Eight limbs, shifted left by up to 255 bits. */
const DIVIDEND_LIMBS = 12

/** Outweighs all rounding, so that a guess is never too small. It is one too large about once in 2^16. */
const UPWARD_BIAS = f64.const(1 + 2 ** -48)

/** The low word of the latest quotient. */
export const QUOTIENT: Word = wordOf((index) => i64.load(ORIGIN, SCRATCH.quotient + 8 * index))

const float = (limb: Limb): Wasm => f64.convertS(code(limb))
const timesDigitBase = (value: Wasm, digits: number): Wasm => f64.mul(value, f64.const(2 ** (32 * digits)))

/** Divides 512 bits by 256. It returns the remainder and leaves `QUOTIENT`; both are zero for a zero divisor. */
export function reduce(builder: WordBuilder, low: Word, high: Word, divisor: Word): void {
  builder.emit(...ZERO.map((_, index) => i64.store(ORIGIN, SCRATCH.quotient + 8 * index, code(0n))))
  const isShort = L.equal(anyBit([L.shr(divisor[0], 63n), ...divisor.slice(1)]), 0n)
  builder.branch(L.truth(isShort), () => divideByLimb(builder, [...low, ...high], code(divisor[0])))
  builder.emit(divideByWord(builder, [...low, ...high], divisor))
}

/** Below 2^63, the running remainder fits one limb and its sign shows a guess that was too large. */
function divideByLimb(builder: WordBuilder, dividend: Limb[], divisor: Wasm): Wasm {
  const [remainder, guess, quotient] = [builder.local(I64), builder.local(I64), builder.local(I64)]
  builder.emit(when(i64.eqz(divisor), giveWord(ZERO)))
  const reciprocal = builder.keep(f64.div(UPWARD_BIAS, float(divisor)), F64)
  const highReciprocal = builder.keep(timesDigitBase(reciprocal, 1), F64)
  const step = (digit: Limb): Wasm =>
    [
      guess.set(
        i64.truncateS(f64.add(f64.mul(float(remainder.get), highReciprocal), f64.mul(float(digit), reciprocal))),
      ),
      remainder.set(code(L.sub(L.or(L.shl(remainder.get, 32n), digit), L.mul(guess.get, divisor)))),
      when(
        i64.ltS(remainder.get, code(0n)),
        remainder.set(i64.add(remainder.get, divisor)),
        guess.set(code(L.sub(guess.get, 1n))),
      ),
      quotient.set(code(L.or(L.shl(quotient.get, 32n), guess.get))),
    ].join('')
  const divideLimb = (limb: Limb, index: number): Wasm => {
    const natively =
      quotient.set(i64.div(code(limb), divisor)) + remainder.set(code(L.sub(limb, L.mul(quotient.get, divisor))))
    return when(
      L.truth(L.or(remainder.get, limb)),
      either(i64.eqz(remainder.get), natively, step(L.shr(limb, 32n)) + step(L.and(limb, LOW_HALF))),
      i64.store(ORIGIN, SCRATCH.quotient + 8 * index, quotient.get),
    )
  }
  return dividend.map(divideLimb).reverse().join('') + giveWord([remainder.get, 0n, 0n, 0n])
}

/** Long division. The divisor is shifted up to its top bit, so that one unrolled step serves every length. */
function divideByWord(builder: WordBuilder, dividend: Limb[], divisor: Word): Wasm {
  const shift = builder.hold(leadingZeros(divisor))
  const digits = builder.digitsOf(builder.shiftLeft(divisor, shift), 32)
  const at = builder.local(I32)
  for (const index of [0, 1, 2, 9, 10, 11]) builder.emit(i64.store(ORIGIN, SCRATCH.dividend + 8 * index, code(0n)))
  builder.emit(at.set(i32.wrap(code(L.shl(L.shr(shift, 6n), 3n)))))
  for (const [index, limb] of builder.spreadLeft(dividend, builder.hold(L.and(shift, 63n))).entries()) {
    builder.emit(i64.store(at.get, SCRATCH.dividend + 8 * index, code(limb)))
  }

  // The window holds the running remainder. It starts on the dividend's highest digits that are not zero.
  const window = digits.map(() => builder.local(I64))
  const stepDown = i32.sub(at.get, i32.const(4))
  builder.emit(
    at.set(i32.const(8 * DIVIDEND_LIMBS - 32)),
    whileLoop(i32.and(i32.gt(at.get, ORIGIN), i64.eqz(i64.load32(at.get, SCRATCH.dividend + 28))), at.set(stepDown)),
    ...window.slice(0, 7).map((digit, index) => digit.set(i64.load32(at.get, SCRATCH.dividend + 4 * index + 4))),
  )
  builder.emit(doWhile(longDivisionStep(builder, digits, window, at), i32.geS(at.tee(stepDown), ORIGIN)))
  const remainder = limbsOf(
    window.map(({ get }) => get),
    32,
  )
  return giveWord(
    builder.shiftRight(
      builder.map((index) => remainder[index] ?? 0n),
      shift,
      0n,
    ),
  )
}

/** Brings down the digit at `at`, subtracts the largest multiple of the divisor that fits, and records which. */
function longDivisionStep(builder: WordBuilder, divisor: Limb[], window: Local[], at: Local): Wasm[] {
  const local = () => builder.local(I64)
  const [guess, carry, next, current] = [local(), local(), local(), local()]
  const divisorTop = f64.add(timesDigitBase(float(divisor[7] ?? 0n), 1), float(divisor[6] ?? 0n))
  const reciprocal = builder.keep(f64.div(UPWARD_BIAS, divisorTop), F64)
  const estimate = window.slice(5).map(({ get }, index) =>
    // The digits below these three add less than one.
    f64.mul(float(index === 0 ? L.add(get, 1n) : get), builder.keep(timesDigitBase(reciprocal, index), F64)),
  )
  const carried = L.shr(carry.get, 32n)
  return [
    guess.set(i64.truncateS(estimate.reduce(f64.add))),
    guess.set(code(L.sub(guess.get, L.shr(guess.get, 32n)))),
    next.set(i64.load32(at.get, SCRATCH.dividend)),
    carry.set(code(0n)),
    // Subtracting is adding to the complement, which keeps the carry chain short.
    ...window.flatMap((digit, index) => [
      current.set(code(L.xor(next.get, LOW_HALF))),
      next.set(digit.get),
      carry.set(code(L.add(L.add(L.mul(guess.get, divisor[index] ?? 0n), current.get), carried))),
      digit.set(code(L.and(L.xor(carry.get, LOW_HALF), LOW_HALF))),
    ]),
    when(
      i64.gt(code(carried), next.get),
      guess.set(code(L.sub(guess.get, 1n))),
      carry.set(code(0n)),
      ...window.map((digit, index) => {
        const sum = carry.tee(code(L.add(L.add(digit.get, divisor[index] ?? 0n), carried)))
        return digit.set(code(L.and(sum, LOW_HALF)))
      }),
    ),
    i64.store32(at.get, SCRATCH.quotient, guess.get),
  ]
}
