import type { Hex } from '../../schemas/primitives.ts'
import type { Linked, Local } from './wasm/encode.ts'
import {
  type Definition,
  doWhile,
  FunctionBuilder,
  I32,
  I64,
  i32,
  i64,
  link,
  STACKED,
  when,
  whileLoop,
} from './wasm/encode.ts'
import { heap, SCRATCH } from './wasm/heap.ts'

// Keccak is emitted as WebAssembly so that compiled contracts can hash their memory in place.

const RATE_BYTES = 136
const ROUNDS = 24
const FIVE = [0, 1, 2, 3, 4]

/** FIPS 202, algorithm 5: the constants are the output of a shift register. */
function writeRoundConstants(): void {
  let register = 1
  for (let round = 0; round < ROUNDS; round++) {
    let constant = 0n
    for (let bit = 0; bit < 7; bit++) {
      if (register & 1) constant |= 1n << BigInt(2 ** bit - 1)
      register = (register << 1) ^ (register & 0x80 ? 0x171 : 0)
    }
    heap.view.setBigUint64(SCRATCH.roundConstants + 8 * round, constant, true)
  }
}

/** FIPS 202, algorithm 2: how far each lane rotates. */
function rotations(): number[] {
  const offsets = [0]
  for (let step = 0, x = 1, y = 0; step < 24; step++, [x, y] = [y, (2 * x + 3 * y) % 5]) {
    offsets[x + 5 * y] = (((step + 1) * (step + 2)) / 2) % 64
  }
  return offsets
}

/** Hashes `length` bytes at `input` into the digest scratch. */
function defineSponge(): Definition {
  const sponge = new FunctionBuilder()
  const [input, length, at] = [sponge.param(I32), sponge.param(I32), sponge.local(I32)]
  const locals = (count: number) => Array.from({ length: count }, () => sponge.local(I64))
  const [lanes, moved, parities, mixes] = [locals(25), locals(25), locals(5), locals(5)]
  const pick = (grid: Local[], x: number, y = 0) => grid[(x % 5) + 5 * y] as Local
  const eachLane = (step: (x: number, y: number) => string) => FIVE.flatMap((y) => FIVE.map((x) => step(x, y)))
  const offsets = rotations()
  const zero = i32.const(0)
  const advance = (local: Local, by: number) => local.tee(i32.add(local.get, i32.const(by)))

  const round = [
    ...FIVE.map((x) => pick(parities, x).set(FIVE.map((y) => pick(lanes, x, y).get).reduce(i64.xor))),
    ...FIVE.map((x) =>
      pick(mixes, x).set(i64.xor(pick(parities, x + 4).get, i64.rotl(pick(parities, x + 1).get, i64.const(1)))),
    ),
    ...FIVE.flatMap((y) => [
      // A row is finished as soon as its five lanes have moved in, which keeps few values live.
      ...FIVE.map((x) => {
        const column = (x + 3 * y) % 5
        const mixed = i64.xor(pick(lanes, column, x).get, pick(mixes, column).get)
        return pick(moved, x, y).set(i64.rotl(mixed, i64.const(offsets[column + 5 * x] ?? 0)))
      }),
      ...FIVE.map((x) => {
        const masked = i64.and(i64.xor(pick(moved, x + 1, y).get, i64.const(-1)), pick(moved, x + 2, y).get)
        return i64.xor(pick(moved, x, y).get, masked)
      }),
    ]),
    ...eachLane((x, y) => pick(lanes, x, y).set(STACKED)).reverse(),
    pick(lanes, 0).set(i64.xor(pick(lanes, 0).get, i64.load(at.get, SCRATCH.roundConstants))),
  ]
  const absorbed = lanes.slice(0, RATE_BYTES / 8)
  const lastLane = SCRATCH.lastBlock + RATE_BYTES - 8
  const pad = [
    ...absorbed.map((_, index) => i64.store(zero, SCRATCH.lastBlock + 8 * index, i64.const(0))),
    at.set(zero),
    whileLoop(
      i32.lt(at.get, length.get),
      i64.store(at.get, SCRATCH.lastBlock, i64.load(i32.add(input.get, at.get), 0)),
      at.set(i32.add(at.get, i32.const(8))),
    ),
    i64.store(length.get, SCRATCH.lastBlock, i64.const(1)),
    i64.store(zero, lastLane, i64.or(i64.load(zero, lastLane), i64.const(1n << 63n))),
    input.set(i32.const(SCRATCH.lastBlock)),
  ]
  const block = [
    when(i32.lt(length.get, i32.const(RATE_BYTES)), ...pad),
    ...absorbed.map((lane, index) => lane.set(i64.xor(lane.get, i64.load(input.get, 8 * index)))),
    at.set(zero),
    doWhile(round, i32.lt(advance(at, 8), i32.const(8 * ROUNDS))),
    input.set(i32.add(input.get, i32.const(RATE_BYTES))),
  ]
  sponge.emit(
    doWhile(block, i32.geS(advance(length, -RATE_BYTES), zero)),
    ...lanes.slice(0, 4).map((lane, index) => i64.store(zero, SCRATCH.digest + 8 * index, lane.get)),
  )
  return sponge.finish()
}

writeRoundConstants()
export const [sponge] = link(heap.memory, [], [defineSponge()]) as [Linked]

function digest(bytes: Uint8Array): void {
  const input = heap.allocate(bytes.length)
  heap.bytes.set(bytes, input)
  sponge.run(input, bytes.length)
  heap.free(input, bytes.length)
}

export function keccak256(bytes: Uint8Array): Uint8Array {
  digest(bytes)
  return heap.bytes.slice(SCRATCH.digest, SCRATCH.digest + 32)
}

export function keccak256Hex(bytes: Uint8Array): Hex {
  digest(bytes)
  return heap.hex(SCRATCH.digest, 32)
}
