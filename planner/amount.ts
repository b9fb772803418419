import { formatUnits, parseUnits } from 'viem'
import { InvalidInputError } from '../schemas/parse.ts'
import { MAX_UINT256 } from '../schemas/primitives.ts'
import type { TokenRef } from '../schemas/results.ts'

/** An amount that says what it is an amount of. */
export type Money = TokenRef & { raw: string }

export const money = (raw: bigint | string, token: TokenRef): Money => ({ ...token, raw: String(raw) })

export const formatMoney = ({ raw, decimals, symbol }: Money): string =>
  `${formatUnits(BigInt(raw), decimals)} ${symbol}`

type Field = { name: string; max?: bigint; mayBeZero?: boolean }

/** Reads an `AmountText` as base units of this token. It never rounds. */
export function parseAmount(
  text: string,
  token: Omit<TokenRef, 'token'>,
  { name, max = MAX_UINT256, mayBeZero }: Field,
): bigint {
  const invalid = (problem: string): Error => new InvalidInputError('The input', [{ path: [name], problem }])
  const [number = '', symbol] = text.split(' ')
  if (symbol !== undefined && symbol.toLowerCase() !== token.symbol.toLowerCase()) {
    throw invalid(`expected an amount of ${token.symbol}, not of ${symbol}`)
  }
  const [, fraction = ''] = number.split('.')
  if (fraction.length > token.decimals) throw invalid(`${token.symbol} has only ${token.decimals} decimals`)
  const raw = symbol === undefined ? BigInt(number) : parseUnits(number, token.decimals)
  if (raw === 0n && !mayBeZero) throw invalid('expected more than zero')
  if (raw > max) throw invalid(`expected at most ${max} base units`)
  return raw
}

export const sum = (amounts: Iterable<bigint | string>): bigint =>
  [...amounts].reduce<bigint>((total, amount) => total + BigInt(amount), 0n)

export const larger = (a: bigint, b: bigint): bigint => (a > b ? a : b)

export const smaller = (a: bigint, b: bigint): bigint => (a < b ? a : b)

export const divideUp = (dividend: bigint, divisor: bigint): bigint => (dividend + divisor - 1n) / divisor

/** Adds up amounts by token, leaving out those that come to zero. */
export function totalByToken(parts: (Record<string, string> | undefined)[]): Record<string, string> {
  const totals = new Map<string, bigint>()
  for (const [token, amount] of parts.flatMap((part) => Object.entries(part ?? {}))) {
    totals.set(token, (totals.get(token) ?? 0n) + BigInt(amount))
  }
  return Object.fromEntries(
    [...totals].filter(([, total]) => total !== 0n).map(([token, total]) => [token, `${total}`]),
  )
}
