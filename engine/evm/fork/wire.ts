import type { Hex } from '../../../schemas/primitives.ts'
import { fromHex } from '../bytes.ts'

export const toQuantity = (value: bigint | number): Hex => `0x${value.toString(16)}`

/** The bytes, or nothing if this is not 0x and pairs of hex digits. */
export function parseHex(text: unknown): Uint8Array | undefined {
  return typeof text === 'string' && text.length % 2 === 0 && /^0x[0-9a-fA-F]*$/.test(text) ? fromHex(text) : undefined
}
