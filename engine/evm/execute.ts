import type { Pending } from './awaitable.ts'
import { finishCall } from './calls.ts'
import { reweigh } from './compiler/cache.ts'
import { counters } from './compiler/stats.ts'
import { Frame } from './frame.ts'
import { keccak256Hex } from './keccak.ts'
import { FRAME } from './layout.ts'
import { type Shortcuts, shortcutsFor } from './shortcuts.ts'
import { heap } from './wasm/heap.ts'

/**
 * Runs a frame to its end. Each instruction goes to compiled code if it has some, else to a shortcut, else to
 * EthereumJS's interpreter. Nothing waits unless the source or the interpreter does.
 */
class Driver {
  readonly #root: Frame
  readonly #shortcuts: Shortcuts
  readonly #isForced: boolean
  #frame: Frame

  constructor(root: Frame, recordsAccesses: boolean) {
    const { rules, compile } = root.context.world
    this.#root = root
    this.#frame = root
    this.#shortcuts = shortcutsFor(rules, recordsAccesses)
    this.#isForced = compile === 'always'
  }

  advance(): Pending {
    for (;;) {
      const frame = this.#frame
      if (frame.isDone) {
        if (frame === this.#root) return
        this.#frame = frame.parent as Frame
        frame.release()
        finishCall(this.#frame, frame)
        continue
      }
      if (this.#runCompiled(frame)) continue
      const opcode = frame.program.opcodeAt(frame.pc)
      const shortcut = this.#shortcuts[opcode]
      const fee = frame.program.rules.fees[opcode] as number
      const { program, pc } = frame
      const result =
        shortcut !== undefined && frame.height >= shortcut.operands && frame.gas >= fee && shortcut.run(frame, fee)
      if (result === false) return frame.context.world.evm.interpret(frame, (next) => this.#wantsBack(frame, next))
      program.noteVisit(pc)
      if (result instanceof Frame) this.#frame = result
      else if (result !== true) return result
    }
  }

  /** Gives the heap back, also from the middle of an aborted run. */
  release(): void {
    for (let frame: Frame | undefined = this.#frame; frame; frame = frame.parent) frame.release()
  }

  /** Returns true unless the instruction it stopped at is for the host. */
  #runCompiled(frame: Frame): boolean {
    const { program, pc } = frame
    if (program.entryPoints[pc] !== 1 && (this.#isForced || program.isDue)) this.#compile(frame)
    if (program.entryPoints[pc] !== 1 || !program.enter) return false
    if (!frame.hasRunCompiled) counters.framesRunCompiled++
    frame.hasRunCompiled = true
    program.enter(frame.base, frame.height, frame.gas, program.keyOf(pc))
    const key = frame.field(FRAME.key)
    frame.gas = heap.view.getFloat64(frame.base + FRAME.gas, true)
    frame.height = frame.field(FRAME.height)
    frame.pc = key >> 1
    if (key % 2 === 1) return false
    if (program.isJumpTarget(frame.pc)) return program.entryPoints[frame.pc] !== 1
    const place = `${keccak256Hex(program.bytes)}/${frame.self.address}:${frame.field(FRAME.jumpedFrom)}`
    frame.end(`invalid JUMP at ${place}`)
    return true
  }

  #compile({ program, pc }: Frame): void {
    const isFirst = !program.enter
    if (!program.compile(pc, this.#isForced)) return
    if (isFirst) counters.contractsCompiled++
    counters.modulesBuilt++
    reweigh(program)
  }

  #wantsBack({ program }: Frame, pc: number): boolean {
    if (program.entryPoints[pc] === 1 || this.#shortcuts[program.opcodeAt(pc)]) return true
    return program.isJumpTarget(pc) && (this.#isForced || program.isDue)
  }
}

export type ExecuteOptions = {
  recordsAccesses?: boolean
  /** Called when the frame has ended, while its stack and memory can still be read. */
  onEnd?: () => void
}

/** The frame holds the result afterwards. */
export function execute(root: Frame, { recordsAccesses = false, onEnd }: ExecuteOptions = {}): Pending {
  const driver = new Driver(root, recordsAccesses)
  let pending: Pending
  try {
    pending = driver.advance()
    if (!pending) onEnd?.()
  } finally {
    if (!pending) driver.release()
  }
  return pending && finish(driver, pending, onEnd)
}

async function finish(driver: Driver, first: Pending, onEnd: ExecuteOptions['onEnd']): Promise<void> {
  try {
    for (let pending = first; pending; pending = driver.advance()) await pending
    onEnd?.()
  } finally {
    driver.release()
  }
}
