import { type Books, openIntent } from '../../planner/books.ts'
import { DAY } from '../../planner/time.ts'
import type { IntentSummary } from '../../schemas/history.ts'
import type { Described } from './Details.ts'
import type { Amount, IntentRef, OpenItem, Refusal, Seller } from './model.ts'
import { amountOf, type Scene } from './Scene.ts'
import { plus, totals } from './totals.ts'

/** What went wrong longer ago than this is history, and no longer asks for attention. */
export const RECENT_SECONDS = 7 * DAY

export type Trouble = 'pending' | 'lapsed' | 'surprise' | 'halfDone' | 'unanswered' | 'refused'

/** What is counted over whole intents. */
export class Tallies {
  readonly open: OpenItem[] = []
  readonly troubles: Record<Trouble, IntentRef[]> = {
    pending: [],
    lapsed: [],
    surprise: [],
    halfDone: [],
    unanswered: [],
    refused: [],
  }
  gas: Amount[] = []
  withdrawn: Amount[] = []
  readonly #scene: Scene
  readonly #books: Books
  readonly #sellers = new Map<string, Seller>()
  readonly #refusals = new Map<string, Refusal>()

  /** `books` are those at the end of the ledger. */
  constructor(scene: Scene, books: Books) {
    this.#scene = scene
    this.#books = books
  }

  take(summary: IntentSummary, described: Described): void {
    const { seq, id, status, error, updatedAt } = summary
    const intent = { seq, id }
    if (described.gas.length) this.gas = totals([...this.gas, ...described.gas])
    if (summary.action === 'withdraw') {
      const taken = described.row.changes.map((change) => ({ ...change, value: change.value.replace('-', '') }))
      this.withdrawn = totals([...this.withdrawn, ...taken])
    }
    this.#countPayment(summary)
    if (status === 'refused' && error) {
      const earlier = this.#refusals.get(error.code)
      const own = { code: error.code, message: error.message, lastAt: updatedAt, last: intent }
      const latest = earlier && earlier.lastAt > updatedAt ? earlier : own
      this.#refusals.set(error.code, { ...latest, count: (earlier?.count ?? 0) + 1 })
    }
    const trouble = troubleOf(summary, described, this.#scene.now - updatedAt)
    if (trouble) this.troubles[trouble].push(intent)

    const { hold, chainId = 0 } = (summary.runs > 0 && openIntent(this.#books, id)) || {}
    if (status === 'pending' || status === 'running' || (hold && status === 'interrupted')) {
      const charges = hold?.charges.filter(({ budget }) => budget !== 'token' || !summary.payment) ?? []
      const held = charges.map((charge) => this.#scene.charged(charge, chainId))
      const since = hold?.at ?? updatedAt
      this.open.push({ intent, title: described.row.title, since, held, waitsFor: waitsFor(summary) })
    }
  }

  sellers = (): Seller[] => [...this.#sellers.values()].sort((a, b) => Number(b.paid.value) - Number(a.paid.value))

  refusals = (): Refusal[] => [...this.#refusals.values()].sort((a, b) => b.lastAt - a.lastAt)

  #countPayment({ payment, input, updatedAt }: IntentSummary): void {
    if (!payment || payment.state === 'released') return
    const { payTo, chainId, token, state } = payment
    const { host } = new URL(`${input.url}`)
    const key = [host, payTo, chainId, token].join()
    const [price, nothing] = [payment.amount, '0'].map((raw) => amountOf(raw, payment, chainId)) as [Amount, Amount]
    const seller = this.#sellers.get(key) ?? { host, payTo, count: 0, paid: nothing, unknown: nothing, lastAt: 0 }
    const column = state === 'settled' ? 'paid' : 'unknown'
    const lastAt = Math.max(seller.lastAt, updatedAt)
    this.#sellers.set(key, { ...seller, count: seller.count + 1, [column]: plus(seller[column], price), lastAt })
  }
}

function troubleOf(
  { status, payment, sent, error }: IntentSummary,
  { detail }: Described,
  age: number,
): Trouble | undefined {
  if (status === 'pending') return 'pending'
  if (age > RECENT_SECONDS || status === 'running') return undefined
  if (payment?.state === 'unknown') return 'lapsed'
  if (detail.transactions.some(({ receipt }) => receipt?.asRehearsed === false)) return 'surprise'
  if (sent.length > 0 && status !== 'done') return 'halfDone'
  if (error?.code === 'PAID_WITHOUT_REPLY') return 'unanswered'
  return status === 'refused' && age <= DAY ? 'refused' : undefined
}

function waitsFor({ status, payment, sent }: IntentSummary): string {
  if (payment?.state === 'unknown') return 'The chain, to show whether the seller took the payment'
  const inFlight = sent.find(({ outcome }) => outcome === 'pending')
  if (inFlight) return `The receipt of "${inFlight.label}"`
  return status === 'running' ? 'Its run, which is still going' : 'The next intent, which frees the hold'
}
