import { setImmediate } from 'node:timers/promises'
import { eventIn } from '../../ledger/chain.ts'
import { LedgerCorruptError } from '../../ledger/errors.ts'
import { pagesBetween } from '../../ledger/pagesBetween.ts'
import type { Row } from '../../ledger/store.ts'
import { begin, evolve, isOpening, LAB_ID_PREFIX, type Story } from '../../planner/history.ts'
import { type EventOf, Key, type LedgerEvent } from '../../schemas/events.ts'
import type { HistoryInput, HistoryPage, IntentSummary } from '../../schemas/history.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { rewoundRun, viewAt } from '../journal.ts'
import type { Past } from './past.ts'
import { summarize } from './summarize.ts'

// Answers from the store's index, which take no longer on a long ledger than on a short one.

const PAGE_ROWS = 100
/** A page of history looks no further back than this, however few intents match. */
export const MOST_EVENTS_SEARCHED = 10_000

const lastBefore = async (seq: number, key: string, past: Past): Promise<LedgerEvent | undefined> =>
  (await viewAt({ ...past, seq }, [key])).found[0]

async function* newestFirst(key: string, past: Past): AsyncGenerator<LedgerEvent> {
  let event = await lastBefore(past.length + 1, key, past)
  for (let count = 1; event; count++) {
    yield event
    if (count % PAGE_ROWS === 0) await setImmediate()
    event = await lastBefore(event.seq, key, past)
  }
}

/** A network is large, and nearly every intent names the same one. */
const lastNetwork = new WeakMap<Past, EventOf<'Stored'>>()

async function summaryOf(story: Story, past: Past): Promise<IntentSummary> {
  if (!story.network) return summarize(story, undefined, past)
  if (lastNetwork.get(past)?.digest !== story.network) {
    const row = await past.store.latest(Key.value(story.network), story.seq)
    if (!row) throw new LedgerCorruptError(`The network that event ${story.seq} names is missing.`, story.seq)
    lastNetwork.set(past, eventIn(row) as EventOf<'Stored'>)
  }
  return summarize(story, lastNetwork.get(past)?.value as NetworkFacts, past)
}

async function admitted(id: string, past: Past): Promise<IntentSummary | undefined> {
  const events: LedgerEvent[] = []
  for (const key of [Key.started(id), Key.tried(id), Key.done(id)]) {
    for await (const { answers, ...event } of newestFirst(key, past)) events.push(event)
  }
  const [first, ...later] = events.sort((a, b) => a.seq - b.seq)
  return first && isOpening(first) ? summaryOf(later.reduce(evolve, begin(first)), past) : undefined
}

async function labRun(id: string, past: Past): Promise<IntentSummary | undefined> {
  const seq = Number(new RegExp(`^${LAB_ID_PREFIX}([1-9]\\d{0,14})$`).exec(id)?.[1])
  const [row] = seq <= past.length && !rewoundRun(past.journal, seq) ? await past.store.read(seq - 1, 1) : []
  const event = row && eventIn(row)
  return event?.type === 'Ran' ? summaryOf(begin(event), past) : undefined
}

/** The intent that has this id, and then the requests that were turned away under it, newest first. */
export async function* intentsWithId(id: string, past: Past): AsyncGenerator<IntentSummary, void> {
  const intent = (await admitted(id, past)) ?? (await labRun(id, past))
  if (intent) yield intent
  for await (const event of newestFirst(Key.turnedAway(id), past)) {
    if (isOpening(event)) yield await summaryOf(begin(event), past)
  }
}

export const findIntent = async (id: string, past: Past): Promise<IntentSummary | undefined> =>
  (await intentsWithId(id, past).next()).value ?? undefined

const isRequest = ({ key }: Row): boolean =>
  [Key.started(''), Key.turnedAway('')].some((prefix) => key?.startsWith(prefix))

/** Signing intents by when they first started, newest first. That order never changes, so no page repeats or skips one. */
export async function pageOfHistory(
  { limit, before = Infinity, action, status }: HistoryInput,
  past: Past,
  isOver: () => boolean,
): Promise<HistoryPage> {
  const newest = Math.min(before - 1, past.length)
  const floor = Math.max(0, newest - MOST_EVENTS_SEARCHED)
  const intents: IntentSummary[] = []

  async function begunBy(event: LedgerEvent): Promise<IntentSummary | undefined> {
    if (!isOpening(event) || (action ?? event.action) !== event.action) return undefined
    if (event.type !== 'Started') return summaryOf(begin(event), past)
    return (await lastBefore(event.seq, Key.started(event.id), past)) ? undefined : admitted(event.id, past)
  }

  for (let top = newest; top > floor; top -= PAGE_ROWS) {
    const bottom = Math.max(floor, top - PAGE_ROWS)
    const requests: Row[] = []
    for await (const page of pagesBetween(past.store, bottom, top)) requests.push(...page.filter(isRequest))
    for (const row of requests.reverse()) {
      const intent = !rewoundRun(past.journal, row.seq) && (await begunBy(eventIn(row)))
      if (!intent || (status ?? intent.status) !== intent.status) continue
      if (intents.length === limit) return { intents, next: row.seq + 1 }
      intents.push(intent)
    }
    if (bottom > 0 && (bottom === floor || isOver())) return { intents, next: bottom + 1 }
    await setImmediate()
  }
  return { intents, next: null }
}
