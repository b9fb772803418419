import { journalReducer } from '../../engine/journal.ts'
import { EMPTY } from '../../ledger/chain.ts'
import { openLedger } from '../../ledger/ledger.ts'
import { openStore } from '../../ledger/openStore.ts'
import type { Draft } from '../../schemas/events.ts'

/** About as long as the mean event of a payment. */
const fault = { code: 'BENCHMARK', details: { padding: 'x'.repeat(500) } }

let appendOne: () => Promise<unknown>

export async function open(source: string): Promise<void> {
  const ledger = await openLedger(await openStore(source), journalReducer)
  const refusal = (id: string): Draft => ({ type: 'Refused', id, action: 'pay', fingerprint: EMPTY.hash, fault })
  appendOne = () => ledger.commit(async (_, { seq }) => ({ at: 1, drafts: [refusal(`${seq}`)] }))
}

/** How many events it appended, one to a commit, in so long. */
export async function appendFor(ms: number): Promise<number> {
  let count = 0
  for (const end = performance.now() + ms; performance.now() < end; count++) await appendOne()
  return count
}
