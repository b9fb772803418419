import { DatabaseSync } from 'node:sqlite'
import { pathToFileURL } from 'node:url'

/** Opens the database at `path`, and fails if there is no such file. `timeoutMs` bounds each wait for a lock. */
export const openExistingDatabase = (path: string, timeoutMs: number): DatabaseSync =>
  new DatabaseSync(new URL('?mode=rw', pathToFileURL(path)), { timeout: timeoutMs })

/** The value of a pragma that has one row and one column. */
export const readPragma = (database: DatabaseSync, name: string): unknown =>
  database.prepare(`PRAGMA ${name}`).get()?.[name]

/** Runs `write` in a transaction that holds the write lock from its start, and rolls back if `write` throws. */
export function runInTransaction<Result>(database: DatabaseSync, write: () => Result): Result {
  database.exec('BEGIN IMMEDIATE')
  try {
    const result = write()
    database.exec('COMMIT')
    return result
  } finally {
    if (database.isTransaction) database.exec('ROLLBACK')
  }
}
