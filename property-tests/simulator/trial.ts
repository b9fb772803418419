import * as fc from 'fast-check'
import { sha256 } from '../../ledger/chain.ts'
import { DAY, HOUR } from '../../planner/time.ts'
import type { Fault } from '../../schemas/faults.ts'
import type { BatchLimit } from '../mockProvider.ts'
import { weighted } from '../seeded.ts'

/** In the order of `AwkwardToken.Quirk`, and then the one that every stand-in token has. */
export const QUIRKS = [
  'no-return-value',
  'returns-false',
  'fee-on-transfer',
  'approve-through-zero',
  'no-zero-amount',
  'small-amounts',
  'blocklist',
  'paused',
] as const
export type Quirk = (typeof QUIRKS)[number]

export type WayOut = 'redeem' | 'reclaim' | 'cancel' | 'collect' | 'withdraw' | 'cancel_transaction'
export type Action = 'borrow' | 'deposit' | 'pay' | 'roll' | WayOut

/** One thing that an agent wants done once, however often it asks. */
export type Request = {
  action: Action
  /** Its share of the day's limit, in percent. */
  size: number
  /** Each call goes to this agent's process, after this many milliseconds. */
  calls: { agent: number; afterMs: number; timeoutMs: number; abortMs?: number; byResume?: true }[]
  /** Whether it has a `requestId`. If so its calls may overlap; if not, it is repeated only until it is done. */
  named: boolean
  /** What the person who is asked about it says. Left out, the caller can reach nobody. */
  person?: 'yes' | 'slow yes' | 'no'
}

/** What goes wrong in the world itself, for every process at once. */
export type Mishap =
  /** After `skip` others, a transaction waits in the pool, behind a higher base fee or for no reason. */
  | { kind: 'fee-spike'; skip: number; gwei: number; seconds: number }
  | { kind: 'slow-inclusion'; skip: number; seconds: number }
  /** This long after the wallet's money next moves, every block that is not final is replaced. */
  | { kind: 'reorg'; skip: number; afterMs: number; nonceTaken: boolean }
  /** Whoever saw a signed transaction or payment submits it, this much later. */
  | { kind: 'resurface'; seconds: number }
  | { kind: 'price-rise'; times: number }
  | { kind: 'quirk'; quirk: Quirk; token: 'USDG' | 'NVDA'; seconds: number }

export type Switch = 'freeze' | 'unfreeze' | 'bind' | 'approve' | 'decline'

export type Step =
  | { owner: Switch; afterMs: number }
  | { request: Request }
  | { fault: Fault }
  | { mishap: Mishap }
  | { waitMs: number }
  | { turn: 'keeper' | 'heal' }

/** All that a seed decides, as plain data. */
export type Trial = {
  /** Fixes every latency, and so the order in which the agents' calls interleave. */
  schedule: number
  confirmations: number
  /** Set, the processes reach the node by JSON-RPC over HTTP, and it refuses larger batches. */
  batchLimit?: BatchLimit
  /** What the policy sets beside its daily limits. */
  control?: 'totalDebt' | 'atRisk' | 'approvalAbove'
  steps: Step[]
  /** What is still broken when a loan has to be repaid after the last step. Left out, none is repaid. */
  wayOut?: 'services' | 'services and rehearsal'
}

const oneOf = fc.constantFrom
const rarely = <Value>(arbitrary: fc.Arbitrary<Value>) =>
  weighted<Value | undefined>([6, oneOf(undefined)], [1, arbitrary])
const record = <Shape>(shape: { [Key in keyof Shape]: fc.Arbitrary<Shape[Key]> }): fc.Arbitrary<Shape> =>
  fc.record(shape, { noNullPrototype: true }) as fc.Arbitrary<Shape>

/** Each trial draws from a few of the choices only, so that rare ones also meet, and meet again. */
const someOf = <Value>(choices: [number, fc.Arbitrary<Value>][], most: number): fc.Arbitrary<fc.Arbitrary<Value>> =>
  fc
    .array(
      weighted(...choices.map(([weight, choice]): [number, fc.Arbitrary<typeof choice>] => [weight, oneOf(choice)])),
      {
        minLength: 1,
        maxLength: most,
        size: 'max',
      },
    )
    .map((chosen) => fc.oneof(...chosen))

