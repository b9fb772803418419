import type { LOAN_STATES } from './gage.ts'
import type { Payment, Terms } from './pay.ts'
import type { JsonObject } from './plain.ts'
import type { Agreed, Charge, Step } from './plan.ts'
import type { Address, Hex } from './primitives.ts'
import type { Summary } from './results.ts'
import type { Authorization } from './x402.ts'

// Every answer is written to the ledger, so all of this is plain JSON and large numbers are decimal strings.

/** `value` is wei. */
export type Call = { to: Address; data: Hex; value?: string }
export type Log = { address: Hex; topics: Hex[]; data: Hex }

export type Head = {
  number: number
  timestamp: number
  gasLimit: string
  baseFee: string
  coinbase: Hex
  prevRandao: Hex
  l1Number?: number
}

export type TimedStep = Pick<Step, 'to' | 'data' | 'value' | 'optional'> & { timestamp: number }
export type Allowance = { token: Address; spender: Address }

export type StepRun = {
  succeeded: boolean
  /** What it returned or reverted with. */
  output: Hex
  /** Why it stopped, if that was not a revert. */
  haltReason?: string
  gasUsed: string
  gasRefunded: string
  logs: Log[]
  /** How the wallet's balances really moved, whatever the logs say. Only our own EVM measures this. */
  measured?: Record<Address, string>
}

export type Rehearsal =
  { runs: StepRun[]; allowances: (Allowance & { before: string; after: string })[] } | { cannotSimulate: JsonObject }

export type GasQuote = {
  /** The node's estimate for the first call, or null if it would not give one. */
  estimate: string | null
  /** For each call, the gas that the chain adds for posting it to L1. */
  l1Gas: string[]
  tip: string
  balance: string
  /** The count of mined transactions. Pending ones may be dropped, and would leave a gap. */
  nonce: number
  /**
   * The wallet's balances of the network's tokens at the block, for reports: zeros are left out, and null could not be
   * read. No decision depends on them, so they may be missing.
   */
  tokens?: Record<Address, string | null>
}

/** One of the wallet's loans, as a planner found it on the chain. A time that has not come is 0. */
export type SeenLoan = Record<'engine' | 'token' | 'collateralBeneficiary', Address> &
  Record<'loanId' | 'collateral' | 'principal' | 'cap' | 'fee', string> &
  Record<'term' | 'fundingDeadline' | 'fundedAt' | 'endsAt' | 'closedAt', number> & {
    state: (typeof LOAN_STATES)[number]
    /** Whether the wallet may repay it. */
    isHeld: boolean
  }

export type UnsignedTransaction = Call & {
  chainId: number
  nonce: number
  gas: string
  maxFeePerGas: string
  maxPriorityFeePerGas: string
}

/** Why a node gave no answer. `deadline` is the caller's timeout or abort, and `no_response` the transport's own timeout. */
export type NodeFailure =
  'rate_limited' | 'lagging' | 'state_pruned' | 'server_error' | 'unreachable' | 'no_response' | 'deadline'

/** Why a node keeps refusing a transaction, with its JSON-RPC error code and, if that is an error too, its HTTP status. */
export type Rejection = {
  cause:
    | 'insufficient_funds'
    | 'fee_too_low'
    | 'fee_too_high'
    | 'gas_too_low'
    | 'gas_too_high'
    | 'too_large'
    | 'nonce_too_high'
    | 'invalid_signature'
    | 'internal_error'
    | 'rate_limited'
    | 'server_error'
    | 'other'
  rpcCode?: number
  status?: number
}

export type Confirmation =
  /** With `isNonceUsed`, it or another was mined, and the node cannot show which. */
  | { outcome: 'pending'; isNonceUsed?: true; rejection?: Rejection }
  | { outcome: 'replaced'; block: number; by: Hex }
  | { outcome: 'succeeded' | 'reverted'; block: number; gasUsed: string; gasPrice: string; logs: Log[] }

/** The fields of an offer that are checked, under version 2's names, and the hash of all of it. */
export type Offer = JsonObject & { hash: Hex }

/** `spent` leaves this payment out. Amounts are millionths of a dollar. */
export type PaymentToApprove = Pick<Terms, 'chainId' | 'token' | 'payTo' | 'amount'> & {
  url: string
  spent: { session: string; day: string; week: string }
}

