import { TallystickError } from '../schemas/errors.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Fault } from '../schemas/plan.ts'
import { CONTROL_WORDINGS } from './wordings/controls.ts'
import { EARN_WORDINGS } from './wordings/earn.ts'
import { ENGINE_WORDINGS } from './wordings/engine.ts'
import { LOAN_WORDINGS } from './wordings/loans.ts'
import { PAYMENT_WORDINGS } from './wordings/payments.ts'
import { SWAP_WORDINGS } from './wordings/swaps.ts'
import type { Wording } from './wordings/wording.ts'

/** Every way an intent can be refused or stopped. No node, service or seller chooses any of this text. */
export const WORDINGS = {
  ...ENGINE_WORDINGS,
  ...LOAN_WORDINGS,
  ...SWAP_WORDINGS,
  ...EARN_WORDINGS,
  ...PAYMENT_WORDINGS,
  ...CONTROL_WORDINGS,
}

type Wordings = typeof WORDINGS

export const refusal = <Code extends keyof Wordings>(
  code: Code,
  ...[details]: Parameters<Wordings[Code]>
): TallystickError => explain({ code, details: details as JsonObject | undefined })

/** A refusal by the rates service, which comes with no facts but its code. */
export const ratesRefusal = (code: string): TallystickError => explain({ code, details: { by: 'rates' } })

/** The error that a recorded fault stands for. */
export function explain({ code, details }: Fault): TallystickError {
  const [happened, next, retryable] = wordingOf(code, details)
  return new TallystickError(code, happened, { next, details, retryable })
}

function wordingOf(code: string, details: JsonObject | undefined): Wording {
  if (details?.by === 'rates') {
    const next =
      code === 'PRINCIPAL_TOO_SMALL'
        ? 'Borrow more. An amount with no symbol is in base units.'
        : 'Change the terms or try later.'
    return [`gage offers no such loan now (${code}).`, next, code.startsWith('PRICING_')]
  }
  if (!isRefusalCode(code)) return [`It failed with ${code}.`, 'See the details.']
  return (WORDINGS[code] as (details: unknown) => Wording)(details)
}

export const faultOf = ({ code, details }: TallystickError): Fault => ({ code, ...(details && { details }) })

export const isRefusalCode = (code: string): code is keyof Wordings => Object.hasOwn(WORDINGS, code)
