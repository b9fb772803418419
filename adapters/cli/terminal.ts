import { styleText } from 'node:util'
import { formatUnits } from 'viem'
import type { BalanceChange } from '../../schemas/results.ts'

/** Control characters from a file or a ledger could rewrite the screen. */
export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, ' ')

/** `styleText` leaves the colour out when the stream is not a terminal. */
export const styled = (format: Parameters<typeof styleText>[0], text: string): string =>
  styleText(format, text, { stream: process.stdout })

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

export const formatChange = ({ change, decimals, symbol }: BalanceChange): string =>
  `${change.startsWith('-') ? '' : '+'}${formatUnits(BigInt(change), decimals)} ${symbol}`

export const formatTime = (seconds: number): string =>
  new Date(seconds * 1000).toISOString().replace('T', ' ').slice(0, -5)

/** A command's result: as JSON if that was asked for, and else these lines. */
export const print = (result: object, { json }: { json?: boolean }, lines: string[]): void =>
  console.log(json ? JSON.stringify(result) : lines.map(printable).join('\n'))
