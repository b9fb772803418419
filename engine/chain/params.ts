import type { Hex } from '../../schemas/primitives.ts'
import { parseHex } from '../evm/fork/wire.ts'
import { RpcCode, RpcError } from './rpcError.ts'

// Written by hand because these run on every request, where a schema library would cost more than a transfer does.

export type Parser<T> = (value: unknown, field: string) => T

const UINT64_LIMIT = 2n ** 64n

export const invalid = (field: string, problem: string): RpcError =>
  new RpcError(RpcCode.invalidParams, `Invalid ${field}: ${problem}.`)

export function optional<T>(parse: Parser<T>, value: unknown, field: string): T | undefined {
  return value === undefined || value === null ? undefined : parse(value, field)
}

export function address(value: unknown, field: string): Hex {
  if (typeof value === 'string' && /^0x[0-9a-fA-F]{40}$/.test(value)) return value.toLowerCase() as Hex
  throw invalid(field, 'expected 0x and 40 hex digits')
}

export function bytes32(value: unknown, field: string): Hex {
  if (typeof value === 'string' && /^0x[0-9a-fA-F]{64}$/.test(value)) return value.toLowerCase() as Hex
  throw invalid(field, 'expected 0x and 64 hex digits')
}

export function bytes(value: unknown, field: string): Uint8Array {
  const decoded = parseHex(value)
  if (decoded) return decoded
  throw invalid(field, 'expected 0x and pairs of hex digits')
}

/** Hex, or a whole number, which is how test clients send times and counts. */
export function uint256(value: unknown, field: string): bigint {
  if (typeof value === 'string' && /^0x[0-9a-fA-F]{1,64}$/.test(value)) return BigInt(value)
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return BigInt(value)
  throw invalid(field, 'expected 0x and 1 to 64 hex digits, or a whole number that is not negative')
}

export function uint64(value: unknown, field: string): bigint {
  const number = uint256(value, field)
  if (number < UINT64_LIMIT) return number
  throw invalid(field, 'expected a number below 2^64')
}

export function boolean(value: unknown, field: string): boolean {
  if (typeof value === 'boolean') return value
  throw invalid(field, 'expected true or false')
}

export function object(value: unknown, field: string): Record<string, unknown> {
  if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>
  throw invalid(field, 'expected an object')
}

export function listOf<T>(parse: Parser<T>): Parser<T[]> {
  return (value, field) => {
    if (!Array.isArray(value)) throw invalid(field, 'expected an array')
    return value.map((item, index) => parse(item, `${field}[${index}]`))
  }
}

/** For fields whose neglect would change the result. */
export function refuseOthers(others: object, field: string): void {
  for (const [name, value] of Object.entries(others)) {
    if (value !== undefined && value !== null) throw invalid(`${field}.${name}`, 'this chain does not support it')
  }
}

export type BlockTag = 'latest' | 'pending' | bigint | { hash: Hex }

/** Every block is final as soon as it is mined, so `safe` and `finalized` are the latest. */
export function blockTag(value: unknown, field: string): BlockTag {
  if (value === undefined || value === null) return 'latest'
  if (value === 'latest' || value === 'safe' || value === 'finalized') return 'latest'
  if (value === 'pending') return value
  if (value === 'earliest') return 0n
  if (typeof value === 'string' && value.length === 66) return { hash: bytes32(value, field) }
  if (typeof value === 'string' && /^0x[0-9a-fA-F]{1,16}$/.test(value)) return BigInt(value)
  const { blockHash, blockNumber } = Object(value)
  if (blockHash !== undefined) return { hash: bytes32(blockHash, `${field}.blockHash`) }
  if (blockNumber !== undefined) return blockTag(blockNumber, `${field}.blockNumber`)
  throw invalid(field, 'expected a hex number, a block hash, or latest, pending, safe, finalized or earliest')
}
