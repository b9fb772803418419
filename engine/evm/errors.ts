import { TallystickError } from '../../schemas/errors.ts'
import type { Hex } from '../../schemas/primitives.ts'

/** Each reason, with the words that nodes use for it, since clients such as viem match on them, and the next step. */
const REASONS = {
  NONCE_TOO_LOW: ['nonce too low', "Use the sender's next nonce."],
  NONCE_TOO_HIGH: ['nonce too high', "Use the sender's next nonce."],
  NONCE_EXHAUSTED: ['nonce has max value', 'Send it from another account.'],
  INSUFFICIENT_FUNDS: ['insufficient funds for gas * price + value', 'Fund the sender or send less.'],
  INTRINSIC_GAS_TOO_LOW: ['intrinsic gas too low', 'Raise its gas limit.'],
  GAS_LIMIT_TOO_HIGH: ['intrinsic gas too high', 'Lower its gas limit.'],
  FEE_CAP_BELOW_BASE_FEE: ['max fee per gas less than block base fee', 'Offer a higher fee.'],
  BLOB_FEE_CAP_TOO_LOW: ['max fee per blob gas less than block blob gas fee', 'Offer a higher blob fee.'],
  TIP_ABOVE_FEE_CAP: ['max priority fee per gas higher than max fee per gas', 'Lower the priority fee.'],
  INITCODE_TOO_LARGE: ['max initcode size exceeded', 'Deploy less code.'],
  SENDER_NOT_EOA: ['sender not an eoa', 'Send it from an account without code.'],
  TYPE_NOT_SUPPORTED: ['transaction type not supported', 'Leave out the fields that this fork lacks.'],
  MALFORMED: ['malformed transaction', 'Correct its fields.'],
} as const

export type InvalidReason = keyof typeof REASONS

/** A transaction that no block could hold. Nothing of it was kept. */
export class InvalidTransactionError extends TallystickError {
  override readonly name = 'InvalidTransactionError'
  readonly reason: InvalidReason

  constructor(reason: InvalidReason, detail: string, cause?: unknown) {
    const [words, next] = REASONS[reason]
    super('INVALID_TRANSACTION', `The transaction is invalid: ${words} (${detail}).`, {
      next,
      details: { reason },
      cause,
    })
    this.reason = reason
  }
}

/** The run reached something that only the real chain can do, so any outcome we gave would be a guess. */
export class CannotSimulateError extends TallystickError {
  override readonly name = 'CannotSimulateError'
  readonly address: Hex
  readonly selector: Hex

  constructor({ address, selector }: { address: Hex; selector: Hex }) {
    super('CANNOT_SIMULATE', `The call to ${address} with selector ${selector} needs a feature of the real chain.`, {
      next: 'Ask a node of that chain to simulate it.',
      details: { address, selector },
    })
    this.address = address
    this.selector = selector
  }
}
