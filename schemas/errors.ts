import type { JsonObject } from './plain.ts'

type ErrorOptions = {
  /** What the caller should do now. */
  next: string
  /** Facts for programs. The ledger keeps these and the code, never the sentences. */
  details?: JsonObject
  /** True when the same call may succeed later with nothing changed. */
  retryable?: boolean
  cause?: unknown
}

/** An error as it travels in results and over MCP. */
export type ErrorReport = { code: string; message: string; retryable: boolean; details?: JsonObject }

/** The base of every error we raise on purpose: a stable code, what happened, and the next step. */
export class TallystickError extends Error {
  override readonly name: string = 'TallystickError'
  readonly code: string
  readonly next: string
  readonly details: JsonObject | undefined
  readonly retryable: boolean

  constructor(code: string, happened: string, { next, details, retryable = false, cause }: ErrorOptions) {
    super(`${happened} ${next}`, cause === undefined ? undefined : { cause })
    this.code = code
    this.next = next
    this.details = details
    this.retryable = retryable
  }

  toJSON(): ErrorReport {
    const { code, message, retryable, details } = this
    return { code, message, retryable, ...(details && { details }) }
  }
}
