import { type Abi, decodeErrorResult } from 'viem'
import type { Hex } from '../schemas/primitives.ts'
import * as gageAbis from './gage/abi.ts'
import * as swapAbis from './gage/swaps/abi.ts'
import { tokenAbi } from './tokenAbi.ts'

const LONGEST_TEXT = 120

// Errors pass up through routers unchanged, so any contract's error can come from any step.
const abis: Abi[] = [...Object.values(gageAbis), ...Object.values(swapAbis), tokenAbi]
const errors = abis.flat().filter(({ type }) => type === 'error')

/** `ExposureCap()`, `TopUpTooHigh(5, 4)`. A contract's own text is quoted, and cut to a short line of ASCII. */
export function revertReason(output: Hex): string {
  if (output === '0x') return 'it reverted without a reason'
  try {
    const { errorName, args = [] } = decodeErrorResult({ abi: errors, data: output })
    const quote = (text: unknown): string => JSON.stringify(`${text}`.replace(/[^ -~]/g, '?').slice(0, LONGEST_TEXT))
    return `${errorName}(${args.map(errorName === 'Error' ? quote : String).join(', ')})`
  } catch {
    return `unknown error ${output.slice(0, 10)}`
  }
}
