import type { EVMInterface, EVMResult, ExecResult, InterpreterStep, Log, Message } from '@ethereumjs/evm'
import type { VM } from '@ethereumjs/vm'
import type { ComparedStep, TraceLine } from '../../../schemas/lab.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import { NO_BYTES, toHex, wordToHex } from '../../evm/bytes.ts'
import { toQuantity } from '../../evm/fork/wire.ts'
import type { Pager } from '../paging.ts'
import { outOfMemory } from '../pool/limitErrors.ts'

const MAX_COMPARED_STEPS = 100_000
const MAX_KEPT_MB = 32
const ENDS_A_FRAME = ['STOP', 'RETURN', 'SELFDESTRUCT']
const CALL_STIPEND = 2300n
const SETS_RETURN_DATA = /CALL$|^CALLCODE$|^CREATE/

export type Frame = {
  transaction: number
  depth: number
  type: string
  from: Hex
  to?: Hex
  value: bigint
  input: Uint8Array
  output: Uint8Array
  gasUsed: bigint
  error?: string
  parent?: Frame
  /** Its own, without those of the frames that it called. */
  logs: Log[]
}

type Running = {
  frame: Frame
  gasLimit: bigint
  returnData: Uint8Array
  /** The step in progress. Its cost is known only from the gas that the next one finds. */
  last?: { step: ComparedStep; gasLeft: bigint; spentInside: bigint; line?: TraceLine }
}

/** Notes the frames and steps of a run, and changes nothing. A watched VM runs on the interpreter. */
export class Observer {
  /** In the order in which they began. */
  readonly frames: Frame[] = []
  /** The logs that the run kept, in order. */
  readonly logs: Log[] = []
  readonly steps: ComparedStep[] = []
  readonly gasByOpcode = new Map<string, { count: number; gas: bigint }>()
  readonly #open: Running[] = []
  readonly #claimedLogs = new WeakSet<Log>()
  readonly #trace: Pager<TraceLine> | undefined
  #transaction = -1
  #keptBytes = 0

  constructor(trace?: Pager<TraceLine>) {
    this.#trace = trace
  }

  watch({ evm }: VM): void {
    this.watchCalls(evm)
    evm.events?.on('step', (step) => this.#step(step))
  }

  /** Frames alone, which is many times quicker. */
  watchCalls({ events }: EVMInterface): void {
    events?.on('beforeMessage', (message) => this.#enter(message))
    events?.on('afterMessage', (result) => this.#leave(result))
  }

  #enter(message: Message): void {
    const caller = this.#open.at(-1)
    if (!caller) this.#transaction++
    const { to, delegatecall, gasLimit, value, data } = message
    const frame = this.#addFrame({
      type: caller?.last?.step.op ?? typeOf(message),
      from: toHex((delegatecall && to ? to : message.caller).bytes),
      to: to && toHex(message.codeAddress.bytes),
      value: delegatecall ? 0n : value,
      // The library's is a view of the caller's memory, which goes on changing.
      input: this.#keep(data).slice(),
    })
    // Other clients count the gas that a call forwards in its cost.
    const line = caller?.last?.line
    if (line && to) line.gasCost = toQuantity(BigInt(line.gasCost) + gasLimit - (frame.value > 0n ? CALL_STIPEND : 0n))
    this.#open.push({ frame, gasLimit, returnData: NO_BYTES })
  }

  /** Bytes lie outside a worker's heap and its limit, and a call can pass a megabyte for a hundred gas. */
  #keep(bytes: Uint8Array): Uint8Array {
    this.#keptBytes += bytes.length
    if (this.#keptBytes > MAX_KEPT_MB * 2 ** 20) throw outOfMemory(MAX_KEPT_MB)
    return bytes
  }

  #addFrame(fields: Pick<Frame, 'type' | 'from' | 'to' | 'value' | 'input'>): Frame {
    const place = { transaction: this.#transaction, depth: this.#open.length, parent: this.#open.at(-1)?.frame }
    const frame = { ...place, ...fields, output: NO_BYTES, gasUsed: 0n, logs: [] }
    this.frames.push(frame)
    return frame
  }

