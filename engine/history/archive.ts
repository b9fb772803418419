import type { Ledger } from '../../ledger/ledger.ts'
import type { Journal } from '../journal.ts'
import { findIntent, pageOfHistory } from './lookUp.ts'
import type { Archive } from './operations.ts'
import { type Past, pastAt } from './past.ts'
import { verifyPart } from './verifyInParts.ts'

type Call = { now: number; timeoutMs: number; signal?: AbortSignal }

/** An engine's ledger, for one call. */
export function archiveOf(ledger: Ledger<Journal>, { now, timeoutMs, signal }: Call): Archive {
  const past = async (): Promise<Past> => pastAt(ledger.store, await ledger.current(), now)
  // Reading takes real time, even in a sandbox.
  const deadlineMs = performance.now() + timeoutMs
  const isOver = (): boolean => signal?.aborted || performance.now() >= deadlineMs
  return {
    page: async (input) => pageOfHistory(input, await past(), isOver),
    find: async (id) => findIntent(id, await past()),
    verify: (after) => verifyPart(ledger.store, after, isOver),
  }
}
