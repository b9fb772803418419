import { constants, readFileSync, rmSync, writeFileSync } from 'node:fs'

const DIGITS = 16

/**
 * A ledger's length, noted beside its WAL. SQLite takes a WAL that is lost, cut or damaged for one that was never
 * written, and would go on from an older budget. The note is made after each commit, so it is never ahead of the truth.
 */
export function highWaterOf(path: string) {
  const file = `${path}-head`
  return {
    read(): number {
      try {
        return Number(readFileSync(file, 'latin1')) || 0
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') return 0
        throw error
      }
    },
    note(length: number): void {
      // Written over in place, so that no reader and no crash finds it empty.
      const flag = constants.O_WRONLY | constants.O_CREAT
      writeFileSync(file, `${length}`.padStart(DIGITS, '0'), { flag: flag as never, mode: 0o600 })
    },
    remove: (): void => rmSync(file, { force: true }),
  }
}
