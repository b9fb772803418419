import type { Callable } from '../wasm/encode.ts'
import { Bytecode } from './bytecode.ts'
import { buildModule, definePlaceholder, type Entry } from './module.ts'
import { OWN } from './routines.ts'
import { compileTrace, isCompilable } from './trace.ts'

/** An instruction is hot once it has been interpreted this often. */
const HOT_VISITS = 3
const MAX_VISITS = 0xffff

/**
 * Compiling waits until interpreting hot instructions has run up a debt in proportion to its cost: so much for any
 * module, so much for each instruction to add, and a little for what must be linked again.
 */
const DEBT_PER_MODULE = 1000
const DEBT_PER_NEW_INSTRUCTION = 4
const DEBT_PER_LINKED_BYTE = 1 / 128

/** These bound one pause for compiling, and all that one contract may ever take. What is left over is interpreted. */
const BATCH_BYTES = 400_000
const PROGRAM_BYTES = 2_000_000
const PROGRAM_TRACES = 4096

/** A contract's code, with a count of how its instructions were interpreted and the compiled code this has earned. */
export class Program extends Bytecode {
  enter: Callable | undefined
  /** Marks the instructions at which compiled code can be entered. */
  readonly entryPoints = new Uint8Array(this.bytes.length + 1)
  readonly #visits = new Uint16Array(this.bytes.length + 1)
  readonly #entries: Entry[] = []
  readonly #entryIndexes = new Map<number, number>()
  readonly #covered = new Set<string>()
  /** Where the interpreter had to take over. Traces start from the hot ones. */
  readonly #misses = new Set<number>()
  /** Places that have a function number but no trace yet. */
  readonly #queue: number[] = []
  #debt = 0
  #moduleBytes = 0

  /** Roughly what it holds in memory, V8's machine code included. */
  get footprintBytes(): number {
    return 1024 + 5 * this.bytes.length + (this.enter ? 32_768 + 6 * this.#moduleBytes : 0)
  }

  /** Whether interpreting has by now cost enough to make compiling worth its while. */
  get isDue(): boolean {
    return this.#debt >= DEBT_PER_MODULE + this.#moduleBytes * DEBT_PER_LINKED_BYTE
  }

  noteMiss(pc: number): void {
    this.#misses.add(pc)
  }

  noteInterpreted(pc: number): void {
    const visits = this.noteVisit(pc)
    if (visits >= HOT_VISITS) this.#debt += visits === HOT_VISITS ? 1 - DEBT_PER_NEW_INSTRUCTION : 1
  }

  /** Returns how often the instruction had run outside compiled code before. */
  noteVisit(pc: number): number {
    const visits = this.#visits[pc] ?? 0
    if (visits < MAX_VISITS) this.#visits[pc] = visits + 1
    return visits
  }

  /** Compiles what is hot and reachable from here or from a miss, or when `forced`, all that is reachable from here. */
  compile(from: number, forced: boolean): boolean {
    const visits = (pc: number) => this.#visits[pc] ?? 0
    const isHot = (pc: number) => forced || visits(pc) >= HOT_VISITS
    const functionAt = (pc: number) => this.#functionAt(pc, isHot(pc))
    for (const pc of [from, ...this.#misses]) functionAt(pc)
    this.#misses.clear()
    this.#debt = 0
    const byteLimit = Math.min(this.#moduleBytes + BATCH_BYTES, PROGRAM_BYTES)
    const before = this.#moduleBytes
    while (this.#queue.length > 0 && this.#moduleBytes < byteLimit) {
      const pc = this.#queue.shift() as number
      const definition = compileTrace(this, pc, { visits, isHot, functionAt, covered: this.#covered })
      this.#entries[this.#entryIndexes.get(pc) as number] = { key: this.keyOf(pc), definition }
      this.entryPoints[pc] = 1
      this.#moduleBytes += definition.code.length
    }
    if (this.#moduleBytes === before) return false
    this.enter = buildModule(this.rules, this.#entries)
    return true
  }

  #functionAt(pc: number, isHot: boolean): number | undefined {
    let index = this.#entryIndexes.get(pc)
    if (index === undefined) {
      if (!isHot || this.#entries.length >= PROGRAM_TRACES || !isCompilable(this, pc)) return undefined
      const key = this.keyOf(pc)
      index = this.#entries.push({ key, definition: definePlaceholder(key) }) - 1
      this.#entryIndexes.set(pc, index)
      this.#queue.push(pc)
    }
    return OWN.firstTrace + index
  }
}
