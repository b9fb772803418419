import { smaller } from '../../planner/amount.ts'
import type {
  RunBytecodeInput,
  RunBytecodeResult,
  RunTransactionInput,
  RunTransactionResult,
} from '../../schemas/lab.ts'
import { BLOCK_GAS_LIMIT } from './ceilings.ts'
import { checkSize } from './checkSize.ts'
import { parseAddress, parseCode, parseGasLimit, parseWei } from './parse.ts'
import { runBytecode } from './runBytecode.ts'
import { runTransaction } from './runTransaction.ts'

/** With no precompile in reach, this much buys a few milliseconds and about 100 KB of memory. */
const BRIEF_GAS = 30_000n
const BRIEF_TRANSACTION_GAS = 250_000n
/** Past EIP-7825's cap, a fork refuses a transaction or splits its gas. */
const UNCAPPED_GAS = 2n ** 24n
/** Of code and calldata together, which bounds the work that gas does not pay for: parsing and compiling. */
const BRIEF_CHARACTERS = 2048

const [PUSH1, PUSH32] = [0x60, 0x7f]
/** GAS, and the creations and calls, which pass on a share of what is left. */
const SEES_GAS = [0x5a, 0xf0, 0xf1, 0xf2, 0xf4, 0xf5, 0xfa]
const JUMPS = [0x56, 0x57]
/** Near 2^256 a sender could be funded for a little gas, and not for all that it asked for. */
const MOST_VALUE = 2n ** 255n

/**
 * A trip to a worker takes longer than a small run, so one is first tried on this thread with little gas. Code that cannot
 * see its gas, and ends with some left, would have ended the same way with more. Anything else gives nothing here.
 */
export async function runBytecodeBriefly(input: RunBytecodeInput): Promise<RunBytecodeResult | undefined> {
  const { bytecode, data = '', value: _, gasLimit, fork, ...extras } = input
  if (bytecode.length + data.length > BRIEF_CHARACTERS || fork?.eips?.length || Object.keys(extras).length > 0) return
  try {
    checkSize(input)
    const allowed = parseGasLimit(gasLimit, 'gasLimit', BLOCK_GAS_LIMIT)
    if (hasAnyOf(SEES_GAS, parseCode(bytecode, 'bytecode'))) return
    const given = smaller(allowed, BRIEF_GAS)
    const result = await runBytecode({ ...input, gasLimit: `${given}` })
    return given === allowed || BigInt(result.gasUsed) < given ? result : undefined
  } catch {
    // Which of several faults is named must not depend on where the input was run.
    return undefined
  }
}

/** The same for a transaction. New state makes it need more gas, so its code may not loop. */
export async function runTransactionBriefly(input: RunTransactionInput): Promise<RunTransactionResult | undefined> {
  const { from, to, value = '0', code = '', data = '', gasLimit, fork, ...extras } = input
  if (code.length + data.length > BRIEF_CHARACTERS || fork?.eips?.length || Object.keys(extras).length > 0) return
  try {
    checkSize(input)
    const [sender, recipient] = [from, to].map((address) => BigInt(parseAddress(`${address}`, 'to')))
    if (sender === recipient || mayBePrecompile(recipient as bigint) || parseWei(value, 'value') > MOST_VALUE) return
    if (hasAnyOf([...SEES_GAS, ...JUMPS], parseCode(code, 'code'))) return
    const allowed = parseGasLimit(gasLimit, 'gasLimit', UNCAPPED_GAS)
    const result = await runTransaction({ ...input, gasLimit: `${smaller(allowed, BRIEF_TRANSACTION_GAS)}` })
    return result.success ? result : undefined
  } catch {
    return undefined
  }
}

/** The low addresses, and EIP-7951's. */
const mayBePrecompile = (address: bigint): boolean => address < 0x80n || address === 0x100n

function hasAnyOf(opcodes: number[], code: Uint8Array = new Uint8Array()): boolean {
  for (let pc = 0; pc < code.length; pc++) {
    const opcode = code[pc] as number
    if (opcodes.includes(opcode)) return true
    if (opcode >= PUSH1 && opcode <= PUSH32) pc += opcode - PUSH1 + 1
  }
  return false
}
