import { agreedIn } from '../../planner/agreed.ts'
import { formatMoney, money } from '../../planner/amount.ts'
import { ETH } from '../../planner/tokens.ts'
import type { PayPreview, PayResult } from '../../schemas/pay.ts'
import type { ApprovalRequest } from '../../schemas/questions.ts'
import type { Summary, TransactionPreview, TransactionResult } from '../../schemas/results.ts'
import { formatChange, formatTime, printable } from './terminal.ts'

export type Preview = TransactionPreview | PayPreview
type Row = [label: string, value: string | undefined | null]

export function table(rows: Row[]): string[] {
  const filled = rows.filter(([, value]) => value)
  const width = Math.max(...filled.map(([label]) => label.length))
  return filled.map(([label, value]) => `  ${label.padEnd(width)}  ${value}`)
}

export const rowsOf = ({ rows }: Summary): Row[] => rows.map(({ label, value }) => [label, value])
const inEth = (wei: string): string => formatMoney(money(wei, ETH))

export function describePreview(preview: Preview): string[] {
  const wallet: Row = ['Wallet', `${preview.wallet} on ${preview.network}`]
  const approval: Row = ['Approval', preview.needsApproval ? "the policy asks for a person's" : null]
  if ('price' in preview) {
    const { price } = preview
    if (!price) return ['The seller asks for no payment.']
    const to: Row = ['To', `${price.payTo} on chain ${price.chainId}`]
    return [`Pay ${formatMoney(money(price.amount, price))}`, ...table([to, wallet, approval])]
  }
  const { summary, steps, balanceChanges, allowanceChanges, notes, again } = preview
  const { maxGasFeeWei } = agreedIn(preview)
  const rows: Row[] = [
    ...rowsOf(summary),
    wallet,
    ['Steps', steps.map(({ label }) => label).join(' > ')],
    ['Rehearsed', balanceChanges.map(formatChange).join(', ')],
    ...allowanceChanges.map((one): Row => ['Allows', `${formatMoney(money(one.after, one))} to ${one.spender}`]),
    ['Gas', steps.length && maxGasFeeWei ? `at most ${inEth(maxGasFeeWei)}` : null],
    approval,
  ]
  const settling = again ? ['The vault settles its loans first. The action follows at the price after that.'] : []
  return [summary.title, ...table(rows), ...notes, ...settling]
}

/** The id and a payment's URL are the agent's words, so neither may start a line of its own. */
export const describeRequest = ({ id, summary, expiresAt }: ApprovalRequest): string[] =>
  [summary.title, ...table([...rowsOf(summary), ['Request', id], ['Waits until', `${formatTime(expiresAt)} UTC`]])].map(
    printable,
  )

export function describeResult(result: TransactionResult | PayResult, told: string[]): string[] {
  const { status, repeat, id, error, balanceChanges } = result
  const outcomes = { done: repeat ? 'Already done.' : 'Done.', nothing_to_do: 'Nothing to do.', stopped: 'Stopped.' }
  const own: Row[] =
    'sent' in result
      ? [
          ...result.sent.map(({ label, hash, outcome }): Row => [label, `${hash} ${outcome}`]),
          ['Loan', result.loan && `${result.loan.loanId} of engine ${result.loan.engine}`],
          ['Gas', result.sent.length ? inEth(result.gasFeeWei) : null],
        ]
      : [
          ['Payment', result.payment?.state],
          ['Reply', result.response && `${result.response.status} ${result.response.contentType ?? ''}`],
        ]
  return [
    error ? `${outcomes[status]} ${error.message} (${error.code})` : outcomes[status],
    ...table([...own, ['Changes', balanceChanges.map(formatChange).join(', ')], ['Request', id]]),
    ...('sent' in result
      ? result.notes.filter((note) => !told.includes(note))
      : (result.response?.body?.split(/\r?\n/) ?? [])),
  ]
}
