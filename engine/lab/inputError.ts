import { TallystickError } from '../../schemas/errors.ts'

export type LabInputCode =
  | 'invalid_input'
  | 'invalid_address'
  | 'invalid_bytecode'
  | 'bytecode_too_large'
  | 'invalid_data'
  | 'invalid_value'
  | 'invalid_nonce'
  | 'invalid_gas_limit'
  | 'gas_limit_too_high'
  | 'invalid_storage'
  | 'invalid_header'
  | 'slot_not_available'
  | 'unsupported_hardfork'
  | 'unknown_eip'
  | 'unsupported_eip'
  | 'invalid_transaction'
  | 'invalid_abi'
  | 'input_too_large'
  | 'trace_too_long'
  | 'bal_not_available'
  | 'block_not_found'
  | 'transaction_not_found'

/** A value that the lab cannot use. The message describes it rather than quoting it, since it may be megabytes long. */
export class LabInputError extends TallystickError {
  override readonly name = 'LabInputError'

  /** `field` is a path such as `transactions[1].value`, and `fault` completes the sentence that starts with it. */
  constructor(code: LabInputCode, field: string, fault: string, next: string) {
    super(code, `${field} ${fault}.`, { next, details: { field } })
  }
}
