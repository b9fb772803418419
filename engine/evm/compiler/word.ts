import { call, FunctionBuilder, give, I64, i64, type Local, STACKED, type Wasm } from '../wasm/encode.ts'
import * as L from './limb.ts'
import { isKnown, type Limb } from './limb.ts'

/** 256 bits, least significant limb first. Each limb is known or is cheap to read again. */
export type Word = readonly [Limb, Limb, Limb, Limb]

export const ZERO: Word = [0n, 0n, 0n, 0n]

export const wordOf = (limb: (index: 0 | 1 | 2 | 3) => Limb): Word => [limb(0), limb(1), limb(2), limb(3)]

export const constant = (value: bigint): Word =>
  value >= 0n && value <= L.ONES ? [value, 0n, 0n, 0n] : wordOf((index) => (value >> BigInt(64 * index)) & L.ONES)

export function knownValue([a, b, c, d]: Word): bigint | undefined {
  if (!(isKnown(a) && isKnown(b) && isKnown(c) && isKnown(d))) return undefined
  return b === 0n && c === 0n && d === 0n ? a : a | (b << 64n) | (c << 128n) | (d << 192n)
}

export const anyBit = (limbs: readonly Limb[]): Limb => limbs.reduce(L.or)

export const giveWord = (word: Word): Wasm => give(...word.map(L.code))

/** The bits of pieces of one width, least significant first, cut again to another. A narrower piece needs masking. */
function regroup(pieces: readonly Limb[], fromBits: number, toBits: number): Limb[] {
  return Array.from({ length: Math.ceil((pieces.length * fromBits) / toBits) }, (_, index) =>
    pieces.reduce<Limb>((joined, piece, position) => {
      const shift = position * fromBits - index * toBits
      if (shift <= -fromBits || shift >= toBits) return joined
      return L.or(joined, shift < 0 ? L.shr(piece, BigInt(-shift)) : L.shl(piece, BigInt(shift)))
    }, 0n),
  )
}

export const limbsOf = (digits: readonly Limb[], bits: number): Limb[] => regroup(digits, bits, 64)

/** The longest code that only reads a local. */
const LOCAL_READ_BYTES = 3
export const readsLocal = (limb: Wasm): boolean => limb.length <= LOCAL_READ_BYTES

/** A function under construction that computes with words. */
export class WordBuilder extends FunctionBuilder {
  readonly #temporaries: Local[] = []
  #spare: Local[] = []

  wordParam(): Word {
    return wordOf(() => this.param(I64).get)
  }

  /** Computes a limb now, unless it is already as cheap to read as can be. */
  hold(limb: Limb): Limb {
    return isKnown(limb) || (readsLocal(limb) && limb !== STACKED) ? limb : this.snapshot(limb)
  }

  /** Computes code into a temporary, whatever it is. */
  snapshot(value: Wasm): Wasm {
    let local = this.#spare.pop()
    if (!local) {
      local = this.local(I64)
      this.#temporaries.push(local)
    }
    this.body += local.set(value)
    return local.get
  }

