import { findOperation } from '../../engine/catalogue.ts'
import { droppedNotes, labelOf } from '../../engine/present.ts'
import { ETH } from '../../planner/tokens.ts'
import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { IntentSummary } from '../../schemas/history.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import type { Amount, IntentDetail, IntentRow, PlanShown, Transaction } from './model.ts'
import { amountOf, type RunScene, type Scene } from './Scene.ts'

type Gathered = Pick<IntentDetail, 'plans' | 'transactions'> & { chainId: number; action: string }
export type Described = { row: IntentRow; detail: IntentDetail; gas: Amount[] }

const asRows = (facts: object): IntentDetail['facts'] =>
  Object.entries(facts).flatMap(([label, value]) =>
    /^(string|number|boolean)$/.test(typeof value) ? { label, value: `${value}` } : [],
  )

/** Gathers each intent's plans and transactions until its summary comes. */
export class Details {
  readonly #scene: Scene
  readonly #gathered = new Map<string, Gathered>()
  /** The event before the next summary, if that is to be of a request that never ran. */
  #unrun: EventOf<'TurnedAway' | 'Ran'> | undefined

  constructor(scene: Scene) {
    this.#scene = scene
  }

  take(event: LedgerEvent, run: RunScene | undefined): void {
    if (event.type === 'TurnedAway' || event.type === 'Ran') this.#unrun = event
    if (event.type === 'Started' && !this.#gathered.has(event.id)) {
      this.#gathered.set(event.id, { chainId: event.chainId, action: event.action, plans: [], transactions: [] })
    }
    const gathered = 'id' in event ? this.#gathered.get(event.id) : undefined
    if (!gathered || !run) return
    const { network } = run
    if (event.type === 'Planned') gathered.plans.push(this.#plan(event, gathered.action, network))
    if (event.type === 'Signed') {
      const { by, block, gasUsed, changes } = event.rehearsed
      const amounts = changes && this.#scene.amounts(changes, event.chainId)
      const rehearsal = { outcome: 'succeeded', block, gasUsed, changes: amounts }
      const { label } = labelOf(event.step, network)
      gathered.transactions.push({ label, hash: event.txHash, by, rehearsal })
    }
  }

  land({ id, chainId, txHash, resolution }: EventOf<'Resolved'>): void {
    const transaction = this.#gathered.get(id)?.transactions.find(({ hash }) => hash === txHash)
    const { outcome, block, gasUsed, changes, feeWei, asRehearsed } = resolution
    const fee = feeWei === undefined ? undefined : amountOf(feeWei, ETH, chainId)
    const amounts = changes && this.#scene.amounts(changes, chainId)
    if (transaction) transaction.receipt = { outcome, block, gasUsed, changes: amounts, fee, asRehearsed }
  }

  describe(summary: IntentSummary): Described {
    const { seq, id, action, input, status, error, payment, sent } = summary
    const unrun = this.#unrun?.seq === seq ? this.#unrun : undefined
    const gathered = unrun ? undefined : this.#gathered.get(id)
    if (!unrun) this.#gathered.delete(id)
    const { plans = [], transactions = [] } = gathered ?? {}
    const chainId = payment?.chainId ?? gathered?.chainId ?? (unrun?.type === 'TurnedAway' ? unrun.chainId : undefined)
    const name = findOperation(action)?.title ?? action
    const title =
      plans.at(-1)?.title ?? (typeof input.url === 'string' ? `Pay for ${input.url.replace(/^https?:\/\//, '')}` : name)
    const changes = summary.balanceChanges.map(({ change, ...unit }) =>
      payment ? amountOf(change, unit, payment.chainId) : this.#scene.amount(change, unit.token, chainId as number),
    )
    const hashes = [...sent.map(({ hash }) => hash), ...(payment?.transaction ? [payment.transaction] : [])]
    // A lab run's input can be a signed transaction.
    const facts = unrun?.type === 'Ran' ? labFacts(unrun) : payment ? paymentFacts(summary, payment) : asRows(input)
    return {
      row: { seq, id, at: summary.startedAt, action, title, status, code: error?.code, chainId, changes, hashes },
      detail: { facts, error: error?.message, plans, transactions: transactions.map((one) => withOutcome(one, sent)) },
      gas: transactions.flatMap(({ receipt }) => receipt?.fee ?? []),
    }
  }

  #plan({ plan, dropped }: EventOf<'Planned'>, action: string, network: NetworkFacts): PlanShown {
    const { summary, notes } = describeView(action, plan.view)
    const names = this.#scene.namesOn(network.chainId)
    const vault = names.get(`${plan.view.vault}`.toLowerCase())
    return {
      title: vault ? `${summary.title} (${vault})` : summary.title,
      rows: summary.rows,
      notes: [...notes, ...droppedNotes(dropped)],
      steps: plan.steps.map((step) => ({
        label: labelOf(step, network).label,
        to: names.get(step.to.toLowerCase()) ?? step.to,
      })),
      mayLeave: this.#scene.amounts(plan.bounds.outflows, network.chainId),
    }
  }
}

function describeView(action: string, view: EventOf<'Planned'>['plan']['view']) {
  const operation = findOperation(action)
  try {
    if (operation?.kind === 'transaction') return operation.describe(view)
  } catch {
    // An older planner's figures may have another shape. Its steps and bounds still show.
  }
  return { summary: { title: operation?.title ?? action, rows: [] }, notes: [] }
}

/** A transaction that was outbid has no receipt of its own. */
function withOutcome(transaction: Transaction, sent: IntentSummary['sent']): Transaction {
  const wasOutbid = sent.some(({ hash, outcome }) => hash === transaction.hash && outcome === 'replaced')
  return wasOutbid ? { receipt: { outcome: 'replaced' }, ...transaction } : transaction
}

const labFacts = ({ result: { success, gasUsed, error } }: EventOf<'Ran'>): IntentDetail['facts'] =>
  asRows({ Succeeded: success, 'Gas used': gasUsed, Error: error })

function paymentFacts({ input }: IntentSummary, payment: NonNullable<IntentSummary['payment']>): IntentDetail['facts'] {
  const { value, symbol } = amountOf(payment.amount, payment, payment.chainId)
  return asRows({
    Request: `${input.method} ${input.url}`,
    Price: `${value} ${symbol}`,
    'Paid to': payment.payTo,
    Payment: payment.state,
    Transaction: payment.transaction,
  })
}