/** What a person is asked to consent to. `asked` is its place in the ledger. */
export type Consent = {
  id: string
  asked: number
  action: string
  terms: Agreed
  expiresAt: number
  payment?: PaymentToApprove
}

export type ApprovalRequest = Consent & { summary: Summary }

/** What is kept of a seller's reply. Headers and bodies can hold secrets, so they are kept as hashes. */
export type SellerReply = {
  status: number
  /** The offers of a readable x402 challenge. */
  offers?: Offer[]
  /** The transaction that the seller says it settled in. */
  transaction?: Hex
  requestHash: Hex
  replyHash: Hex
}

/** All that the pure core can ask of the world, each with its answer. */
export type Questions = {
  time(): number
  sleep(about: { ms: number }): null
  /** 32 bytes. */
  entropy(): Hex
  /** `late` once the call is about to outlast its caller's patience. */
  caller(): 'waiting' | 'late' | 'gone'

  /** Its answer is itself. The ledger keeps only the hash of a question, so no report could make sense of a `read`. */
  noteLoans(about: SeenLoan[]): SeenLoan[]

  /** What gage-mcp, which keeps its own record, has counted against this wallet's limits. */
  outsideHolds(about: { wallet: Address; chainId: number }): { at: number; charge: Charge }[]

  /** The newest block, once the node has caught up with this one of ours; or the newest final one. */
  head(about: { after?: { block: number; at: number }; final?: true; chainId?: number }): Head
  /** One call on a payment's chain, which may have no Multicall3. */
  view(about: { chainId: number; block: number; call: Call }): Hex
  /** Whether `domain` reproduces the token's `DOMAIN_SEPARATOR()`. Null if no node returns one promptly. */
  verifyDomain(about: Pick<Terms, 'chainId' | 'token' | 'domain'>): boolean | null
  /** The first such log from between two times. */
  logBetween(about: {
    chainId: number
    address: Address
    topics: (Hex | Hex[] | null)[]
    times: [from: number, until: number]
    head: Pick<Head, 'number' | 'timestamp'>
  }): (Log & { transactionHash: Hex }) | null
  /** Null for a call that reverts. */
  read(about: { block: number; calls: Call[] }): (Hex | null)[]
  logs(about: {
    address: Address
    topics: (Hex | Hex[] | null)[]
    since: { block: number }
    block: number
  }): (Log & { transactionHash: Hex })[]
  service(about: { service: 'rates' | 'indexer' | 'retiredIndexer' | 'valuation'; path: string }): {
    status: number
    body: string
  }
  /** Sends the caller's request, with this payment or with none. */
  seller(about: { payment?: { offerHash: Hex; chainId: number; payload: Omit<Payment, 'terms'> } }): SellerReply
  /** Null if there is nobody to ask, or no answer in time. */
  approval(about: Consent): boolean | null
  gatewayUrl(): string | null
  /** A request that costs nothing. The wallet signs in first if told to, or once the gateway asks. */
  gateway(about: { method: 'GET' | 'POST'; path: string; signIn?: true }): { status: number; body: string }

  rehearse(about: {
    wallet: Address
    head: Head
    steps: TimedStep[]
    tokens: Address[]
    allowances: Allowance[]
  }): Rehearsal
  /** The node's own rehearsal, or null if it offers none. */
  simulateOnNode(about: { wallet: Address; head: Head; steps: TimedStep[] }): StepRun[] | null
  callOnNode(about: { wallet: Address; call: Call }): { succeeded: boolean; output: Hex }
  gas(about: { wallet: Address; block: number; calls: Call[] }): GasQuote

  /** Both answer with 65 bytes of signature. */
  signTransaction(about: { wallet: Address; transaction: UnsignedTransaction }): Hex
  signAuthorization(about: { terms: Terms; authorization: Authorization }): Hex
  /** Broadcasts bytes that the ledger already holds, and waits for what becomes of them: if `brief`, not for long. */
  confirm(about: { wallet: Address; raw: Hex; txHash: Hex; nonce: number; brief: boolean }): Confirmation
}

export type Kind = keyof Questions
export type About<K extends Kind> = Parameters<Questions[K]>[0]
export type Answer<K extends Kind> = ReturnType<Questions[K]>
export type Question = { [K in Kind]: { kind: K; about: About<K> } }[Kind]
