import { type ErrorReport, TallystickError } from '../schemas/errors.ts'
import type { Hex } from '../schemas/primitives.ts'
import { EMPTY, type Entry, entriesAfter } from './chain.ts'
import { LedgerCorruptError } from './errors.ts'
import type { Store } from './store.ts'

export type Verdict = {
  ok: boolean
  /** How many events held, and the hash of the last of them. */
  events: number
  head: Hex
  /** Its `details.seq` is the event at fault. */
  error: ErrorReport | null
}

/** Walks the whole hash chain. `check` may hold each event to more than that, by throwing. */
export async function verifyStore(store: Store, check?: (entry: Entry) => Promise<void>): Promise<Verdict> {
  let tip = EMPTY
  try {
    for await (const entry of entriesAfter(store, EMPTY)) {
      await check?.(entry)
      tip = entry.row
    }
    if (tip.seq === 0) throw new LedgerCorruptError('Event 1 is missing: the ledger is empty.', 1)
    return { ok: true, events: tip.seq, head: tip.hash, error: null }
  } catch (error) {
    if (!(error instanceof TallystickError)) throw error
    return { ok: false, events: tip.seq, head: tip.hash, error: error.toJSON() }
  }
}