const ACTIONS: [number, fc.Arbitrary<Action>][] = [
  [5, oneOf('pay')],
  [4, oneOf('deposit')],
  [4, oneOf('borrow')],
  [2, oneOf('redeem', 'withdraw')],
  [2, oneOf('cancel_transaction')],
  [3, oneOf('redeem', 'reclaim', 'cancel', 'roll', 'collect')],
]

const request = (action: fc.Arbitrary<Action>) =>
  record<Request>({
    action,
    size: oneOf(15, 30, 45, 60),
    named: oneOf(true, true, false),
    person: oneOf(undefined, 'yes', 'yes', 'slow yes', 'no'),
    calls: fc.array(
      record({
        agent: fc.nat(2),
        afterMs: oneOf(0, 0, 300, 3000, 35_000, 100_000, 400_000),
        timeoutMs: oneOf(60_000, 60_000, 60_000, 20_000, 3000, 300),
        abortMs: rarely(fc.nat(3000)),
        byResume: rarely(oneOf(true as const)),
      }),
      { minLength: 1, maxLength: 3 },
    ),
  })

const times = oneOf<Fault['times']>(1, 1, 2, 5, 25, 'always')
const seconds = oneOf(2, 12, 40, 100, 400)
const SEND = 'eth_sendRawTransaction'

/** Chance alone would spend most faults on the reads of a rehearsal, so most are aimed where money is at stake. */
const onNode = weighted<object>(
  [3, record({ method: oneOf(SEND, 'eth_getTransactionReceipt'), skip: fc.nat(3) })],
  [
    3,
    record({
      method: oneOf('eth_estimateGas', 'eth_call', 'eth_getBlockByNumber', 'eth_blockNumber', 'eth_getLogs'),
      skip: fc.nat(6),
    }),
  ],
  [1, record({ skip: fc.nat(150) })],
)
const onSeller = record({ paid: oneOf(true), skip: fc.nat(1) })
const onService = weighted<object>(
  [3, onSeller],
  [1, record({ url: oneOf('rates', 'indexer', 'shop'), skip: fc.nat(2) })],
)
const onWire = weighted([3, onNode], [2, onService])
const onLedger = record({
  event: oneOf(undefined, 'Started', 'Held', 'Signed', 'Resolved', 'Authorized', 'Settled', 'Finished'),
  skip: fc.nat(2),
})
const anywhere = weighted<object>([1, onLedger], [1, onWire])
const onBroadcast = record({ skip: fc.nat(3) })

/** For each kind of fault: its weight, where it strikes, and its own fields. */
const FAULTS: Record<Fault['kind'], [number, fc.Arbitrary<object>, Record<string, fc.Arbitrary<unknown>>]> = {
  crash: [6, anywhere, { when: oneOf('after', 'before') }],
  'lose-request': [2, onWire, { times }],
  'lose-reply': [2, onWire, { times }],
  'late-request': [2, onWire, { times, seconds }],
  'late-reply': [4, onWire, { seconds }],
  duplicate: [1, onWire, { times }],
  'http-error': [2, onWire, { times, status: oneOf(429, 500) }],
  lag: [3, weighted<object>([1, oneOf({})], [1, onNode]), { times, blocks: oneOf(1, 2, 6) }],
  'cap-logs': [2, oneOf({}), { times: oneOf('always'), blocks: oneOf(1, 3) }],
  'rate-limit': [3, onNode, { seconds: oneOf(1, 1, 12, 40), retryAfter: oneOf(undefined, undefined, 1, 12) }],
  'prune-state': [1, oneOf({}), { times: oneOf('always'), blocks: oneOf(2, 30) }],
  'reject-transaction': [
    2,
    onBroadcast,
    { times, message: oneOf('internal error', 'nonce too high', 'insufficient funds') },
  ],
  'absurd-fee': [1, record({ skip: fc.nat(2) }), { times, gwei: oneOf(5000) }],
  'drop-transaction': [2, onBroadcast, { times }],
  underpriced: [1, onBroadcast, { times }],
  'false-error': [1, onBroadcast, { times }],
  'take-nonce': [2, onBroadcast, {}],
  'false-status': [2, onService, { times, status: oneOf(402, 500, 200) }],
  'false-success': [1, onService, { times }],
  'wrong-numbers': [1, record({ url: oneOf('rates', 'indexer') }), { times, percent: oneOf(101, 50, 150, 0) }],
  'disk-full': [2, onLedger, { times }],
  'lose-commit': [2, onLedger, {}],
  'clock-jump': [3, anywhere, { seconds: oneOf(45, -45, 600, -600, HOUR, -HOUR, 2 * DAY, -2 * DAY) }],
}

