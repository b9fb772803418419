import { FRAME } from '../layout.ts'
import { type Definition, i32, i64, type Wasm } from '../wasm/encode.ts'
import { type Bytecode, OP } from './bytecode.ts'
import * as L from './limb.ts'
import { OPERATIONS, type Operation } from './operations.ts'
import { OWN } from './routines.ts'
import { TraceBuilder } from './traceBuilder.ts'
import { anyBit, constant, knownValue, type Word, ZERO } from './word.ts'

/** A trace ends at the first jump target past the soft limit, and anywhere at the hard ones. */
const SOFT_INSTRUCTION_LIMIT = 192
const HARD_INSTRUCTION_LIMIT = 256
const HARD_BYTE_LIMIT = 24_000

/** STOP, RETURN, REVERT, INVALID and SELFDESTRUCT. */
const ENDS_FRAME = new Set([0x00, 0xf3, 0xfd, 0xfe, 0xff])

/** What a trace needs to know of the contract around it. */
export type Surroundings = {
  /** How often the instruction was interpreted. */
  visits(pc: number): number
  isHot(pc: number): boolean
  /** The function that will run from here, if the place deserves one. */
  functionAt(pc: number): number | undefined
  /** Jump targets that some trace already covers, each with the return addresses that were known there. */
  covered: Set<string>
}

const operationAt = ({ rules }: Bytecode, opcode: number): Operation | undefined =>
  OPERATIONS[rules.opcodes.opcodeMap[opcode]?.opcodeInfo.name ?? '']

const isPush = (opcode: number): boolean => opcode >= OP.PUSH0 && opcode <= OP.PUSH32

export function isCompilable(bytecode: Bytecode, pc: number): boolean {
  const opcode = bytecode.opcodeAt(pc)
  if (bytecode.rules.fees[opcode] === -1) return false
  if (isPush(opcode) || opcode === OP.JUMP || opcode === OP.JUMPI) return true
  return (bytecode.shuffleAt(pc) ?? operationAt(bytecode, opcode)) !== undefined
}

/**
 * Compiles the likeliest path from `start` into one function. It runs on through jumps whose destination it knows,
 * which inlines Solidity's internal calls, and every other way out is a tail call.
 */
export function compileTrace(bytecode: Bytecode, start: number, surroundings: Surroundings): Definition {
  const trace = new TraceBuilder(bytecode, start)
  const { stack } = trace

  function jumpTargetIn(word: Word): number | undefined {
    const value = knownValue(word)
    return value !== undefined && bytecode.isJumpTarget(Number(value)) ? Number(value) : undefined
  }

  const returnAddresses = (): number[] => stack.map(jumpTargetIn).filter((pc) => pc !== undefined)

  function goTo(pc: number): Wasm {
    const index = surroundings.functionAt(pc)
    const isHostWork = !isCompilable(bytecode, pc)
    // What the host will come back to, now or at the end of the internal call, is compiled in the same batch.
    if (isHostWork && !ENDS_FRAME.has(bytecode.opcodeAt(pc))) surroundings.functionAt(pc + 1)
    if (surroundings.isHot(pc)) returnAddresses().forEach(surroundings.functionAt)
    if (index !== undefined) return trace.transfer(index)
    return isHostWork ? trace.leaveAt(pc) : trace.transfer(OWN.dispatch, i32.const(bytecode.keyOf(pc)))
  }

  function jumpTo(destination: Word): Wasm {
    const known = jumpTargetIn(destination)
    if (known !== undefined) return goTo(known)
    const key = trace.hold(L.shl(trace.clamp(destination, BigInt(bytecode.bytes.length)), 1n))
    const noteOrigin = i32.store(trace.frame, FRAME.jumpedFrom, i32.const(trace.pc))
    return noteOrigin + trace.transfer(OWN.dispatch, i32.wrap(L.code(key)))
  }

  /** Returns where the trace goes on, unless it ends with this jump. */
  function translateJump(pc: number, isConditional: boolean): number | undefined {
    const destination = trace.pop()
    const condition = isConditional ? anyBit(trace.pop()) : 1n
    if (condition === 0n) return pc + 1
    const known = jumpTargetIn(destination)
    if (!L.isKnown(condition)) {
      const usuallyJumps = known !== undefined && 2 * surroundings.visits(pc + 1) < surroundings.visits(pc)
      if (!usuallyJumps) {
        trace.branch(L.truth(condition), () => jumpTo(destination))
        return pc + 1
      }
      trace.branch(i64.eqz(condition), () => goTo(pc + 1))
    }
    if (known === undefined) trace.emit(jumpTo(destination))
    return known
  }

  function translate(pc: number, opcode: number): void {
    const shuffle = bytecode.shuffleAt(pc)
    if (isPush(opcode)) trace.push(constant(bytecode.pushedAt(pc)))
    else if (shuffle && 'copy' in shuffle) trace.push(trace.peek(shuffle.copy))
    else if (shuffle) {
      const [near, far] = shuffle.swap
      const [farWord, nearWord] = [trace.peek(far), trace.peek(near)]
      stack[trace.indexOf(far)] = nearWord
      stack[trace.indexOf(near)] = farWord
    } else {
      const operation = operationAt(bytecode, opcode) as Operation
      const operandCount = operation.length - 1
      const operand = (depth: number) => (depth < operandCount ? trace.peek(depth) : ZERO)
      const operands = [operand(0), operand(1), operand(2)] as const
      trace.recycle(stack)
      const result = operation(trace, ...operands)
      stack.length -= operandCount
      if (result) trace.push(result)
    }
  }

  function endsBefore(pc: number, count: number): boolean {
    const isFull = count >= HARD_INSTRUCTION_LIMIT || trace.body.length > HARD_BYTE_LIMIT
    if (isFull || !isCompilable(bytecode, pc) || (count > 0 && !surroundings.isHot(pc))) return true
    if (!bytecode.isJumpTarget(pc)) return false
    if (count >= SOFT_INSTRUCTION_LIMIT) return true
    // Meeting a place again closes a loop or joins two branches. Going on would only copy code.
    const place = `${pc} ${returnAddresses()}`
    if (count > 0 && surroundings.covered.has(place)) return true
    surroundings.covered.add(place)
    return false
  }

  for (let count = 0, pc: number | undefined = start; pc !== undefined; count++) {
    if (endsBefore(pc, count)) {
      trace.emit(goTo(pc))
      break
    }
    trace.pc = pc
    const opcode = bytecode.opcodeAt(pc)
    const isJump = opcode === OP.JUMP || opcode === OP.JUMPI
    if (!isJump) translate(pc, opcode)
    trace.staticGas += bytecode.rules.fees[opcode] ?? 0
    pc = isJump ? translateJump(pc, opcode === OP.JUMPI) : bytecode.nextAfter(pc)
  }
  return trace.seal()
}
