import type { Period } from '../../schemas/pay.ts'
import type { PaymentToApprove } from '../../schemas/questions.ts'
import type { EngineOptions } from '../createEngine.ts'
import type { PaymentOutcome, Violation } from './errors.ts'
import type { SpendingWallet } from './SpendingWallet.ts'

/** Amounts are dollars, with up to six decimals. `Infinity` lifts a cap. */
export type SpendingPolicyConfig = {
  maxPerCall?: number
  maxPerSession?: number
  maxPerDay?: number
  maxPerWeek?: number
  /** Exact hosts, with their port if it is not the usual one. Empty, any host may be paid. */
  allowedEndpoints?: string[]
  allowedRecipients?: string[]
  allowedChainIds?: number[]
  circuitBreakerThreshold?: number
  circuitBreakerCooldownSeconds?: number
  deduplicationWindowSeconds?: number
  requireApprovalAbove?: number
  approvalCallback?: (details: ApprovalDetails) => boolean | Promise<boolean>
  dryRun?: boolean
}

export type ApprovalDetails = Pick<PaymentToApprove, 'chainId' | 'payTo'> & {
  amountUsd: number
  endpoint: string
  toolName?: string
  dailySpending: number
  weeklySpending: number
  sessionSpending: number
}

/** By default the network is `mainnet`, and the ledger the wallet's own SQLite file. */
export type WalletOptions = Partial<Omit<EngineOptions, 'account' | 'policy'>>

export type PaymentOptions = {
  /** Repeating it resumes the payment, and never pays twice. A new one is never taken for a duplicate. */
  requestId?: string
  /** Refuse a higher price, such as `0.005 USDC`. */
  maxAmount?: string
  /** Refuse any other recipient. */
  payTo?: string
}

/** What is held for payments of unknown outcome counts as spent. */
export type SpendingSummary = {
  totalSpent: number
  sessionSpent: number
  daySpent: number
  weekSpent: number
  callCount: number
}

export type { Period }

export type PaymentReceipt = {
  timestamp: number
  amountUsd: number
  amountBaseUnits: string
  chainId: number
  from: string
  to: string
  nonce: string
  signature: string
  endpoint: string
  toolName?: string
  /** It was signed. `payment:outcome` says whether it was paid. */
  success: true
}

export type WalletEvents = {
  'payment:signed': PaymentReceipt
  'payment:outcome': PaymentOutcome
  'payment:rejected': { reason: Violation; message: string }
  'spending:warning': { period: Period; percentUsed: number; spent: number; limit: number }
  'balance:low': { balance: number; threshold: number }
  'circuit-breaker:tripped': { failureCount: number; threshold: number }
}

export type GatewayConfig = {
  url: string
  spendingWallet?: SpendingWallet
  token?: string
  auth?: { token?: string; runtimeScopeId?: string }
  /** Default: the wallet's, and without one the global. */
  fetch?: typeof fetch
  /** Requests only ever go to `url`. */
  teeMode?: false
}

export type ListOptions = {
  registry?: string
  deploymentType?: string
  gatewayCompatible?: boolean
  limit?: number
  offset?: number
}

export type AuthenticateOptions = {
  signFn?: (message: string) => string | Promise<string>
  walletAddress?: string
  walletTokenExpiresAt?: string
  walletTokenTtlMs?: number
}

/** As the gateway sent it, with any further fields. Its text is data from strangers. */
export type Server = {
  id: string
  name: string
  title: string
  description: string
  registryType: string
  securityScore: number | null
  toolsCount: number
  gatewayCompatible: boolean
  categories: string[]
  slug?: string
  secretsRequired?: string[]
  [field: string]: unknown
}

export type ServerDetail = Server & { tools: Tool[]; deploymentType: string | null; version: string | null }

export type Tool = { name: string; description: string; inputSchema?: Record<string, unknown> }

/** Further fields of the gateway's reply are passed through. */
export type ToolResult = {
  content: unknown
  isError: boolean
  /** The gateway's own word. */
  payment?: { verified: boolean; settled: boolean; amount?: string; txHash?: string }
  /** Our ledger's, if a payment was signed. */
  outcome?: PaymentOutcome
  execution: {
    /** The whole reply as it came, with any field that one of ours hides. */
    reply: unknown
    /** As it came. The bytes that the gateway signs are not published, so nobody else can check it. */
    proof: unknown
    verified: false
    /** SHA-256 of the bodies that we sent and received. */
    requestHash: string
    replyHash: string
  }
  [field: string]: unknown
}
