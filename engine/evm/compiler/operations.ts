import { FRAME } from '../layout.ts'
import { call, i32, i64 } from '../wasm/encode.ts'
import { SCRATCH } from '../wasm/heap.ts'
import * as L from './limb.ts'
import { code, type Limb } from './limb.ts'
import { ROUTINE } from './routines.ts'
import type { TraceBuilder } from './traceBuilder.ts'
import { anyBit, constant, knownValue, leadingZeros, lessThan, type Word, ZERO } from './word.ts'

/**
 * Translates one instruction. Its parameters after the trace are its operands, top of the stack first, and they stay
 * on the stack until it returns, so that it can still leave the whole instruction to the interpreter.
 */
export type Operation = (trace: TraceBuilder, a: Word, b: Word, c: Word) => Word | undefined

const SIGN_BIT = 1n << 63n

const flipSign = ([a, b, c, d]: Word): Word => [a, b, c, L.xor(d, SIGN_BIT)]
const sign = (trace: TraceBuilder, word: Word): Limb => trace.hold(L.signOf(word[3]))
const magnitude = (trace: TraceBuilder, word: Word): Word => trace.negateIf(word, sign(trace, word))

function exactLog2(word: Word): bigint | undefined {
  const value = knownValue(word)
  return value && (value & (value - 1n)) === 0n ? BigInt(value.toString(2).length - 1) : undefined
}

function multiply(trace: TraceBuilder, a: Word, b: Word): Word {
  const [left, right, leftBits, rightBits] = [knownValue(a), knownValue(b), exactLog2(a), exactLog2(b)]
  if (left !== undefined && right !== undefined) return constant(left * right)
  if (leftBits !== undefined) return trace.shiftLeft(b, leftBits)
  return rightBits === undefined ? trace.callForWord(ROUTINE.mul, ...a, ...b) : trace.shiftLeft(a, rightBits)
}

function divide(trace: TraceBuilder, a: Word, b: Word): Word {
  const bits = exactLog2(b)
  return bits === undefined ? trace.callForWord(ROUTINE.div, ...a, ...b) : trace.shiftRight(a, bits, 0n)
}

function modulo(trace: TraceBuilder, a: Word, b: Word): Word {
  const bits = exactLog2(b)
  if (bits === undefined) return trace.callForWord(ROUTINE.reduce, ...a, ...ZERO, ...b)
  const mask = constant((1n << bits) - 1n)
  return trace.map((index) => L.and(a[index], mask[index]))
}

function exponentiate(trace: TraceBuilder, base: Word, exponent: Word): Word {
  const exponentBytes = L.shr(L.sub(263n, leadingZeros(exponent)), 3n)
  trace.charge(L.mul(exponentBytes, BigInt(trace.bytecode.rules.prices.exponentByte)))
  const bits = exactLog2(base)
  if (!bits) return trace.callForWord(ROUTINE.exp, ...base, ...exponent)
  const count = trace.small(L.mul(trace.clamp(exponent, 256n), bits))
  return trace.shiftLeft(constant(1n), trace.clamp(count, 256n))
}

function signExtend(trace: TraceBuilder, byteIndex: Word, word: Word): Word {
  const unusedBits = trace.hold(L.sub(248n, L.shl(trace.clamp(byteIndex, 31n), 3n)))
  const raised = trace.shiftLeft(word, unusedBits)
  return trace.shiftRight(raised, unusedBits, sign(trace, raised))
}

function byteOf(trace: TraceBuilder, index: Word, word: Word): Word {
  const raised = trace.shiftLeft(word, trace.hold(L.shl(trace.clamp(index, 32n), 3n)))
  return trace.small(L.shr(raised[3], 56n))
}

const limbwise =
  (combine: (a: Limb, b: Limb) => Limb): Operation =>
  (trace, a, b) =>
    trace.map((index) => combine(a[index], b[index]))

const frameWord =
  (offset: number): Operation =>
  (trace) =>
    trace.map((index) => i64.load(trace.frame, offset + 8 * index))

