import { TallystickError } from '../schemas/errors.ts'
import { isOfIncident } from '../schemas/events.ts'
import type { Address } from '../schemas/primitives.ts'
import { IncidentIsNoLedgerError } from './errors.ts'
import { openLedger, type Reducer } from './ledger.ts'
import { type LedgerSource, openStore } from './openStore.ts'
import { pagesBetween } from './pagesBetween.ts'
import { invalidLedger } from './source.ts'
import type { Store } from './store.ts'
import { type Verdict, verifyStore } from './verify.ts'

/** `imported` counts the events that the target did not have yet. */
export type ImportReport = Verdict & { imported: number }

type Options<State> = { head?: string; reducer: Reducer<State> }

const mismatch = (happened: string, next: string): Error => new TallystickError('LEDGER_MISMATCH', happened, { next })

/** Copies a sound ledger into one that is new, or that holds a beginning of it. A damaged source writes nothing. */
export async function importStore<State>(
  source: Store,
  into: LedgerSource,
  { head, reducer }: Options<State>,
): Promise<ImportReport> {
  if (into === undefined) throw invalidLedger('expected a path or a URL to import into')
  let wallet: Address | undefined
  let isIncident = false
  const sound = await verifyStore(source, async ({ event }) => {
    if (event.type === 'Opened') wallet ??= event.wallet ?? undefined
    isIncident ||= isOfIncident(event)
  })
  if (isIncident) throw new IncidentIsNoLedgerError()
  if (!sound.ok) return { ...sound, imported: 0 }
  if (head !== undefined && head.toLowerCase() !== sound.head) {
    const happened = `The source ends at event ${sound.events} with the head ${sound.head}, not the one that was given.`
    throw mismatch(happened, 'Nothing was imported. If the export was cut short, make it again.')
  }

  const target = await openStore(into, wallet)
  try {
    const had = await reserve(target, source, sound.events)
    for await (const page of pagesBetween(source, had, sound.events)) await target.fill(page)
    // Opening the copy checks it, and a commit of nothing leaves the checkpoint that spares the first agent the wait.
    await (await openLedger(target, reducer)).commit(async () => ({ at: 0, drafts: [] }))
    const [last] = await target.read(sound.events - 1, 1)
    if (last?.hash !== sound.head) throw holdsOthers()
    return { ...sound, imported: sound.events - had }
  } finally {
    await target.close()
  }
}

const holdsOthers = (): Error =>
  mismatch('The target holds events that the source does not.', 'Import into a new file or another database.')

/**
 * Gives the target its full length before any event, so that it counts as damaged, and opens for nobody, until the
 * last one is there. Answers how many it has already.
 */
async function reserve(target: Store, source: Store, length: number): Promise<number> {
  for (;;) {
    const was = await target.length()
    const { events, head } = await verifyStore(target)
    const [twin] = events ? await source.read(events - 1, 1) : []
    const [damaged] = await target.read(events, 1)
    if (was > length || damaged || (events > 0 && twin?.hash !== head)) throw holdsOthers()
    if (await target.reserve(was, length)) return events
  }
}
