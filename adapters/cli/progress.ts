import { pipeline } from 'node:stream/promises'
import { SingleBar } from 'cli-progress'
import { readStore } from '../../ledger/openStore.ts'
import type { Store } from '../../ledger/store.ts'

/** A run that is over sooner shows nothing. */
const QUIET_MS = 500

export type Progress = { update(done: number, total: number): void; stop(): void }

/** A bar on stderr, if that is a terminal. It leaves nothing behind, and does not come back once stopped. */
function progressBar(label: string): Progress {
  const format = `${label} [{bar}] {percentage}%, {eta_formatted} left`
  const bar = new SingleBar({ format, barsize: 30, clearOnComplete: true, linewrap: true, etaBuffer: 200 })
  let showsFrom = performance.now() + QUIET_MS
  return {
    update(done, total) {
      if (performance.now() < showsFrom) return
      // Each pass starts afresh.
      if (!bar.isActive || total !== bar.getTotal() || done / total < bar.getProgress()) {
        bar.stop()
        bar.start(total, done)
      }
      bar.update(done)
    },
    stop() {
      showsFrom = Infinity
      bar.stop()
    },
  }
}

/** `readStore`, with a bar that follows the reading. */
export async function withProgress<Result>(
  label: string,
  ledger: string,
  read: (store: Store, progress: Progress) => Promise<Result>,
): Promise<Result> {
  const progress = progressBar(label)
  const follow = async (store: Store): Promise<Result> => {
    const total = await store.length()
    const followed: Store['read'] = (afterSeq, limit) => {
      // One row is a look-up, not a place in a pass.
      if (limit > 1) progress.update(afterSeq, total)
      return store.read(afterSeq, limit)
    }
    return read({ ...store, read: followed }, progress)
  }
  return readStore(ledger, follow, { onLoaded: progress.update }).finally(progress.stop)
}

/** Prints what is read from a ledger as it comes. On a terminal, the first of it takes the bar's place. */
export const printFrom = (
  label: string,
  ledger: string,
  lines: (store: Store) => AsyncIterable<string>,
): Promise<void> =>
  withProgress(label, ledger, (store, progress) =>
    pipeline(
      async function* () {
        for await (const line of lines(store)) {
          if (process.stdout.isTTY) progress.stop()
          yield line
        }
      },
      process.stdout,
      { end: false },
    ),
  )
