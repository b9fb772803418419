import { type Filter, isWithin, matches } from '../../engine/history/filter.ts'
import { intentsIn } from '../../engine/history/intentsIn.ts'
import { intentsWithId } from '../../engine/history/lookUp.ts'
import { type Past, pastOf } from '../../engine/history/past.ts'
import { EMPTY, type Entry, entriesAfter } from '../../ledger/chain.ts'
import type { Store } from '../../ledger/store.ts'
import { idOf } from '../../planner/history.ts'
import type { IntentSummary } from '../../schemas/history.ts'
import { describeEvent, EVENT_HEADING, eventAsJson } from './logEvents.ts'
import { type FilterFlags, filterOf } from './logFilter.ts'
import { describeIntent, INTENT_HEADING } from './logIntents.ts'
import { printFrom } from './progress.ts'

type Flags = FilterFlags & { id?: string; events?: boolean; json?: boolean }

export async function log(ledger: string, { id, events, json, ...flags }: Flags): Promise<boolean> {
  const filterAt = filterOf(flags)
  const isFiltered = Object.keys(flags).length > 0

  await printFrom('Reading', ledger, async function* (store) {
    if (!events) {
      const past = await pastOf(store)
      const intents = matchingIntents(past, filterAt(past.now), id)
      yield* json ? asJson(intents) : asTable(intents, INTENT_HEADING, (one) => describeIntent(one, id !== undefined))
      return
    }
    // Unless a filter needs the whole ledger first, a damaged one is listed as far as it holds.
    const past = isFiltered ? await pastOf(store) : undefined
    const entries = matchingEvents(store, past && { past, filter: filterAt(past.now) }, id)
    yield* json ? asJson(entries, eventAsJson) : asTable(entries, EVENT_HEADING, describeEvent)
  })
  return true
}

async function* matchingIntents(past: Past, filter: Filter, id?: string): AsyncGenerator<IntentSummary> {
  for await (const intent of id === undefined ? intentsIn(past) : intentsWithId(id, past)) {
    if (matches(filter, intent)) yield intent
  }
}

async function* matchingEvents(store: Store, by?: { past: Past; filter: Filter }, id?: string): AsyncGenerator<Entry> {
  let ids = id === undefined ? undefined : new Set<string | undefined>([id])
  if (by?.filter.action || by?.filter.status) {
    const { action, status } = by.filter
    ids = new Set()
    for await (const intent of matchingIntents(by.past, { action, status }, id)) ids.add(intent.id)
  }
  for await (const entry of entriesAfter(store, EMPTY)) {
    if (ids?.has(idOf(entry.event)) !== false && isWithin(by?.filter ?? {}, entry.event.at)) yield entry
  }
}

async function* asTable<Item>(items: AsyncIterable<Item>, heading: string, describe: (item: Item) => string) {
  let isEmpty = true
  for await (const item of items) {
    yield `${isEmpty ? `${heading}\n` : ''}${describe(item)}\n`
    isEmpty = false
  }
  if (isEmpty) yield 'Nothing in the ledger matches.\n'
}

async function* asJson<Item>(items: AsyncIterable<Item>, shape = (item: Item): unknown => item) {
  let opening = '['
  for await (const item of items) {
    yield `${opening}\n${JSON.stringify(shape(item))}`
    opening = ','
  }
  yield opening === '[' ? '[]\n' : '\n]\n'
}
