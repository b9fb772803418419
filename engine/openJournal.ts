import { IncidentIsNoLedgerError } from '../ledger/errors.ts'
import { type Ledger, openLedger } from '../ledger/ledger.ts'
import type { Store } from '../ledger/store.ts'
import { TallystickError } from '../schemas/errors.ts'
import type { Address } from '../schemas/primitives.ts'
import { type Journal, journalReducer } from './journal.ts'
import type { Clock } from './ports.ts'

type Owner = { wallet: Address | undefined; seed?: string }

/** Opens a wallet's ledger, starting it if it is new. Another wallet's, or another world's, is refused. */
export async function openJournal(
  store: Store,
  { wallet, seed }: Owner,
  clock: Pick<Clock, 'now'>,
): Promise<Ledger<Journal>> {
  const ledger = await openLedger(store, journalReducer)
  if ((await ledger.current()).state.isIncident) throw new IncidentIsNoLedgerError()
  const { state } = await ledger.commit(async ({ opened }) => ({
    at: clock.now(),
    drafts:
      opened && (opened.wallet || !wallet || seed !== undefined)
        ? []
        : [{ type: 'Opened', wallet: wallet ?? null, seed }],
  }))
  const { opened } = state
  if (opened?.seed === seed && (wallet === undefined || opened?.wallet === wallet)) return ledger
  const owner =
    opened?.seed === undefined ? `wallet ${opened?.wallet ?? 'none'}` : `the sandbox with seed ${opened.seed}`
  throw new TallystickError('LEDGER_MISMATCH', `This ledger belongs to ${owner}.`, {
    next: 'Use it there, or name another ledger.',
  })
}
