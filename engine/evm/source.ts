import type { Hex } from '../../schemas/primitives.ts'
import { NO_BYTES, wordToHex } from './bytes.ts'
import { keccak256Hex } from './keccak.ts'
import type { StateSource } from './types.ts'

export const EMPTY_CODE_HASH: Hex = keccak256Hex(NO_BYTES)

/** A world with nothing in it. */
export const emptySource: StateSource = {
  account: () => undefined,
  code: () => NO_BYTES,
  slot: () => 0n,
  blockHash: () => wordToHex(0n),
}
