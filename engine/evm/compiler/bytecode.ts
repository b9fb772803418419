import type { Rules } from '../rules.ts'

export const OP = {
  JUMP: 0x56,
  JUMPI: 0x57,
  JUMPDEST: 0x5b,
  PUSH0: 0x5f,
  PUSH32: 0x7f,
  DUP1: 0x80,
  SWAP1: 0x90,
  SWAP16: 0x9f,
  DUPN: 0xe6,
  SWAPN: 0xe7,
  EXCHANGE: 0xe8,
}

/** An instruction that only rearranges the stack: it copies one item to the top, or swaps two. The top is 0. */
export type Shuffle = { copy: number } | { swap: [number, number] }

/** Code under one fork's rules, with the places that a jump may land. */
export class Bytecode {
  readonly bytes: Uint8Array
  readonly rules: Rules
  readonly jumpTargets: Uint8Array

  constructor(bytes: Uint8Array, rules: Rules) {
    this.bytes = bytes
    this.rules = rules
    this.jumpTargets = new Uint8Array(bytes.length)
    for (let pc = 0; pc < bytes.length; pc++) {
      const opcode = this.opcodeAt(pc)
      if (opcode === OP.JUMPDEST) this.jumpTargets[pc] = 1
      else if (opcode > OP.PUSH0 && opcode <= OP.PUSH32) pc += opcode - OP.PUSH0
    }
  }

  /** Past the end there are only zeros, which is STOP. */
  opcodeAt(pc: number): number {
    return pc < this.bytes.length ? (this.bytes[pc] as number) : 0
  }

  isJumpTarget(pc: number): boolean {
    return pc < this.jumpTargets.length && this.jumpTargets[pc] === 1
  }

  /**
   * Names a place to resume at. Only a jump target has an even key, so a computed jump, which asks for twice its
   * destination, can never land anywhere else.
   */
  keyOf(pc: number): number {
    return this.isJumpTarget(pc) ? 2 * pc : 2 * pc + 1
  }

  pushedAt(pc: number): bigint {
    let value = 0n
    for (let at = pc + 1, last = pc + this.opcodeAt(pc) - OP.PUSH0; at <= last; at++) {
      value = (value << 8n) | BigInt(this.opcodeAt(at))
    }
    return value
  }

  /** Reads DUP, SWAP and the instructions of EIP-8024, whose immediate byte may not look like a PUSH or JUMPDEST. */
  shuffleAt(pc: number): Shuffle | undefined {
    const opcode = this.opcodeAt(pc)
    if (opcode >= OP.DUP1 && opcode < OP.SWAP1) return { copy: opcode - OP.DUP1 }
    if (opcode >= OP.SWAP1 && opcode <= OP.SWAP16) return { swap: [0, opcode - OP.SWAP1 + 1] }
    if (opcode < OP.DUPN || opcode > OP.EXCHANGE) return undefined
    const immediate = this.opcodeAt(pc + 1)
    if (immediate > (opcode === OP.EXCHANGE ? 0x51 : 0x5a) && immediate < 0x80) return undefined
    const depth = (immediate + 145) % 256
    if (opcode === OP.DUPN) return { copy: depth - 1 }
    if (opcode === OP.SWAPN) return { swap: [0, depth] }
    const [row, column] = [(immediate ^ 0x8f) >> 4, (immediate ^ 0x8f) & 15]
    return { swap: row < column ? [row + 1, column + 1] : [column + 1, 29 - row] }
  }

  nextAfter(pc: number): number {
    const opcode = this.opcodeAt(pc)
    if (opcode >= OP.PUSH0 && opcode <= OP.PUSH32) return pc + 1 + opcode - OP.PUSH0
    return opcode >= OP.DUPN && opcode <= OP.EXCHANGE ? pc + 2 : pc + 1
  }
}
