import { TallystickError } from '../schemas/errors.ts'
import type { Asking } from './ask.ts'

/** Its result, or its refusal as a value. */
export function* attempt<Result>(task: Asking<Result>): Asking<Result | TallystickError> {
  try {
    return yield* task
  } catch (error) {
    if (error instanceof TallystickError) return error
    throw error
  }
}

export const succeeded = <Result>(outcome: Result | TallystickError): outcome is Result =>
  !(outcome instanceof TallystickError)
