import type { IntentStatus } from '../../schemas/history.ts'
import type { Rehearsed } from '../../schemas/plan.ts'
import type { Summary } from '../../schemas/results.ts'
import type { Tone } from '../pages/browser/widgets.ts'

// All that the page is given. Every field is chosen here, so no event, and so no signature, can reach it by accident.

/** `value` is an exact decimal. One wallet's ledger can span chains, whose tokens must never be added up. */
export type Amount = { value: string; symbol: string; chainId: number }

export type Point = [seconds: number, value: number | null]

/** A link to an intent, by the `seq` of its first event. */
export type IntentRef = { seq: number; id: string }

/** It is not known once more has been paid than was read, since money must have come in unseen. */
export type Balance = { amount: Amount; isKnown: boolean; name?: string; readAt: number; points: Point[] }

/** Shares that this ledger's own transactions bought and sold, and what those cost less what they brought. */
export type Stake = { name: string; shares: Amount; paidIn: Amount }

export type Budget = { title: string; used: Amount; limit: Amount | null; points: Point[]; limits: Point[] }

/** `listed` may have been funded unseen, and `unfunded` no longer can be. `overdue` was last seen open, before its end. */
export type LoanStanding =
  'listed' | 'unfunded' | 'running' | 'overdue' | 'repaid' | 'rolled' | 'cancelled' | 'forfeited' | 'sold'

export type Loan = {
  loanId: string
  standing: LoanStanding
  pledge: Amount
  principal: Amount
  repay: Amount
  startsAt: number
  /** For a loan that was not seen funded, the earliest that it can end. */
  endsAt: number
  closedAt?: number
  /** When the ledger last learnt anything of it. */
  seenAt: number
  wasSeenFunded: boolean
}

export type Seller = { host: string; payTo: string; count: number; paid: Amount; unknown: Amount; lastAt: number }

export type Refusal = { code: string; count: number; message: string; lastAt: number; last: IntentRef }

/** An intent that holds budget or has signed something whose outcome is not known. */
export type OpenItem = { intent: IntentRef; title: string; since: number; held: Amount[]; waitsFor: string }

export type Alert = { tone: Tone; title: string; text: string; intents?: IntentRef[] }

export type Overview = {
  wallet: string | null
  isSandbox: boolean
  /** One intent, cut from a ledger. It supports no figure about the wallet. */
  isIncident: boolean
  chains: Record<number, string>
  events: number
  head: string
  from: number
  lastEventAt: number
  /** When the report was written; in a sandbox, its own time. */
  now: number
  intents: number
  alerts: Alert[]
  balances: Balance[]
  stakes: Stake[]
  pledged: Amount[]
  owed: Record<'running' | 'listed' | 'overdue', Amount[]>
  spent: Record<'total' | 'payments' | 'loanCosts' | 'gas' | 'forfeited', Amount[]>
  withdrawn: Amount[]
  budgets: Budget[]
  /** Each is a loan and those that it was rolled into. Open ones come first. */
  positions: Loan[][]
  sellers: Seller[]
  refusals: Refusal[]
  open: OpenItem[]
}

export type IntentRow = IntentRef & {
  at: number
  action: string
  title: string
  status: IntentStatus
  code?: string
  chainId?: number
  changes: Amount[]
  /** Of its transactions, to search by. */
  hashes: string[]
}

/** One side of a transaction: as rehearsed, or as mined. */
export type Side = { outcome: string; block?: number; gasUsed?: string; changes?: Amount[] }

export type Transaction = {
  label: string
  hash: string
  by: Rehearsed['by']
  rehearsal: Side
  receipt?: Side & { fee?: Amount; asRehearsed?: boolean }
}

export type PlanShown = Summary & {
  notes: string[]
  steps: { label: string; to: string }[]
  mayLeave: Amount[]
}

export type IntentDetail = {
  /** What was asked, or for a payment its receipt. */
  facts: Summary['rows']
  error?: string
  plans: PlanShown[]
  transactions: Transaction[]
}

/** `text` is the decoded call, and the events are those that it logged itself. */
export type CallNode = { depth: number; type: string; to: string; text: string; gasUsed: string; events: string[] } & {
  returned?: string
  error?: string
}

/** By transaction hash. Null could not be run again. */
export type CallTrees = Record<string, CallNode[] | null>

/** Details are packed this many to a block, in the order of the rows, so that opening one unpacks only its block. */
export const DETAILS_PER_BLOCK = 250