const MISHAPS: Record<Mishap['kind'], [number, Record<string, fc.Arbitrary<unknown>>]> = {
  resurface: [3, { seconds }],
  'slow-inclusion': [3, { skip: fc.nat(2), seconds }],
  'fee-spike': [6, { skip: fc.nat(2), gwei: oneOf(5, 5, 200), seconds: oneOf(40, HOUR, HOUR) }],
  reorg: [6, { skip: fc.nat(2), afterMs: oneOf(0, 100, 500, 1500, 11_500), nonceTaken: fc.boolean() }],
  'price-rise': [1, { times: oneOf(2, 1000) }],
  quirk: [6, { quirk: oneOf(...QUIRKS), token: oneOf('USDG', 'NVDA'), seconds: oneOf(HOUR, HOUR, 40, 3) }],
}

/** Every fault, mishap and quirk, and each way past a stuck transaction. One that never fires is a hole in the simulator. */
export const HAZARDS = [
  ...Object.keys({ ...FAULTS, ...MISHAPS }).filter((kind) => kind !== 'quirk'),
  ...QUIRKS,
  'batchLimit',
  'repriced',
  'outbid',
  'cancelled',
]

type Choice = [weight: number, step: fc.Arbitrary<Step>]

/** Mostly in the seconds that a plan takes, to come between its steps. */
const owner = (...switches: Switch[]) =>
  record({ owner: oneOf(...switches), afterMs: weighted([3, fc.nat(5000)], [1, oneOf(30_000, 90_000)]) })

const TROUBLES: Choice[] = [
  [3, owner('freeze', 'freeze', 'unfreeze')],
  [2, owner('bind')],
  ...Object.entries(FAULTS).map(
    ([kind, [weight, aim, fields]]): Choice => [
      weight,
      fc.tuple(aim, record(fields)).map(([aim, fields]) => ({ fault: { kind, ...aim, ...fields } as Fault })),
    ],
  ),
  ...Object.entries(MISHAPS).map(
    ([kind, [weight, fields]]): Choice => [
      weight,
      record(fields).map((fields) => ({ mishap: { kind, ...fields } as Mishap })),
    ],
  ),
]

const wait = weighted([4, fc.nat(1500)], [4, oneOf(5000, 40_000, 400_000)], [1, oneOf(DAY * 1000)])

const control = oneOf<Trial['control']>(undefined, undefined, 'totalDebt', 'atRisk', 'approvalAbove')

const trial = fc.tuple(someOf(ACTIONS, 4), someOf(TROUBLES, 8), control).chain(([action, trouble, control]) => {
  const step = weighted<Step>(
    [7, record({ request: request(action) })],
    [12, trouble],
    [3, record({ waitMs: wait })],
    [1, record({ turn: oneOf('keeper', 'heal') })],
    [control === 'approvalAbove' ? 2 : 0, owner('approve', 'approve', 'decline')],
  )
  return record<Trial>({
    steps: fc.array(step, { minLength: 5, maxLength: 18, size: 'max' }),
    // With 14, a block takes longer to become final than the engine waits for another request's transaction.
    confirmations: oneOf(1, 1, 1, 3, 3, 3, 14),
    batchLimit: rarely(record<BatchLimit>({ size: oneOf(1, 3, 10), provider: oneOf('drpc', 'base', 'geth') })),
    control: oneOf(control),
    wayOut: oneOf(undefined, undefined, undefined, undefined, 'services', 'services and rehearsal'),
    schedule: fc.nat(),
  })
})

export async function trialOf(seed: number): Promise<Trial> {
  // Neighbouring seeds would begin with nearly the same draws.
  const scrambled = Number(sha256(`${seed}`).slice(0, 10)) | 0
  return (await fc.sample(trial, { seed: scrambled, numRuns: 1, plugins: [fc.unbiased()] }))[0] as Trial
}