  /** Lets the temporaries that none of these words reads be used again. V8 clears every local on every call. */
  recycle(live: readonly Word[]): void {
    if (this.#spare.length >= 4) return
    const reads = new Set<Limb>()
    for (const word of live) reads.add(word[0]).add(word[1]).add(word[2]).add(word[3])
    this.#spare = this.#temporaries.filter(({ get }) => !reads.has(get))
  }

  map(limb: (index: 0 | 1 | 2 | 3) => Limb): Word {
    return wordOf((index) => this.hold(limb(index)))
  }

  small(limb: Limb): Word {
    return [this.hold(limb), 0n, 0n, 0n]
  }

  digitsOf(limbs: readonly Limb[], bits: number): Limb[] {
    return regroup(limbs, 64, bits).map((digit) => this.hold(L.and(digit, 2n ** BigInt(bits) - 1n)))
  }

  /** Calls a function that returns a word. */
  callForWord(index: number, ...limbs: Limb[]): Word {
    this.body += call(index, ...limbs.map(L.code))
    const [d, c, b, a] = wordOf(() => this.snapshot(STACKED))
    return [a, b, c, d]
  }

  /** The word as one limb, or `limit` if it is larger. */
  clamp([low, ...high]: Word, limit: bigint): Limb {
    return this.hold(L.choose(L.or(anyBit(high), L.below(limit, low)), limit, low))
  }

  /** The sum, and the bit carried out of it. */
  addWithCarry(a: Word, b: Word): [Word, Limb] {
    let carry: Limb = 0n
    const sum = wordOf((index) => {
      const partial = this.hold(L.add(a[index], b[index]))
      const total = this.hold(L.add(partial, carry))
      const overflowed = a[index] === 0n || b[index] === 0n ? 0n : L.below(partial, a[index])
      carry = L.or(overflowed, partial === 0n ? 0n : L.below(total, partial))
      if (index < 3) carry = this.hold(carry)
      return total
    })
    return [sum, carry]
  }

  subtract(a: Word, b: Word): Word {
    let borrow: Limb = 0n
    return wordOf((index) => {
      const partial = this.hold(L.sub(a[index], b[index]))
      const total = this.hold(L.sub(partial, borrow))
      if (index < 3) borrow = this.hold(L.or(L.below(a[index], b[index]), L.below(partial, borrow)))
      return total
    })
  }

  /** Negates the word if `sign` is all ones, and leaves it if that is zero. */
  negateIf(word: Word, sign: Limb): Word {
    return this.subtract(
      this.map((index) => L.xor(word[index], sign)),
      wordOf(() => sign),
    )
  }

  /** Shifts limbs left by fewer than 64 bits, into one limb more. */
  spreadLeft(limbs: readonly Limb[], bits: Limb): Limb[] {
    // In two steps where the count is computed, since WebAssembly would take a shift by 64 as one by 0.
    const spill = (limb: Limb) => (isKnown(bits) ? L.shr(limb, 64n - bits) : L.shr(L.shr(limb, 1n), L.xor(bits, 63n)))
    return [...limbs, 0n].map((limb, index) => L.or(L.shl(limb, bits), spill(limbs[index - 1] ?? 0n)))
  }

  /** `count` is at most 256, here and in `shiftRight`. */
  shiftLeft(word: Word, count: Limb): Word {
    const moved = this.#moveLimbs(word, count, -1, 0n)
    const spread = this.spreadLeft(moved, this.hold(L.and(count, 63n)))
    return this.map((index) => spread[index] ?? 0n)
  }

  shiftRight(word: Word, count: Limb, fill: Limb): Word {
    const moved = this.#moveLimbs(word, count, 1, fill)
    const bits = this.hold(L.and(count, 63n))
    const spill = (limb: Limb) => (isKnown(bits) ? L.shl(limb, 64n - bits) : L.shl(L.shl(limb, 1n), L.xor(bits, 63n)))
    return this.map((index) => {
      const next = moved[index + 1] ?? fill
      return next === fill && moved[index] === fill ? fill : L.or(L.shr(moved[index], bits), spill(next))
    })
  }

  #moveLimbs(word: Word, count: Limb, direction: 1 | -1, fill: Limb): Word {
    let moved = word
    for (const limbs of [1, 2, 4]) {
      const [from, moves] = [moved, L.and(count, BigInt(64 * limbs))]
      if (moves !== 0n)
        moved = this.map((index) => L.choose(moves, from[index + direction * limbs] ?? fill, from[index]))
    }
    return moved
  }
}

export const lessThan = (a: Word, b: Word): Limb =>
  ([1, 2, 3] as const).reduce(
    (less, index) => {
      const here = L.below(a[index], b[index])
      return less === 0n ? here : L.choose(L.equal(a[index], b[index]), less, here)
    },
    L.below(a[0], b[0]),
  )

export function leadingZeros(word: Word): Limb {
  return word.reduce<Limb>((zeros, limb, index) => {
    const here = isKnown(limb) ? BigInt(64 - limb.toString(2).length) : i64.clz(limb)
    return L.choose(limb, L.add(here, BigInt(192 - 64 * index)), zeros)
  }, 256n)
}
