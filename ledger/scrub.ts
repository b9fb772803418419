import { eventIn, sha256 } from './chain.ts'
import { LedgerCorruptError } from './errors.ts'
import type { Row } from './store.ts'

/** Whichever comes first. Either takes some tens of milliseconds. */
const MOST = { events: 5000, characters: 16_000_000 }

/**
 * Looks for damage that opening from a checkpoint would pass over: in the events before it, and in the index that says
 * which requests are done. `seqUnder` asks that index.
 */
export function scrub(newestFirst: Iterable<Row>, seqUnder: (key: string, before: number) => number | undefined): void {
  let [events, characters] = [0, 0]
  let expected: number | undefined
  for (const row of newestFirst) {
    const { seq, key, body, hash } = row
    if (seq !== (expected ?? seq)) throw new LedgerCorruptError(`Event ${expected} is missing.`, expected)
    if (sha256(body) !== hash) eventIn(row)
    if (key !== null && seqUnder(key, seq + 1) !== seq) {
      throw new LedgerCorruptError(`Event ${seq} is missing from the index.`, seq)
    }
    expected = seq - 1
    characters += body.length
    if (++events >= MOST.events || characters >= MOST.characters) return
  }
}
