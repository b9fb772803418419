import { InvalidInputError } from '../schemas/parse.ts'

export const invalidLedger = (problem: string): Error =>
  new InvalidInputError('The ledger', [{ path: ['ledger'], problem }])

/** There is no such ledger yet, and an engine would start it. */
export class NoLedgerError extends InvalidInputError {
  constructor(problem: string) {
    super('The ledger', [{ path: ['ledger'], problem }])
  }
}

/** Whether this names a database and not a file. A mistyped URL is neither, and is not repeated: it may hold a password. */
export function isPostgres(source: string): boolean {
  if (/^postgres(ql)?:/i.test(source)) return true
  if (source !== '' && !/:\/\/|password\s*=|^(?![a-z]:[\\/]|\.*\/).*:.*@/i.test(source)) return false
  throw invalidLedger('expected the path of a file, or a postgres:// URL')
}
