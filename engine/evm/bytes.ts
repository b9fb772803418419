import type { Hex } from '../../schemas/primitives.ts'

// Node's own hex codec: these conversions sit on every path between us and EthereumJS.

export const NO_BYTES: Uint8Array = new Uint8Array(0)

export const toHex = (bytes: Uint8Array): Hex => `0x${Buffer.from(bytes).toString('hex')}`

export const fromHex = (hex: string): Uint8Array => new Uint8Array(Buffer.from(hex.slice(2), 'hex'))

export const toWord = (bytes: Uint8Array): bigint => (bytes.length === 0 ? 0n : BigInt(toHex(bytes)))

export const wordToHex = (word: bigint, length = 32): Hex => `0x${word.toString(16).padStart(2 * length, '0')}`
