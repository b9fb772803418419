import { i32, i64, STACKED, select, type Wasm } from '../wasm/encode.ts'

/**
 * Sixty-four bits that are either known now or computed by a piece of code without side effects. The operations
 * here fold what is known, so a mask or a comparison leaves zero limbs that cost nothing later.
 */
export type Limb = bigint | Wasm

export const ONES = 2n ** 64n - 1n
export const LOW_HALF = 2n ** 32n - 1n

const ZERO_CODE = i64.const(0)
const EXTEND = i64.extend(STACKED)

export const isKnown = (limb: Limb): limb is bigint => typeof limb === 'bigint'

export const code = (limb: Limb): Wasm => (!isKnown(limb) ? limb : limb === 0n ? ZERO_CODE : i64.const(limb))

/** An i32 that is non-zero when the limb is. */
export function truth(limb: Limb): Wasm {
  if (isKnown(limb)) return i32.const(limb === 0n ? 0 : 1)
  return limb.endsWith(EXTEND) ? limb.slice(0, -1) : i64.ne(limb, ZERO_CODE)
}

export function add(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return (a + b) & ONES
  return a === 0n ? b : b === 0n ? a : i64.add(code(a), code(b))
}

export function sub(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return (a - b) & ONES
  return b === 0n ? a : i64.sub(code(a), code(b))
}

export function mul(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return (a * b) & ONES
  return a === 0n || b === 0n ? 0n : i64.mul(code(a), code(b))
}

export function and(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return a & b
  if (a === 0n || b === 0n) return 0n
  return a === ONES ? b : b === ONES ? a : i64.and(code(a), code(b))
}

export function or(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return a | b
  return a === 0n ? b : b === 0n ? a : i64.or(code(a), code(b))
}

export function xor(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return a ^ b
  return a === 0n ? b : b === 0n ? a : i64.xor(code(a), code(b))
}

/** A known count may be anything up to 64. A computed one must be below that. */
export function shl(a: Limb, bits: Limb): Limb {
  if (a === 0n || bits === 64n) return 0n
  if (isKnown(a) && isKnown(bits)) return (a << bits) & ONES
  return bits === 0n ? a : i64.shl(code(a), code(bits))
}

export function shr(a: Limb, bits: Limb): Limb {
  if (a === 0n || bits === 64n) return 0n
  if (isKnown(a) && isKnown(bits)) return a >> bits
  return bits === 0n ? a : i64.shr(code(a), code(bits))
}

/** All ones if its top bit is set, otherwise zero. */
export const signOf = (a: Limb): Limb => (isKnown(a) ? (a >> 63n) * ONES : i64.shrS(a, i64.const(63)))

export function below(a: Limb, b: Limb): Limb {
  if (isKnown(a) && isKnown(b)) return a < b ? 1n : 0n
  return b === 0n || a === b ? 0n : i64.extend(i64.lt(code(a), code(b)))
}

export function equal(a: Limb, b: Limb): Limb {
  if (a === b) return 1n
  return isKnown(a) && isKnown(b) ? 0n : i64.extend(i64.eq(code(a), code(b)))
}

export function choose(condition: Limb, yes: Limb, no: Limb): Limb {
  if (isKnown(condition)) return condition === 0n ? no : yes
  return yes === no ? yes : select(truth(condition), code(yes), code(no))
}
