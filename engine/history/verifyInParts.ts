import { setImmediate } from 'node:timers/promises'
import { EMPTY, entriesAfter, type Tip } from '../../ledger/chain.ts'
import type { Store } from '../../ledger/store.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { Verification } from '../../schemas/history.ts'
import { InvalidInputError } from '../../schemas/parse.ts'

/** A store may answer without ever letting the event loop turn. */
const EVENTS_BETWEEN_PAUSES = 100

/** Checks the hash chain from an event on, for as long as the caller can wait, and lets other calls run meanwhile. */
export async function verifyPart(store: Store, after: number, isOver: () => boolean): Promise<Verification> {
  const length = await store.length()
  if (after > length) {
    throw new InvalidInputError('The input', [{ path: ['after'], problem: `the ledger has only ${length} events` }])
  }
  const [row] = after ? await store.read(after - 1, 1) : []
  let tip: Tip = { seq: after, hash: (row ?? EMPTY).hash }
  const verdict = (ok: boolean | null, error?: TallystickError): Verification => ({
    ok,
    after,
    events: tip.seq,
    head: tip.hash,
    error: error?.toJSON() ?? null,
  })

  try {
    for await (const entry of entriesAfter(store, tip)) {
      tip = entry.row
      if (tip.seq >= length) break
      if (isOver()) return verdict(null)
      if (tip.seq % EVENTS_BETWEEN_PAUSES === 0) await setImmediate()
    }
    return verdict(true)
  } catch (error) {
    // A ledger that cannot be reached is not a damaged one.
    if (error instanceof TallystickError && error.code === 'LEDGER_CORRUPT') return verdict(false, error)
    throw error
  }
}
