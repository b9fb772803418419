import { TallystickError } from '../../schemas/errors.ts'
import type { PayResult } from '../../schemas/pay.ts'

type Facts = Pick<TallystickError, 'code' | 'message' | 'next' | 'details' | 'retryable'>

export type Violation =
  | 'CIRCUIT_BREAKER'
  | 'ENDPOINT_NOT_ALLOWED'
  | 'CALL_LIMIT'
  | 'SESSION_LIMIT'
  | 'DAILY_LIMIT'
  | 'WEEKLY_LIMIT'
  | 'DUPLICATE_PAYMENT'
  | 'APPROVAL_DECLINED'
  | 'DRY_RUN'

/** What became of a request for which a payment was signed. Its `id` resumes it. */
export type PaymentOutcome = Omit<PayResult, 'response'>

/** The base of the errors of `MCPGateway` and `SpendingWallet`. Each carries one of the engine's codes. */
export class MCPGatewayError extends TallystickError {
  override readonly name: string = 'MCPGatewayError'
  /** Of the reply that caused it, if one did. */
  readonly status: number | undefined
  readonly outcome: PaymentOutcome | undefined

  constructor({ code, message, next, details, retryable }: Facts, outcome?: PaymentOutcome) {
    super(code, message, { next, details, retryable })
    this.message = message
    this.status = typeof details?.status === 'number' ? details.status : undefined
    this.outcome = outcome
  }
}

/** The owner's policy stopped a payment, and nothing was signed. */
export class SpendingPolicyError extends MCPGatewayError {
  override readonly name: string = 'SpendingPolicyError'
  readonly violation: Violation

  constructor(facts: Facts, violation: Violation) {
    super(facts)
    this.violation = violation
  }
}

export class SpendingLimitExceededError extends SpendingPolicyError {
  override readonly name = 'SpendingLimitExceededError'
}

export class EndpointNotAllowedError extends SpendingPolicyError {
  override readonly name = 'EndpointNotAllowedError'
}

export class DuplicatePaymentError extends SpendingPolicyError {
  override readonly name = 'DuplicatePaymentError'
}

export class CircuitBreakerTrippedError extends SpendingPolicyError {
  override readonly name = 'CircuitBreakerTrippedError'
}

/** The seller's terms cannot be signed. */
export class PaymentSigningError extends MCPGatewayError {
  override readonly name = 'PaymentSigningError'
}

export class VaultError extends MCPGatewayError {
  override readonly name = 'VaultError'
  readonly serverId: string

  constructor(facts: Facts, serverId: string) {
    super(facts)
    this.serverId = serverId
  }
}

const VIOLATIONS: Record<string, [typeof SpendingPolicyError, Violation]> = {
  CIRCUIT_OPEN: [CircuitBreakerTrippedError, 'CIRCUIT_BREAKER'],
  HOST_NOT_ALLOWED: [EndpointNotAllowedError, 'ENDPOINT_NOT_ALLOWED'],
  SPEND_LIMIT: [SpendingLimitExceededError, 'CALL_LIMIT'],
  OVER_MAX_AMOUNT: [SpendingLimitExceededError, 'CALL_LIMIT'],
  SPEND_LIMIT_SESSION: [SpendingLimitExceededError, 'SESSION_LIMIT'],
  SPEND_LIMIT_DAY: [SpendingLimitExceededError, 'DAILY_LIMIT'],
  SPEND_LIMIT_WEEK: [SpendingLimitExceededError, 'WEEKLY_LIMIT'],
  DUPLICATE_PAYMENT: [DuplicatePaymentError, 'DUPLICATE_PAYMENT'],
  APPROVAL_DECLINED: [SpendingPolicyError, 'APPROVAL_DECLINED'],
  DRY_RUN: [SpendingPolicyError, 'DRY_RUN'],
  WALLET_DESTROYED: [SpendingPolicyError, 'CALL_LIMIT'],
}

const UNSIGNABLE = ['CHALLENGE_INVALID', 'NO_PAYABLE_OFFER', 'DOMAIN_MISMATCH', 'SIGNER_FAILED']

/** One of the engine's errors, in the class that rickydata's callers look for. Any other is left as it is. */
export function sdkError(error: unknown): unknown {
  if (!(error instanceof TallystickError) || error instanceof MCPGatewayError) return error
  const [Class, violation] = VIOLATIONS[error.code] ?? []
  if (Class && violation) return new Class(error, violation)
  return UNSIGNABLE.includes(error.code) ? new PaymentSigningError(error) : new MCPGatewayError(error)
}
