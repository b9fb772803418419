import { EVMError, type PrecompileFunc } from '@ethereumjs/evm'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex, NO_BYTES, toHex, wordToHex } from './bytes.ts'
import { CannotSimulateError } from './errors.ts'

const ARB_SYS = wordToHex(0x64n, 20)
const ARB_BLOCK_NUMBER = '0xa3b1b31d'
const ARB_CHAIN_ID = '0xd127f54a'
/** ArbOS charges 800 for opening its own state and 3 for each word of the answer. */
const ARB_SYS_READ_GAS = 803n

/** ArbSys and its neighbours up to 0x74, then ArbDebug and ArbosActs. */
export const ARBITRUM_PRECOMPILES: ReadonlySet<Hex> = new Set(
  [...Array.from({ length: 17 }, (_, index) => 0x64 + index), 0xff, 0xa4b05].map((low) => wordToHex(BigInt(low), 20)),
)

export const cannotSimulate = (address: Hex, calldata: Uint8Array): CannotSimulateError =>
  new CannotSimulateError({ address, selector: toHex(calldata.subarray(0, 4)) })

/** Stylus contracts are WebAssembly that only ArbOS runs. To the EVM they would look like an invalid opcode. */
export const isStylus = (code: Uint8Array): boolean => code[0] === 0xef && code[1] === 0xf0

/** Answers what is certain. Anything else aborts the whole run, so no contract can catch it and carry on. */
export function arbitrumPrecompile(address: Hex, chain: { id: bigint; l2Number: bigint }): PrecompileFunc {
  const answers: Record<Hex, bigint> =
    address === ARB_SYS ? { [ARB_BLOCK_NUMBER]: chain.l2Number, [ARB_CHAIN_ID]: chain.id } : {}
  return ({ data, gasLimit }) => {
    const answer = answers[toHex(data)]
    if (answer === undefined) throw cannotSimulate(address, data)
    if (gasLimit >= ARB_SYS_READ_GAS) {
      return { executionGasUsed: ARB_SYS_READ_GAS, returnValue: fromHex(wordToHex(answer)) }
    }
    const exceptionError = new EVMError(EVMError.errorMessages.OUT_OF_GAS)
    return { executionGasUsed: gasLimit, returnValue: NO_BYTES, exceptionError }
  }
}
