import { z } from 'zod'
import { Payment, Receipt } from './pay.ts'
import { Agreed, Charge, Dropped, Facts, Fault, Plan, Rehearsed, Resolution, Sent, StepName } from './plan.ts'
import { Address, Bytes32, Hex, Seconds, Uint } from './primitives.ts'
import { Status } from './results.ts'

/** The newest format that this version reads. */
export const FORMAT = 2

/** A port's reply to one question. `asked` is the start of the question's hash, so replay can tell it asks the same. */
export const RecordedAnswer = z.strictObject({
  kind: z.string(),
  asked: z.string(),
  answer: z.unknown().optional(),
  fault: Fault.optional(),
})
export type RecordedAnswer = z.output<typeof RecordedAnswer>

/** How an intent ended: all that is needed to give its result again. */
export const Outcome = z.strictObject({
  status: Status,
  fault: Fault.optional(),
  view: Facts.optional(),
  sent: z.array(Sent).optional(),
  unsent: z.array(StepName).optional(),
  dropped: z.array(Dropped).optional(),
  payment: Receipt.optional(),
})
export type Outcome = z.output<typeof Outcome>

/** A request to the sandbox's chain that changed it. */
export const Write = z.strictObject({ method: z.string(), params: z.json().optional() })
export type Write = z.output<typeof Write>

const Envelope = z.strictObject({
  format: z.literal([1, FORMAT]),
  seq: z.int().positive(),
  /** The hash of the event before, or zeros. */
  prev: Bytes32,
  at: Seconds,
  /** The `seq` of the `Started` event of the run that wrote this. One intent can take several runs. */
  run: z.int().optional(),
  /** In an incident, its `seq` in the ledger that it came from, by which other events name it. */
  sourceSeq: z.int().positive().optional(),
  /** The version of the planners, on each event that replay derives and that has no `run`. */
  planner: z.int().optional(),
  /** What the ports said since this run's last event. */
  answers: z.array(RecordedAnswer).optional(),
})
export type Envelope = z.output<typeof Envelope>

const event = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  Envelope.extend({ type: z.literal(type), ...shape })

const id = z.string()
const chainId = z.int()
/** The hash of an intent's chain, action and input. */
const fingerprint = Bytes32

const Application = z.strictObject({
  id,
  /** Whether the caller chose the id. */
  named: z.boolean(),
  action: z.string(),
  input: Facts,
  fingerprint,
  chainId,
  /** The digests of `Stored` values. */
  network: Bytes32,
  policy: Bytes32,
  /** The `seq` of the `PolicyBound` event that this policy was made from. */
  bound: z.int().optional(),
  /** Transaction plans run one at a time; payments do not. */
  lease: z.boolean(),
  session: z.int().optional(),
  /** For a payment, the hash of its URL and body, by which its duplicates are found. */
  purchase: Bytes32.optional(),
  agreed: Agreed.optional(),
})
export type Application = z.output<typeof Application>

/** All that a session has spent, this payment included. */
const SessionTotal = z.strictObject({ id: z.int(), spent: Uint })

/** Marks an incident: one intent, cut from a ledger that had so many events and this head. */
const Excerpt = z.strictObject({ id, events: z.int(), head: Bytes32 })
export type Excerpt = z.output<typeof Excerpt>

/** The archived results of one fingerprint. `keptUntil` is set once a result without a seller's reply is delivered. */
const Archive = z.strictObject({ fingerprint, results: z.array(z.strictObject({ id, keptUntil: Seconds.optional() })) })
export type Archive = z.output<typeof Archive>

