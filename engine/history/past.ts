import { eventIn, type Tip } from '../../ledger/chain.ts'
import { openLedger } from '../../ledger/ledger.ts'
import type { Store } from '../../ledger/store.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { type Journal, journalReducer } from '../journal.ts'

/** A ledger as far as event `length`, with its fold there. What is appended meanwhile is left out. */
export type Past = { store: Store; journal: Journal; length: number; head: Hex; now: number }

export const pastAt = (store: Store, { state, tip }: { state: Journal; tip: Tip }, now: number): Past => ({
  store,
  journal: state,
  length: tip.seq,
  head: tip.hash,
  now,
})

/** In a sandbox or an incident, time stands at the last event. */
export async function pastOf(store: Store, wallClock = Math.floor(Date.now() / 1000)): Promise<Past> {
  const end = await (await openLedger(store, journalReducer)).current()
  const { seed, excerpt } = end.state.opened ?? {}
  const [last] = seed === undefined && !excerpt ? [] : await store.read(end.tip.seq - 1, 1)
  return pastAt(store, end, last ? eventIn(last).at : wallClock)
}
