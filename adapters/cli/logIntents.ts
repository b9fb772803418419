import type { IntentSummary } from '../../schemas/history.ts'
import { formatChange, formatTime, printable } from './terminal.ts'

/** Room for all of a loan's terms. */
const MOST_INPUT_CHARACTERS = 250

export const intentLine = (time: string, id: string, action: string, status: string, what: string): string =>
  printable(`${time.padEnd(19)}  ${id.padEnd(12)}  ${action.padEnd(12)}  ${status.padEnd(14)}  ${what}`).trimEnd()

export const INTENT_HEADING = intentLine('TIME (UTC)', 'ID', 'ACTION', 'STATUS', 'WHAT')

/** A line for the intent, and under it the reason if it did not go through, or what it sent if `isFull`. */
export function describeIntent(intent: IntentSummary, isFull: boolean): string {
  const { id, action, status, updatedAt, runs, input, balanceChanges, error, sent, payment } = intent
  const moved = balanceChanges.map(formatChange).join(', ')
  const asked = typeof input.url === 'string' ? input.url : moved ? '' : shortened(JSON.stringify(input))
  const what = [moved, asked, runs > 1 && `(${runs} runs)`].filter(Boolean).join('  ')
  const details = [
    ...sent.map(({ label, outcome, hash }) => `${label}: ${outcome}, ${hash}`),
    ...(payment
      ? [`Payment to ${payment.payTo}: ${payment.state}, ${payment.transaction ?? `nonce ${payment.nonce}`}`]
      : []),
  ]
  const below = [
    ...(isFull || status === 'pending' ? details : []),
    ...(error ? [`${error.code}: ${error.message}`] : []),
  ]
  return [
    intentLine(formatTime(updatedAt), id, action, status, what),
    ...below.map((line) => `    ${printable(line)}`),
  ].join('\n')
}

const shortened = (text: string): string =>
  text.length > MOST_INPUT_CHARACTERS ? `${text.slice(0, MOST_INPUT_CHARACTERS)}...` : text
