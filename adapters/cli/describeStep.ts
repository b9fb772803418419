import type { ResultOf } from '../../engine/intents.ts'
import { formatMoney, money } from '../../planner/amount.ts'
import { ETH } from '../../planner/tokens.ts'
import type { BalanceChange, TransactionPreview, TransactionResult } from '../../schemas/results.ts'
import type { StepReport } from '../scenario/runScenario.ts'
import type { Watched } from '../scenario/watchStep.ts'
import { counted, formatChange, formatTime, printable, styled } from './terminal.ts'

const TITLE_COLUMNS = 62
const LINE_COLUMNS = 100
const INDENT = '    '

/** A step as a few lines: what was asked and how the wallet changed, then what happened. */
export function describeStep(report: StepReport, number: number): string {
  const { say, step, setting, result, refusal, failures } = report
  const words = Object.entries(setting ?? {}).map(([key, value]) =>
    step === 'fault' && key !== 'kind' ? `${key}=${value}` : value,
  )
  const settingText = typeof setting === 'string' ? setting : words.join(' ')
  const title = printable(say ?? `${step} ${settingText}`)
  const changes = ((result?.balanceChanges ?? []) as BalanceChange[]).map((change) =>
    styled(change.change.startsWith('-') ? 'red' : 'green', formatChange(change)),
  )
  const wrapped = (text: string): string[] =>
    printable(text).match(new RegExp(`\\S.{0,${LINE_COLUMNS - INDENT.length - 1}}(?=\\s|$)|\\S+`, 'g')) ?? []
  const details = [
    ...wrapped(result ? detailOf(step, result) : '').map((line) => styled('dim', line)),
    ...wrapped(refusal ? `Refused, nothing signed (${refusal.code}). ${refusal.message}` : '').map((line) =>
      styled('yellow', line),
    ),
    ...failures.map((failure) => styled('red', `FAILED at ${printable(failure)}`)),
  ]
  const heading = `${String(number).padStart(2)}  ${changes.length ? `${title.padEnd(TITLE_COLUMNS)}  ${changes.join(', ')}` : title}`
  return [heading, ...details.map((line) => INDENT + line)].join('\n')
}

function detailOf(action: string, result: Record<string, unknown>): string {
  if ('limits' in result) {
    const { steps = [], limits } = result as Partial<TransactionPreview>
    const verdict = limits?.refusal ? `the limits would refuse it (${limits.refusal.code})` : 'within the limits'
    return `preview, nothing signed: ${[steps.map(({ label }) => label).join(' > '), verdict].filter(Boolean).join('; ')}`
  }
  if ('sent' in result) {
    const { sent, loan, status, repeat } = result as TransactionResult
    if (status === 'nothing_to_do') return 'nothing to do'
    const steps = sent
      .map(({ label, outcome }) => (outcome === 'succeeded' ? label : `${label} (${outcome})`))
      .join(' > ')
    return `${repeat ? 'already done' : 'rehearsed, signed, mined'}: ${steps}${loan ? `; this is loan ${loan.loanId}` : ''}`
  }
  switch (action) {
    case 'pay': {
      const { payment, response, repeat } = result as ResultOf<'pay'>
      const reply = response
        ? `; reply ${response.status} ${response.body?.slice(0, 56)}${(response.body?.length ?? 0) > 56 ? '...' : ''}`
        : ''
      return `${payment ? `${repeat ? 'already ' : 'signed one payment, '}${payment.state}` : 'no payment was asked for'}${reply}`
    }
    case 'run_block': {
      const { transactions, gasUsed, error, provenance } = result as ResultOf<'run_block'>
      const ran = `${counted(transactions.length, 'transaction')} used ${gasUsed} gas under ${provenance.forkConfig.baseHardfork} rules`
      return error ? `${ran}; ${error}` : ran
    }
    case 'loan': {
      const { loanId, state, repay, asset, endsAt } = result as ResultOf<'loan'>
      const due =
        state === 'ACTIVE' && endsAt
          ? `: repay ${formatMoney(money(repay, asset))} before ${formatTime(endsAt)} UTC`
          : ''
      return `loan ${loanId} is ${state}${due}`
    }
    case 'watch': {
      const { checks, told, news } = result as Watched
      const grave = new Map(
        news.flatMap((one) => (one.level === 'urgent' || one.code === 'REPAID' ? [[one.code, one.message]] : [])),
      )
      return [`${counted(checks, 'check')}: ${told.join(', ')}.`, ...grave.values()].join(' ')
    }
    case 'wallet': {
      const { eth, usdg, tokens } = result as ResultOf<'wallet'>
      const held = [
        money(eth, ETH),
        money(usdg, { ...ETH, symbol: 'USDG', decimals: 6 }),
        ...tokens.map((token) => money(token.balance, token)),
      ]
      return held.map(formatMoney).join(', ')
    }
    default:
      return typeof result.summary === 'string' ? result.summary : ''
  }
}
