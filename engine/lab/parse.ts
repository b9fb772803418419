import { MAX_UINT64 } from '@ethereumjs/util'
import { type Hex, MAX_UINT256 } from '../../schemas/primitives.ts'
import { fromHex } from '../evm/bytes.ts'
import { DEFAULT_GAS_LIMIT, MAX_CODE_BYTES } from './ceilings.ts'
import { type LabInputCode, LabInputError } from './inputError.ts'

// Each parser takes the text as it was sent and the path of its field, for the error.

const INTEGER = /^(?:\d+|0x[0-9a-fA-F]+)$/

export function parseAddress(text: string, field: string): Hex {
  const digits = hexDigitsOf(text)
  if (/^[0-9a-fA-F]{40}$/.test(digits)) return `0x${digits.toLowerCase()}`
  throw new LabInputError('invalid_address', field, 'is not an address', 'Give 40 hex digits, with or without 0x.')
}

/** A transaction's `from` or `to`, where a blank has a code of its own. */
export function parseParty(text: string, field: string): Hex {
  if (isBlank(text)) throw new LabInputError('invalid_input', field, 'is blank', 'Give an address.')
  return parseAddress(text, field)
}

/** A blank asks for no code, whereas `0x` is an empty program. */
export function parseCode(text: string | undefined, field: string): Uint8Array | undefined {
  if (text === undefined || isBlank(text)) return undefined
  const code = parseBytes(text, field, 'invalid_bytecode')
  if (code.length <= MAX_CODE_BYTES) return code
  const next = `Give at most ${MAX_CODE_BYTES}.`
  throw new LabInputError('bytecode_too_large', field, `has ${code.length} bytes`, next)
}

export function parseData(text: string | undefined, field: string): Uint8Array {
  return parseBytes(text ?? '', field, 'invalid_data')
}

/** A storage slot or its value. */
export function parseWord(text: string, field: string): bigint {
  const { length } = parseBytes(text, field, 'invalid_storage')
  if (!isBlank(text) && length <= 32) return BigInt(`0x0${hexDigitsOf(text)}`)
  const fault = length === 0 ? 'is blank' : `has ${length} bytes`
  throw new LabInputError('invalid_storage', field, fault, 'Give up to 32 bytes of hex, such as 0x01.')
}

export function parseWei(text: string, field: string): bigint {
  const wei = integerOf(text)
  if (wei !== undefined && wei <= MAX_UINT256) return wei
  const next = 'Give wei in decimal or 0x hex, with no sign, point or unit.'
  throw new LabInputError('invalid_value', field, 'is not a whole number from 0 to 2^256-1', next)
}

export function parseNonce(text: string, field: string): bigint {
  const nonce = integerOf(text)
  if (nonce !== undefined && nonce <= MAX_UINT64) return nonce
  const next = 'Give it in decimal or 0x hex.'
  throw new LabInputError('invalid_nonce', field, 'is not a whole number from 0 to 2^64-1', next)
}

export function parseGasLimit(text: string | undefined, field: string, ceiling: bigint): bigint {
  const gas = text === undefined ? DEFAULT_GAS_LIMIT : integerOf(text)
  if (gas === undefined || gas === 0n) {
    const next = `Give it in decimal or 0x hex, or leave it out for ${DEFAULT_GAS_LIMIT}.`
    throw new LabInputError('invalid_gas_limit', field, 'is not a whole number above 0', next)
  }
  if (gas <= ceiling) return gas
  throw new LabInputError('gas_limit_too_high', field, "is above the lab's ceiling", `Give at most ${ceiling}.`)
}

/** A blank asks for the default. */
export function parseHeaderNumber(text: string | undefined, field: string): bigint | undefined {
  if (text === undefined || isBlank(text)) return undefined
  if (/^\d+$/.test(text.trim()) && BigInt(text) <= MAX_UINT64) return BigInt(text)
  const next = 'Give decimal digits only, or leave it out.'
  throw new LabInputError('invalid_header', field, 'is not a decimal number from 0 to 2^64-1', next)
}

export function parseHash(text: string, field: string): Hex {
  const digits = hexDigitsOf(text)
  if (/^[0-9a-fA-F]{64}$/.test(digits)) return `0x${digits.toLowerCase()}`
  throw new LabInputError('invalid_input', field, 'is not a hash', 'Give 64 hex digits, with or without 0x.')
}

/** The path of a key inside `parent`, which is empty for the input itself. */
export const fieldIn = (parent: string, key: string): string => (parent ? `${parent}.${key}` : key)

export function parseBytes(text: string, field: string, code: LabInputCode): Uint8Array {
  const digits = hexDigitsOf(text)
  const next = 'Give two hex digits for each byte, with or without 0x.'
  if (/[^0-9a-fA-F]/.test(digits)) throw new LabInputError(code, field, 'has a character that is not hex', next)
  if (digits.length % 2 === 1) throw new LabInputError(code, field, 'has an odd number of hex digits', next)
  return fromHex(`0x${digits}`)
}

/** A blank is 0. */
function integerOf(text: string): bigint | undefined {
  return isBlank(text) || INTEGER.test(text.trim()) ? BigInt(text) : undefined
}

function hexDigitsOf(text: string): string {
  return text.trim().replace(/^0x/, '')
}

function isBlank(text: string): boolean {
  return text.trim() === ''
}
