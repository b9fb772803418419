import { formatMoney, money, sum, totalByToken } from '../planner/amount.ts'
import type { Setting, TransactionOperation } from '../planner/operation.ts'
import { paymentToken } from '../planner/pay/chains.ts'
import { explain } from '../planner/refusals.ts'
import { summary } from '../planner/steps.ts'
import { tokenAt } from '../planner/tokens.ts'
import type { EventOf } from '../schemas/events.ts'
import type { NetworkFacts } from '../schemas/network.ts'
import type { PayResult } from '../schemas/pay.ts'
import type { Approval, Changes, Dropped, StepName } from '../schemas/plan.ts'
import type { Address } from '../schemas/primitives.ts'
import type { ApprovalRequest, Consent, PaymentToApprove } from '../schemas/questions.ts'
import type { ActionResult, BalanceChange, TransactionResult } from '../schemas/results.ts'
import { findOperation } from './catalogue.ts'

// The ledger keeps facts. A result is those facts put into words, so a repeat reads like the first answer.

export type Occasion = Setting & { repeat: boolean }

const isApproval = ({ name }: StepName): boolean => name.startsWith('approve')

function approvalNote(approval: Approval, network: NetworkFacts): string {
  const loans = 'tokenId' in approval ? `loan ${approval.tokenId}` : 'every loan'
  const what = 'amount' in approval ? formatMoney(money(approval.amount, tokenAt(network, approval.token))) : loans
  return `${approval.spender} is still approved for ${what}.`
}

/** `Approve NVDA`, `Receive collateral`. */
export function labelOf({ name, to }: StepName, network: NetworkFacts): { label: string; kind: 'approve' | 'action' } {
  const words = `${name.charAt(0).toUpperCase()}${name.slice(1).replaceAll('_', ' ')}`
  const label = name === 'approve' || name === 'revoke' ? `${words} ${tokenAt(network, to).symbol}` : words
  return { label, kind: isApproval({ name, to }) ? 'approve' : 'action' }
}

export const balanceChanges = (parts: (Changes | undefined)[], network: NetworkFacts): BalanceChange[] =>
  Object.entries(totalByToken(parts))
    .map(([token, change]) => ({ ...tokenAt(network, token as Address), change }))
    .sort((a, b) => (a.symbol + a.token < b.symbol + b.token ? -1 : 1))

export const droppedNotes = (dropped: Dropped[]): string[] =>
  dropped.map(
    ({ step, fault }) => `Left out${step.loanId ? ` for loan ${step.loanId}` : ''}: ${explain(fault).message}`,
  )

function common(
  { action, id, outcome }: EventOf<'Finished'>,
  { network, wallet, repeat }: Occasion,
): Omit<ActionResult, 'balanceChanges'> {
  const error = outcome.fault ? explain(outcome.fault).toJSON() : null
  return { action, network: network.name, wallet, id, repeat, status: outcome.status, error }
}

export function presentTransaction(
  operation: TransactionOperation,
  finished: EventOf<'Finished'>,
  occasion: Occasion,
): TransactionResult {
  const { network } = occasion
  const { view = {}, sent = [], unsent = [], dropped = [] } = finished.outcome
  const { summary, notes } = operation.describe(view)
  const resolutions = sent.flatMap(({ resolution }) => resolution ?? [])
  const surprises = sent
    .filter(({ resolution }) => resolution?.outcome === 'succeeded' && resolution.asRehearsed === false)
    .map(
      ({ step }) =>
        `"${labelOf(step, network).label}" moved other amounts than in its rehearsal; the balance changes are the real ones.`,
    )
  const approvals = sent.flatMap(({ step, resolution }) => (isApproval(step) && resolution?.approvals) || [])
  const standing = approvals.filter((approval) => !('amount' in approval) || approval.amount !== '0')
  const approvalsLeft = finished.outcome.status === 'stopped' ? standing : []
  return {
    ...common(finished, occasion),
    summary,
    notes: [
      ...notes,
      ...droppedNotes(dropped),
      ...surprises,
      ...approvalsLeft.map((approval) => approvalNote(approval, network)),
    ],
    approvalsLeft,
    sent: sent.map(({ step, hash, resolution }) => ({
      ...labelOf(step, network),
      hash,
      outcome: resolution?.outcome ?? 'pending',
    })),
    unsent: unsent.map((step) => labelOf(step, network).label),
    balanceChanges: balanceChanges(
      resolutions.map(({ changes }) => changes),
      network,
    ),
    gasFeeWei: String(sum(resolutions.map(({ feeWei = '0' }) => feeWei))),
    loan: (resolutions.findLast(({ facts }) => facts)?.facts?.loan ?? null) as TransactionResult['loan'],
  }
}

export function presentPayment(finished: EventOf<'Finished'>, occasion: Occasion): Omit<PayResult, 'response'> {
  const { payment: receipt } = finished.outcome
  const token = receipt && paymentToken(occasion.network, receipt)
  const change = token && receipt.state === 'settled' && { ...token, change: `-${receipt.amount}` }
  return {
    ...common(finished, occasion),
    balanceChanges: change ? [change] : [],
    payment: token ? { ...receipt, ...token } : null,
  }
}

export function presentConsent(consent: Consent, network: NetworkFacts): ApprovalRequest {
  const { view } = consent.terms
  const operation = findOperation(consent.action)
  if (operation?.kind === 'transaction') return { ...consent, summary: operation.describe(view).summary }
  const price = view as PaymentToApprove
  const title = `Pay ${formatMoney(money(price.amount, paymentToken(network, price)))}`
  return { ...consent, summary: summary(title, { For: price.url, To: price.payTo, Chain: `${price.chainId}` }) }
}