  #step(event: InterpreterStep): void {
    const running = this.#open.at(-1) as Running
    const { pc, opcode, gasLeft, stack, depth } = event
    const top = stack.at(-1)
    // What GAS pushes differs whenever any earlier price does, and would hide the difference that matters.
    const stackTop = top !== undefined && running.last?.step.op !== 'GAS' && { stackTop: toQuantity(top) }
    this.#settle(running, gasLeft)
    const step = { pc, op: opcode.name, depth, gasCost: '0', ...stackTop }
    if (this.steps.length < MAX_COMPARED_STEPS) this.steps.push(step)
    const line = this.#trace?.add(() => traceLineOf(event, running.returnData))
    running.last = { step, gasLeft, spentInside: 0n, line }
    if (SETS_RETURN_DATA.test(opcode.name)) running.returnData = NO_BYTES
    if (opcode.name === 'SELFDESTRUCT' && top !== undefined) {
      const [from, to] = [toHex(event.address.bytes), wordToHex(BigInt.asUintN(160, top), 20)]
      this.#addFrame({ type: opcode.name, from, to, value: event.account.balance, input: NO_BYTES })
    }
  }

  #leave({ execResult, createdAddress }: EVMResult): void {
    const running = this.#open.pop() as Running
    const { frame, gasLimit } = running
    const { executionGasUsed, returnValue, exceptionError, logs = [] } = execResult
    this.#settle(running, gasLimit - executionGasUsed)
    const isCreation = frame.to === undefined
    const ranOffTheEnd = running.last ? !ENDS_A_FRAME.includes(running.last.step.op) : isCreation
    if (ranOffTheEnd && !exceptionError) this.#trace?.add(() => implicitStopOf(running, execResult))
    frame.to ??= createdAddress && toHex(createdAddress.bytes)
    frame.gasUsed = executionGasUsed
    frame.output = this.#keep(returnValue)
    frame.error = exceptionError?.error
    frame.logs = logs.filter((log) => !this.#claimedLogs.has(log))
    for (const log of frame.logs) this.#claimedLogs.add(log)

    const caller = this.#open.at(-1)
    if (!caller) for (const log of logs) this.logs.push(log)
    if (!caller?.last) return
    if (!isCreation || exceptionError) caller.returnData = returnValue
    // A precompile has no steps, so its gas stays with the opcode that called it.
    if (running.last) caller.last.spentInside += executionGasUsed
  }

  #settle({ last }: Running, gasLeft: bigint): void {
    if (!last) return
    const cost = last.gasLeft - gasLeft - last.spentInside
    const { count = 0, gas = 0n } = this.gasByOpcode.get(last.step.op) ?? {}
    this.gasByOpcode.set(last.step.op, { count: count + 1, gas: gas + cost })
    last.step.gasCost = `${cost}`
  }
}

function typeOf({ to, delegatecall, isStatic }: Message): string {
  if (!to) return 'CREATE'
  if (delegatecall) return 'DELEGATECALL'
  return isStatic ? 'STATICCALL' : 'CALL'
}

/** Other clients show the end of the code as a STOP. EthereumJS takes no step for it. */
function implicitStopOf({ frame, gasLimit, returnData }: Running, { runState, gasRefund = 0n }: ExecResult): TraceLine {
  const { programCounter: pc = 0, gasLeft = gasLimit, memoryWordCount = 0n, stack } = runState ?? {}
  const opcode = { code: 0, name: 'STOP', fee: 0, isAsync: false }
  const step = { pc, opcode, gasLeft, memoryWordCount, stack: stack?.getStack() ?? [], depth: frame.depth, gasRefund }
  return traceLineOf(step, returnData)
}

type Traced = Pick<InterpreterStep, 'pc' | 'opcode' | 'gasLeft' | 'memoryWordCount' | 'stack' | 'depth' | 'gasRefund'>

function traceLineOf(step: Traced, returnData: Uint8Array): TraceLine {
  const { pc, opcode, gasLeft, memoryWordCount, stack, depth, gasRefund } = step
  return {
    pc,
    op: opcode.code,
    gas: toQuantity(gasLeft),
    gasCost: toQuantity(opcode.dynamicFee ?? opcode.fee),
    memSize: 32 * Number(memoryWordCount),
    stack: stack.map(toQuantity),
    depth: depth + 1,
    returnData: toHex(returnData),
    refund: Number(gasRefund),
    opName: opcode.name,
  }
}
