import { sum } from '../../planner/amount.ts'
import { type Story, standingOf } from '../../planner/history.ts'
import { paymentToken } from '../../planner/pay/chains.ts'
import { explain } from '../../planner/refusals.ts'
import type { IntentSummary } from '../../schemas/history.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { balanceChanges, labelOf } from '../present.ts'
import type { Past } from './past.ts'

/** Puts a story into words. Only a lab run, which moves nothing, has no network. */
export function summarize(story: Story, network: NetworkFacts | undefined, { journal, now }: Past): IntentSummary {
  const { id, action, input, seq, startedAt, updatedAt, runs } = story
  const { status, fault, sent, payment } = standingOf(story, journal.books, now)
  const error = fault ? explain(fault).toJSON() : null
  const facts = { id, action, input, seq, startedAt, updatedAt, runs, status, error }
  if (!network) return { ...facts, balanceChanges: [], gasFeeWei: '0', sent: [], payment: null }

  const token = payment && paymentToken(network, payment)
  const paid = token && payment?.state === 'settled' && [{ ...token, change: `-${payment.amount}` }]
  const changes = sent.map(({ resolution }) => resolution?.changes)
  return {
    ...facts,
    balanceChanges: paid || balanceChanges(changes, network),
    gasFeeWei: String(sum(sent.map(({ resolution }) => resolution?.feeWei ?? '0'))),
    sent: sent.map(({ step, hash, resolution }) => ({
      ...labelOf(step, network),
      hash,
      outcome: resolution?.outcome ?? 'pending',
    })),
    payment: payment && token ? { ...payment, ...token } : null,
  }
}
