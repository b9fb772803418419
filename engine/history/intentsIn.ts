import { EMPTY, entriesAfter } from '../../ledger/chain.ts'
import { openIntent } from '../../planner/books.ts'
import { begin, evolve, isOpening, type Story } from '../../planner/history.ts'
import { Key, type LedgerEvent } from '../../schemas/events.ts'
import type { IntentSummary } from '../../schemas/history.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { isEnding } from '../conduct/run.ts'
import { rewoundRun, viewAt } from '../journal.ts'
import type { Past } from './past.ts'
import { summarize } from './summarize.ts'

/** The events that count, oldest first: all but those that a sandbox revert undid. A stored value outlives a revert. */
async function* countedEvents({ store, journal, length }: Past): AsyncGenerator<LedgerEvent> {
  for await (const { event } of entriesAfter(store, EMPTY)) {
    if (event.seq > length) return
    if (event.type === 'Stored' || !rewoundRun(journal, event.seq)) yield event
  }
}

/** Every intent once, in the order in which they ended, and then those that have not. Only the latter stay in memory. */
export async function* intentsIn(past: Past, onEvent?: (event: LedgerEvent) => void): AsyncGenerator<IntentSummary> {
  const stories = new Map<string, Story>()
  const values = new Map<Hex | undefined, unknown>()
  const summaryOf = (story: Story): IntentSummary =>
    summarize(story, values.get(story.network) as NetworkFacts | undefined, past)

  for await (const event of countedEvents(past)) {
    onEvent?.(event)
    if (event.type === 'Stored' && event.kind === 'json') values.set(event.digest, event.value)
    const earlier = 'id' in event && event.type !== 'TurnedAway' ? stories.get(event.id) : undefined
    const story = earlier ? evolve(earlier, event) : isOpening(event) && begin(event)
    if (!story) continue
    if (story.ending?.isFinal || (isEnding(event) && !(await goesOn(story.id, event.seq, past)))) {
      if (earlier) stories.delete(story.id)
      yield summaryOf(story)
    } else {
      stories.set(story.id, story)
    }
  }
  for (const story of stories.values()) yield summaryOf(story)
}

async function goesOn(id: string, after: number, past: Past): Promise<boolean> {
  const { books, found } = await viewAt({ ...past, seq: past.length + 1 }, [Key.done(id), Key.tried(id)])
  return openIntent(books, id) !== undefined || found.some((event) => event && event.seq > after)
}
