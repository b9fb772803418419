import { type EventOf, Key, keyOf, type LedgerEvent, placeOf } from '../schemas/events.ts'
import type { IntentStatus } from '../schemas/history.ts'
import type { Receipt } from '../schemas/pay.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Fault, Sent } from '../schemas/plan.ts'
import type { Hex } from '../schemas/primitives.ts'
import { type Books, isAccomplished, isActive, openIntent } from './books.ts'
import { receiptOf } from './pay/evidence.ts'

export const LAB_ID_PREFIX = 'lab:'

/** What the starts and endings of its runs say of one intent. */
export type Story = {
  id: string
  action: string
  input: JsonObject
  /** The digest of its network. A lab run has none. */
  network?: Hex
  seq: number
  startedAt: number
  updatedAt: number
  runs: number
  /** Its latest run, and how that ended. Nothing follows an ending that is final. */
  run?: number
  ending?: { status: IntentStatus; fault?: Fault; isFinal: boolean }
  sent: Sent[]
  payment?: Receipt
}

export type Opening = EventOf<'Started' | 'TurnedAway' | 'Ran'>
export const isOpening = (event: LedgerEvent): event is Opening =>
  event.type === 'Started' || event.type === 'TurnedAway' || event.type === 'Ran'

export const idOf = (event: LedgerEvent): string | undefined =>
  event.type === 'Ran' ? `${LAB_ID_PREFIX}${placeOf(event)}` : 'id' in event ? event.id : undefined

/** A request that was turned away is a story of its own, since its id may belong to another. */
export function begin(event: Opening): Story {
  const { action, input, seq, at } = event
  const story = { id: idOf(event) as string, action, input, seq, startedAt: at, updatedAt: at, runs: 1, sent: [] }
  if (event.type === 'Ran') return { ...story, ending: { status: 'done', isFinal: true } }
  const { network } = event
  if (event.type === 'Started') return { ...story, network, run: placeOf(event) }
  return { ...story, network, runs: 0, ending: { status: 'refused', fault: event.fault, isFinal: true } }
}

/** Takes in a later event with the story's id. */
export function evolve(story: Story, event: LedgerEvent): Story {
  const change = story.ending?.isFinal ? undefined : changeBy(event, story)
  return change ? { ...story, ...change, updatedAt: event.at } : story
}

function changeBy(event: LedgerEvent, { runs, run, sent, payment }: Story): Partial<Story> | undefined {
  if (event.type === 'Started') return { runs: runs + 1, run: placeOf(event), ending: undefined }
  if (event.type !== 'Finished' && event.type !== 'Refused') return undefined
  const isFinal = keyOf(event) === Key.done(event.id)
  // A run that was taken over does not speak for the intent.
  if (!isFinal && (event.run ?? run) !== run) return undefined
  if (event.type === 'Refused') return { ending: { status: 'refused', fault: event.fault, isFinal } }
  const { status, fault, ...outcome } = event.outcome
  return { ending: { status, fault, isFinal }, sent: merged(sent, outcome.sent), payment: outcome.payment ?? payment }
}

const merged = (earlier: Sent[], later: Sent[] = []): Sent[] => [
  ...new Map([...earlier, ...later].map((sent) => [sent.hash, sent])).values(),
]

export type Standing = Pick<Story, 'sent' | 'payment'> & { status: IntentStatus; fault?: Fault }

/** Where a story stands at the end of the ledger. What was signed or learnt since its last ending is in the books. */
export function standingOf(story: Story, books: Books, now: number): Standing {
  const { id, ending } = story
  if (ending?.isFinal) return { ...ending, sent: story.sent, payment: story.payment }
  const open = openIntent(books, id)
  const sent = merged(story.sent, open?.sent)
  // A payment that was taken ends its intent, so one that has left the books without that was given back.
  const payment = open?.payment
    ? receiptOf(open.payment, { state: 'unknown' })
    : story.payment && { ...story.payment, state: 'released' as const }
  const moved = { sent, payment }

  if (!ending && open && isActive(open, now)) return { status: 'running', ...moved }
  if (open?.payment || sent.some(({ resolution }) => !resolution)) return { ...ending, status: 'pending', ...moved }
  // What was pending when its run ended has been resolved since.
  if (ending && ending.fault?.code !== 'TX_PENDING') return { ...ending, ...moved }
  return { status: isAccomplished(moved) ? 'done' : 'interrupted', ...moved }
}
