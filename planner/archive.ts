import { type Archive, type Draft, type EventOf, getArchive, type LedgerEvent } from '../schemas/events.ts'
import type { View } from './admit.ts'
import { isActive, isOutdated, type OpenIntent, openIntent, RECEIPT_RETENTION_SECONDS } from './books.ts'
import { PLANNER_VERSION } from './operation.ts'
import { DAY } from './time.ts'

// An undelivered result moves from the wallet state to the ledger's key index, where a retry finds it by fingerprint.
// Each view here was made with `Key.archive(fingerprint)` first among its keys.

export const GENERATED_ID_PREFIX = 'auto:'

/** The results that a request without an id joins, oldest first. `event` is the last under the archive's key. */
export const listArchivedResults = (event: LedgerEvent | undefined, now: number): Archive['results'] =>
  (event && getArchive(event))?.results.filter((result) => !isOutdated(result, now)) ?? []

export const isArchivable = (intent: OpenIntent, now: number): boolean =>
  intent.isDone === true &&
  intent.keptUntil === undefined &&
  now >= (intent.doneAt ?? 0) + DAY &&
  !isActive(intent, now)

/** Nothing, if the result of intent `id` has been delivered or archived meanwhile. */
export function archiveResult(id: string, { books, found: [last], now }: View): Draft[] {
  const intent = openIntent(books, id)
  if (!intent || !isArchivable(intent, now)) return []
  // A result with a caller's `requestId` is found by that id. Only the newest is listed, which bounds the list.
  const earlier = listArchivedResults(last, now).filter((result) => result.id.startsWith(GENERATED_ID_PREFIX))
  const archive = { fingerprint: intent.fingerprint, results: [...earlier, { id }] }
  return [{ type: 'Archived', id, archive, planner: PLANNER_VERSION }]
}

/** Records that a caller gets the result in `done`. Nothing, unless that result is waiting for a caller. */
export function deliverResult({ id, fingerprint, outcome }: EventOf<'Finished'>, view: View): Draft[] {
  if (openIntent(view.books, id)?.isDone) return [{ type: 'Delivered', id }]
  const archived = listArchivedResults(view.found[0], view.now)
  const result = archived.find((candidate) => candidate.id === id && candidate.keptUntil === undefined)
  if (!result) return []
  const retained = outcome.fault ? [{ id, keptUntil: view.now + RECEIPT_RETENTION_SECONDS }] : []
  const results = [...archived.filter((other) => other !== result), ...retained]
  return [{ type: 'Delivered', id, archive: { fingerprint, results }, planner: PLANNER_VERSION }]
}
