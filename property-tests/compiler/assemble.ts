import { fromHex, wordToHex } from '../../engine/evm/bytes.ts'
import { rulesOf } from '../../engine/evm/rules.ts'

/**
 * Assembly: mnemonics separated by spaces, a bigint to push, raw bytes, or a label. Labels are symbols: `{ label }`
 * places a JUMPDEST and `{ to }` pushes its position.
 */
export type Assembly = string | bigint | Uint8Array | { label: symbol } | { to: symbol } | readonly Assembly[]

const OPCODES = new Map(
  [...rulesOf({ chainId: 1, hardfork: 'amsterdam' }).opcodes.opcodes].map(([code, { fullName }]) => [fullName, code]),
)

function opcodeOf(mnemonic: string): number {
  const opcode = OPCODES.get(mnemonic)
  if (opcode === undefined) throw new RangeError(`${mnemonic} is not an opcode.`)
  return opcode
}

export function assemble(...parts: Assembly[]): Uint8Array {
  const bytes: number[] = []
  const labels = new Map<symbol, number>()
  const uses: [at: number, label: symbol][] = []
  function add(part: Assembly): void {
    if (typeof part === 'string') bytes.push(...part.split(' ').map(opcodeOf))
    else if (typeof part === 'bigint') {
      const value = fromHex(wordToHex(part, Math.ceil(part.toString(16).length / 2)))
      bytes.push(opcodeOf(`PUSH${value.length}`), ...value)
    } else if (part instanceof Uint8Array) bytes.push(...part)
    else if ('label' in part) labels.set(part.label, bytes.push(opcodeOf('JUMPDEST')) - 1)
    else if ('to' in part) uses.push([bytes.push(opcodeOf('PUSH2'), 0, 0) - 2, part.to])
    else part.forEach(add)
  }
  add(parts)
  for (const [at, label] of uses) {
    const position = labels.get(label) ?? 0
    bytes.splice(at, 2, position >> 8, position & 0xff)
  }
  return Uint8Array.from(bytes)
}

/** An instruction with its operands, top of the stack first. */
export const op = (mnemonic: string, ...operands: Assembly[]): Assembly => [operands.toReversed(), mnemonic]

/** Runs the body `count` times, with the counter on top of the stack. */
export function repeat(count: bigint, ...body: Assembly[]): Assembly {
  const start = Symbol()
  return [count, { label: start }, body, 1n, 'SWAP1 SUB DUP1', { to: start }, 'JUMPI POP']
}

export const returnWord = (value: Assembly): Assembly => [op('MSTORE', 0n, value), op('RETURN', 0n, 32n)]
