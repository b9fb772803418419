import type { Hex } from '../../../schemas/primitives.ts'

const PAGE_BYTES = 65_536
const MAX_HEAP_BYTES = 2 ** 30
const SMALLEST_BLOCK_BITS = 8
/** Code that reads whole words may read this far past the end of a block. */
const OVERREAD_BYTES = 32

/** Fixed places for routines to work in. All runs share them, so none holds a run's state while it waits. */
export const SCRATCH = {
  digest: 0,
  lastBlock: 64,
  roundConstants: 256,
  quotient: 512,
  dividend: 640,
  field: 768,
  padded: 1024,
}

/**
 * The one WebAssembly memory of the process. Every live frame owns its own blocks in it, so runs may interleave
 * freely. Growing it replaces the views: never hold one across a call that may allocate.
 */
class Heap {
  readonly memory = new WebAssembly.Memory({ initial: 16, maximum: MAX_HEAP_BYTES / PAGE_BYTES })
  bytes = new Uint8Array(this.memory.buffer)
  buffer = Buffer.from(this.memory.buffer)
  view = new DataView(this.memory.buffer)
  usedBytes = 0
  #top = PAGE_BYTES
  readonly #freeBlocks: number[][] = []

  /** A block of at least this many bytes, holding whatever its last owner left. */
  allocate(length: number): number {
    const bits = sizeBits(length)
    const address = this.#freeBlocks[bits]?.pop() ?? this.#extend(Math.max(length, 2 ** bits))
    this.usedBytes += 1 << bits
    return address
  }

  free(address: number, length: number): void {
    const bits = sizeBits(length)
    this.#freeBlocks[bits] ??= []
    this.#freeBlocks[bits].push(address)
    this.usedBytes -= 1 << bits
  }

  /** Words lie least significant byte first, as four 64-bit limbs. */
  readWord(address: number): bigint {
    const { view } = this
    let top = address + 24
    while (top > address && (view.getInt32(top, true) | view.getInt32(top + 4, true)) === 0) top -= 8
    let word = view.getBigUint64(top, true)
    for (top -= 8; top >= address; top -= 8) word = (word << 64n) | view.getBigUint64(top, true)
    return word
  }

  writeWord(address: number, word: bigint): void {
    const { view } = this
    let rest = word
    for (let at = address; at < address + 32; at += 8) {
      view.setBigUint64(at, rest, true)
      if (rest !== 0n) rest >>= 64n
    }
  }

  hex(address: number, length: number): Hex {
    return `0x${this.buffer.toString('hex', address, address + length)}`
  }

  wordAsHex(address: number): Hex {
    const { view } = this
    for (let at = 0; at < 32; at += 4) view.setInt32(SCRATCH.padded + 28 - at, view.getInt32(address + at, true))
    return this.hex(SCRATCH.padded, 32)
  }

  #extend(length: number): number {
    const address = this.#top
    const end = address + length + OVERREAD_BYTES
    if (end > MAX_HEAP_BYTES) throw new RangeError('The EVM has used up its 1 GiB of memory.')
    if (end > this.bytes.length) {
      const target = Math.min(Math.max(end, 2 * this.bytes.length), MAX_HEAP_BYTES)
      this.memory.grow(Math.ceil((target - this.bytes.length) / PAGE_BYTES))
      this.bytes = new Uint8Array(this.memory.buffer)
      this.buffer = Buffer.from(this.memory.buffer)
      this.view = new DataView(this.memory.buffer)
    }
    this.#top += length
    return address
  }
}

const sizeBits = (length: number): number => 32 - Math.clz32(Math.max(length, 1 << SMALLEST_BLOCK_BITS) - 1)

export const heap = new Heap()
