import { type EVM, EVMError, type ExecResult } from '@ethereumjs/evm'
import { OP } from '../compiler/bytecode.ts'
import { counters } from '../compiler/stats.ts'
import type { Frame } from '../frame.ts'
import { FRAME } from '../layout.ts'
import { fromLibraryLog, toAddress } from '../libraryValues.ts'
import { toLibraryAccount } from '../stateManager.ts'

export type RunState = NonNullable<ExecResult['runState']>

/** The interpreter as we use it. Its class is not exported, and most of these members are protected. */
type Interpreter = Pick<RunState['interpreter'], '_env' | '_result' | 'runStep'> & {
  _runState: Omit<RunState, 'stack' | 'memory'> & {
    stack: { _store: bigint[]; _len: number }
    memory: Pick<RunState['memory'], 'extend' | 'write'> & { read(offset: number, length: number): Uint8Array }
  }
}
export type InterpreterClass = new (...parts: unknown[]) => Interpreter

/** How far down the stack an instruction may look. */
function reachOf(opcode: number): number {
  if (opcode >= OP.DUP1 && opcode <= OP.SWAP16) return (opcode % 16) + 2
  return opcode >= OP.DUPN && opcode <= OP.EXCHANGE ? 256 : 7
}

/** EthereumJS's interpreter at work on a frame of ours. They share the memory, and pass the rest back and forth. */
export class Guest {
  readonly #frame: Frame
  readonly #interpreter: Interpreter

  constructor(Class: InterpreterClass, evm: EVM, frame: Frame) {
    const { context, program } = frame
    const { created, destroyed } = frame.ownLifecycle()
    const address = toAddress(frame.self.address)
    const environment: Interpreter['_env'] = {
      address,
      codeAddress: address,
      caller: toAddress(frame.caller.address),
      origin: toAddress(context.origin.address),
      callData: frame.calldata,
      callValue: frame.value,
      code: program.bytes,
      isStatic: frame.isStatic,
      isCreate: false,
      depth: frame.depth,
      gasPrice: context.gasPrice,
      gasRefund: 0n,
      block: { header: context.header },
      contract: toLibraryAccount(frame.self.fields),
      blobVersionedHashes: [...context.blobHashes],
      createdAddresses: created,
    }
    this.#frame = frame
    this.#interpreter = new Class(evm, evm.stateManager, evm.blockchain, environment, 0n, evm.journal)
    this.#interpreter._result.selfdestruct = destroyed
    this.#interpreter._result.createdAddresses = created
    this.run.code = program.bytes
    this.run.validJumps = program.jumpTargets
  }

  get run(): Interpreter['_runState'] {
    return this.#interpreter._runState
  }

  shareMemory(): this {
    const frame = this.#frame
    this.run.memory = {
      extend: (offset, length) => void frame.memoryAt(offset, length),
      read: (offset, length) => frame.readMemory(offset, length),
      write: (offset, length, bytes) => frame.writeMemory(offset, length, bytes),
    }
    return this
  }

  /** Runs one instruction at least, until `wantsBack` or the frame's end. */
  async interpret(wantsBack: (pc: number) => boolean): Promise<void> {
    const [frame, interpreter, run] = [this.#frame, this.#interpreter, this.run]
    const { program } = frame
    const { stack } = run
    // Only the items from here up have been copied to the interpreter's stack.
    let copied = frame.height
    let ending: string | undefined
    this.#takeOver()
    program.noteMiss(frame.pc)
    try {
      do {
        run.opCode = program.opcodeAt(run.programCounter)
        copied = this.#copyStack(copied, stack._len - reachOf(run.opCode))
        program.noteInterpreted(run.programCounter)
        counters.instructionsInterpreted++
        await interpreter.runStep()
      } while (!wantsBack(run.programCounter))
    } catch (error) {
      if (!(error instanceof EVMError)) throw error
      ending = error.error
    }
    frame.height = Math.min(copied, stack._len)
    while (frame.height < stack._len) frame.push(stack._store[frame.height] as bigint)
    frame.pc = run.programCounter
    frame.gas = Number(run.gasLeft)
    frame.refund = Number(run.gasRefund)
    frame.returnData = run.returnBytes
    const { logs, returnValue } = interpreter._result
    for (const log of logs.splice(0)) frame.logs.push(fromLibraryLog(log))
    if (ending) frame.end(ending === EVMError.errorMessages.STOP ? undefined : ending, returnValue)
    else frame.growMemory(32 * Number(run.memoryWordCount))
  }

  /** The frame as it ended, in a run state that outlives it. */
  finalState(): RunState {
    const size = this.#frame.field(FRAME.memorySize)
    this.#takeOver()
    this.#copyStack(this.#frame.height, 0)
    this.run.memory.write(0, size, this.#frame.readMemory(0, size))
    return this.run as unknown as RunState
  }

  #takeOver(): void {
    const [frame, run] = [this.#frame, this.run]
    const memorySize = frame.field(FRAME.memorySize)
    this.#interpreter._env.contract = toLibraryAccount(frame.self.fields)
    run.programCounter = frame.pc
    run.gasLeft = BigInt(frame.gas)
    run.gasRefund = BigInt(frame.refund)
    run.returnBytes = frame.returnData
    run.memoryWordCount = BigInt(memorySize / 32)
    run.highestMemCost = BigInt(frame.memoryPrice(memorySize))
    run.stack._len = frame.height
  }

  /** Extends the copied part of the stack down to `needed`, and returns where it now begins. */
  #copyStack(copied: number, needed: number): number {
    let index = copied
    for (; index > needed && index > 0; index--) {
      this.run.stack._store[index - 1] = this.#frame.word(this.#frame.height - index)
    }
    return index
  }
}