export const LedgerEvent = z.discriminatedUnion('type', [
  /** `seed` marks a sandbox. A ledger that was opened with no wallet is opened again by the first to use it. */
  event('Opened', { wallet: Address.nullable(), seed: z.string().optional(), excerpt: Excerpt.optional() }),
  /** In an incident, what the events that were left out led to: the books, and the last event under some keys. */
  event('Assumed', { books: Facts, found: Facts }),
  /** A large value that later events name by hash: keccak-256 for code, else SHA-256 of its canonical JSON. */
  event('Stored', { kind: z.enum(['code', 'json']), digest: Bytes32, value: z.json() }),
  /** A way out is waiting for the lease, and goes first. */
  event('Queued', { chainId }),
  /** An engine with a session cap has opened. This event's `seq` names its session. */
  event('SessionOpened', {}),
  event('Started', Application.shape),
  /** Refused before it could start, so whatever else has its id is untouched. */
  event('TurnedAway', { ...Application.shape, fault: Fault }),
  /** A slow run is still alive. With `isWaiting`, the question that it asked last has no answer yet. */
  event('LeaseRenewed', { id, isWaiting: z.boolean() }),
  event('Planned', { id, plan: Plan, dropped: z.array(Dropped) }),
  /** `approval` is the `seq` of the `ApprovalAsked` event whose yes it uses. */
  event('Held', { id, charges: z.array(Charge), approval: z.int().optional() }),
  event('Signed', { id, step: StepName, chainId, nonce: z.int(), txHash: Bytes32, raw: Hex, rehearsed: Rehearsed }),
  event('Resolved', { id, chainId, txHash: Bytes32, resolution: Resolution }),
  event('Authorized', { id, payment: Payment, purchase: Bytes32 }),
  event('Settled', { id, nonce: Bytes32, session: SessionTotal.optional() }),
  /** A payment with no evidence either way has outlasted every window, and stays counted as spent. */
  event('Lapsed', { id, nonce: Bytes32, session: SessionTotal.optional() }),
  event('Released', { id, nonce: Bytes32 }),
  /** `open` says that the caller was not given a final result. */
  event('Finished', { id, action: z.string(), fingerprint, outcome: Outcome, open: z.boolean() }),
  /** A result that was `open` has now reached a caller. If it was archived, `archive` is what remains. */
  event('Delivered', { id, archive: Archive.optional() }),
  /** An undelivered result has left the wallet state for `archive`. */
  event('Archived', { id, archive: Archive }),
  event('Refused', { id, action: z.string(), fingerprint, fault: Fault }),
  /** A lab run. `record` is the real state that it read, if any. */
  event('Ran', { action: z.string(), input: Facts, record: Facts.optional(), result: Facts }),

  /** The owner's policy, for every process that shares this ledger. Null binds none. */
  event('PolicyBound', { rules: Facts.nullable() }),
  event('Frozen', {}),
  event('Unfrozen', {}),
  event('ApprovalAsked', { id, action: z.string(), fingerprint, terms: Agreed }),
  /** `asked` is the `seq` of an `ApprovalAsked` event. */
  event('ApprovalAnswered', { id, asked: z.int(), isApproved: z.boolean() }),

  event('WorldBuilt', { world: Facts, writes: z.array(Write) }),
  event('WorldChanged', { cause: z.string(), writes: z.array(Write), keeperHeld: z.boolean().optional() }),
  event('Snapshotted', {}),
  /** `snapshot` is the `seq` of a `Snapshotted` event. */
  event('Reverted', { snapshot: z.int() }),
])
export type LedgerEvent = z.output<typeof LedgerEvent>
export type EventOf<Type extends LedgerEvent['type']> = Extract<LedgerEvent, { type: Type }>

type WithoutPlace<Event> = Event extends unknown ? Omit<Event, 'format' | 'seq' | 'prev' | 'at'> : never
/** An event before the ledger gives it a place. */
export type Draft = WithoutPlace<LedgerEvent>

export const getArchive = (event: Draft): Archive | undefined =>
  event.type === 'Archived' || event.type === 'Delivered' ? event.archive : undefined

/** The oldest format that can hold `event`. A version that lacks it reports `LEDGER_TOO_NEW`, not a damaged ledger. */
export const getFormat = (event: Draft): Envelope['format'] =>
  event.type === 'LeaseRenewed' || getArchive(event) ? 2 : 1

export const isOfIncident = (event: LedgerEvent): boolean =>
  event.sourceSeq !== undefined || event.type === 'Assumed' || (event.type === 'Opened' && event.excerpt !== undefined)

export const isSpending = (event?: LedgerEvent): event is EventOf<'Settled' | 'Lapsed'> =>
  event?.type === 'Settled' || event?.type === 'Lapsed'

/** The `seq` that an event had when it was decided. */
export const placeOf = ({ seq, sourceSeq }: LedgerEvent): number => sourceSeq ?? seq

/** Stores index events by these, so that no fold has to remember every request there has ever been. */
export const Key = {
  started: (id: string): string => `started:${id}`,
  turnedAway: (id: string): string => `away:${id}`,
  value: (digest: Hex): string => `value:${digest}`,
  done: (id: string): string => `done:${id}`,
  tried: (id: string): string => `tried:${id}`,
  purchase: (hash: Hex): string => `purchase:${hash}`,
  archive: (fingerprint: string): string => `archive:${fingerprint}`,
  session: (id: number): string => `session:${id}`,
}

export function keyOf(event: LedgerEvent): string | null {
  switch (event.type) {
    case 'Stored':
      return event.kind === 'json' ? Key.value(event.digest) : null
    case 'Started':
      return Key.started(event.id)
    case 'TurnedAway':
      return Key.turnedAway(event.id)
    case 'Finished': {
      const { status, payment } = event.outcome
      // A payment that was closed unknown may have moved money, so its id must never pay again.
      const isLapsed = payment?.state === 'unknown' && !event.open
      return status === 'stopped' && !isLapsed ? Key.tried(event.id) : Key.done(event.id)
    }
    case 'Refused':
      return Key.tried(event.id)
    case 'Archived':
    case 'Delivered':
      return event.archive ? Key.archive(event.archive.fingerprint) : null
    case 'Authorized':
      return Key.purchase(event.purchase)
    case 'Settled':
    case 'Lapsed':
      return event.session ? Key.session(event.session.id) : null
    default:
      return null
  }
}
