import { TallystickError } from '../schemas/errors.ts'

export class LedgerCorruptError extends TallystickError {
  override readonly name = 'LedgerCorruptError'

  constructor(happened: string, seq?: number) {
    super('LEDGER_CORRUPT', happened, {
      next: 'Nothing is signed on a damaged ledger. To repay a loan now, start again with the same key and a new file as the ledger (--ledger fresh.sqlite), and reclaim it there. A new ledger knows no earlier spending or requestId, so repeat no other request on it.',
      details: seq === undefined ? undefined : { seq },
    })
  }
}

export class IncidentIsNoLedgerError extends TallystickError {
  override readonly name = 'IncidentIsNoLedgerError'

  constructor() {
    super('LEDGER_MISMATCH', "This is one exported incident, which can never be a wallet's ledger.", {
      next: 'Read it with replay, verify or log. To move a ledger, export it without --intent.',
    })
  }
}

export class LedgerUnavailableError extends TallystickError {
  override readonly name = 'LedgerUnavailableError'

  constructor(happened: string, next: string, cause?: unknown) {
    super('LEDGER_UNAVAILABLE', happened, { next, cause })
  }
}