const copyWith =
  (routine: number): Operation =>
  (trace, target, source, length) =>
    void trace.emit(trace.metered(routine, trace.size(target), trace.size(source), trace.size(length)))

/** The instructions that compiled code runs by itself, by EthereumJS's names, apart from pushes, shuffles and jumps. */
export const OPERATIONS: Partial<Record<string, Operation>> = {
  ADD: (trace, a, b) => trace.addWithCarry(a, b)[0],
  MUL: multiply,
  SUB: (trace, a, b) => trace.subtract(a, b),
  DIV: divide,
  SDIV: (trace, a, b) =>
    trace.negateIf(divide(trace, magnitude(trace, a), magnitude(trace, b)), trace.hold(L.signOf(L.xor(a[3], b[3])))),
  MOD: modulo,
  SMOD: (trace, a, b) => trace.negateIf(modulo(trace, magnitude(trace, a), magnitude(trace, b)), sign(trace, a)),
  ADDMOD: (trace, a, b, modulus) => trace.callForWord(ROUTINE.addMod, ...a, ...b, ...modulus),
  MULMOD: (trace, a, b, modulus) => trace.callForWord(ROUTINE.mulMod, ...a, ...b, ...modulus),
  EXP: exponentiate,
  SIGNEXTEND: signExtend,

  LT: (trace, a, b) => trace.small(lessThan(a, b)),
  GT: (trace, a, b) => trace.small(lessThan(b, a)),
  SLT: (trace, a, b) => trace.small(lessThan(flipSign(a), flipSign(b))),
  SGT: (trace, a, b) => trace.small(lessThan(flipSign(b), flipSign(a))),
  EQ: (trace, a, b) => trace.small(L.equal(anyBit(a.map((limb, index) => L.xor(limb, b[index] ?? 0n))), 0n)),
  ISZERO: (trace, a) => trace.small(L.equal(anyBit(a), 0n)),
  AND: limbwise(L.and),
  OR: limbwise(L.or),
  XOR: limbwise(L.xor),
  NOT: (trace, a) => trace.map((index) => L.xor(a[index], L.ONES)),
  BYTE: byteOf,
  SHL: (trace, count, word) => trace.shiftLeft(word, trace.clamp(count, 256n)),
  SHR: (trace, count, word) => trace.shiftRight(word, trace.clamp(count, 256n), 0n),
  SAR: (trace, count, word) => trace.shiftRight(word, trace.clamp(count, 256n), sign(trace, word)),
  CLZ: (trace, a) => trace.small(leadingZeros(a)),

  KECCAK256: (trace, offset, length) => {
    trace.emit(trace.metered(ROUTINE.hash, trace.size(offset), trace.size(length)))
    return trace.loadBigEndian(i32.const(SCRATCH.digest))
  },
  MLOAD: (trace, offset) => trace.loadBigEndian(trace.memoryAt(offset, 32n)),
  MSTORE: (trace, offset, word) => void trace.storeBigEndian(trace.memoryAt(offset, 32n), word),
  MSTORE8: (trace, offset, word) => void trace.emit(i64.store8(trace.memoryAt(offset, 1n), 0, code(word[0]))),
  MCOPY: copyWith(ROUTINE.copyMemory),
  MSIZE: (trace) => trace.field(FRAME.memorySize),

  ADDRESS: frameWord(FRAME.address),
  CALLER: frameWord(FRAME.caller),
  CALLVALUE: frameWord(FRAME.value),
  CALLDATALOAD: (trace, offset) => trace.loadBigEndian(call(ROUTINE.calldataAt, trace.frame, code(trace.size(offset)))),
  CALLDATASIZE: (trace) => trace.field(FRAME.calldataSize),
  CALLDATACOPY: copyWith(ROUTINE.copyCalldata),
  CODESIZE: (trace) => constant(BigInt(trace.bytecode.bytes.length)),
  RETURNDATASIZE: (trace) => trace.field(FRAME.returnDataSize),
  PC: (trace) => constant(BigInt(trace.pc)),
  GAS: (trace) => trace.gasLeft(),
  POP: (_trace, _dropped) => undefined,
  JUMPDEST: (_trace) => undefined,
}
