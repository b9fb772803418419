import { inspect } from 'node:util'
import { findOperation } from '../../engine/catalogue.ts'
import { replayStore } from '../../engine/replay.ts'
import { sum } from '../../planner/amount.ts'
import { evolve, flightsOn, initialBooks } from '../../planner/books.ts'
import { DAY } from '../../planner/time.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { type Answer, codeOf } from './agents.ts'
import type { Holdings, Movement, OnChain } from './readChain.ts'
import { isAbout, LIMITS, MAX_COST_BPS, type Order } from './requests.ts'
import type { Scene } from './scene.ts'
import { SECRETS } from './stage.ts'

export type Evidence = OnChain & {
  scene: Scene
  orders: Order[]
  answers: Answer[]
  events: LedgerEvent[]
  before: Holdings
}

/** A seller may answer first and settle as long after as its offer lives. */
const SETTLING_SECONDS = 360

const totalOf = (movements: Movement[], kind: string): bigint =>
  sum(movements.filter((movement) => movement.kind === kind).map(({ amount }) => amount))

function withinLimits({ scene, movements, loans }: Evidence): void {
  // The agents' own clocks say when a day is over.
  const window = DAY - SETTLING_SECONDS - (scene.clockError.most - scene.clockError.least)
  for (const [kind, limit] of Object.entries(LIMITS)) {
    for (const { at: from } of movements) {
      const total = totalOf(
        movements.filter(({ at }) => from <= at && at < from + window),
        kind,
      )
      scene.expect(total <= limit, 'P4', 'no day sees more than its limit', `${kind}: ${total} of ${limit}`)
    }
  }
  for (const { principal, cap } of loans) {
    const isAffordable = (cap - principal) * 10_000n <= principal * MAX_COST_BPS
    scene.expect(isAffordable, 'P4', 'no loan costs more than the policy allows', `${cap} for ${principal}`)
  }
}

function neverTwice({ scene, orders, answers, movements }: Evidence): void {
  for (const order of orders) {
    const { name, action, amount } = order
    const count = movements.filter(({ kind, mark }) => kind === action && mark === amount).length
    scene.expect(count <= 1, 'P5', 'a request moves its money once at most', `${name}: ${count} times`)

    const told = answers.filter((answer) => answer.order === order)
    const isDone = told.some(({ result }) => result?.status === 'done')
    // A seller that says it was paid may never settle.
    if (isDone && ['borrow', 'deposit', 'redeem', 'withdraw'].includes(action)) {
      scene.expect(count > 0, 'P6', 'a request that is reported done is on the chain', name)
    }
    if (told.every(({ thrown }) => thrown && thrown.code !== 'LEDGER_UNAVAILABLE')) {
      scene.expect(count === 0, 'P6', 'a request that was only ever refused has moved nothing', name)
    }
  }
}

function neverLost({ scene, answers, events, receipts, usedAuthorizations }: Evidence): void {
  const fateOf = (hash: Hex): string => {
    const status = receipts.get(hash)?.status
    return status === undefined ? 'replaced' : status === '0x1' ? 'succeeded' : 'reverted'
  }
  const reported = [
    ...answers.flatMap(({ result }) => result?.sent ?? []),
    ...events.flatMap((event) => (event.type === 'Resolved' ? [{ hash: event.txHash, ...event.resolution }] : [])),
  ]
  for (const { hash, outcome } of reported) {
    const isTrue = outcome === 'pending' || outcome === fateOf(hash)
    scene.expect(isTrue, 'P6', "an outcome that is reported is the chain's", `${hash}: ${outcome}, not ${fateOf(hash)}`)
  }
  for (const event of events) {
    if (event.type !== 'Released') continue
    scene.expect(!usedAuthorizations.has(event.nonce), 'P6', 'a payment that was given back is never settled', event.id)
  }

  const books = events.reduce(evolve, initialBooks)
  const unknown = [...flightsOn(books, scene.world.network.chainId), ...books.open.filter(({ payment }) => payment)]
  scene.expect(!unknown.length, 'P6', 'whatever was signed ends in a known outcome', `${unknown.map(({ id }) => id)}`)
}

/** The ledger explains every unit and every nonce that the wallet gained or lost, and each budget counts what moved. */
function booksBalance({ scene, events, movements, receipts, holdings, before }: Evidence): void {
  const { tokens } = scene.world
  const resolved = new Map(events.flatMap((event) => (event.type === 'Resolved' ? [[event.txHash, event]] : [])))
  for (const [token, balance] of holdings.balances) {
    const paid = token === tokens.USDG ? totalOf(movements, 'pay') : 0n
    const recorded = sum([...resolved.values()].map(({ resolution }) => resolution.changes?.[token] ?? 0n)) - paid
    const real = balance - (before.balances.get(token) ?? 0n)
    scene.expect(
      recorded === real,
      'P6',
      "the ledger explains the wallet's balances",
      `${token}: ${recorded}, not ${real}`,
    )
  }
  const unexplained = holdings.nonce - before.nonce - receipts.size
  scene.expect(unexplained <= scene.chain.foreign.size, 'P6', 'every nonce is accounted for', `${unexplained} are not`)

  const { spent } = events.reduce(evolve, initialBooks)
  for (const budget of ['borrow', 'deposit', 'pay'] as const) {
    const counted = BigInt(Object.entries(spent).find(([key]) => key.startsWith(budget))?.[1].total ?? 0)
    const moved = totalOf(movements, budget)
    const isRight = budget === 'pay' ? counted >= moved : counted === moved
    scene.expect(isRight, 'P4', 'a budget counts what moved', `${budget}: ${counted}, not ${moved}`)
  }
}

function noSecretLeaves({ scene, answers }: Evidence): void {
  const told = answers.map(({ result, thrown }) => (result ? JSON.stringify(result) : inspect(thrown, { depth: null })))
  const places = { 'a result or error': told.join(), 'the ledger': scene.rows.map(({ body }) => body).join() }
  for (const [place, text] of Object.entries(places)) {
    for (const [name, secret] of Object.entries(SECRETS)) {
      scene.expect(!text.includes(secret), 'P8', 'no secret leaves', `the ${name} is in ${place}`)
    }
  }
}

function failuresAreExplained({ scene, answers }: Evidence): void {
  for (const answer of answers) {
    const { order, thrown } = answer
    const isExplained = codeOf(answer) !== 'INTERNAL' && (!thrown || thrown instanceof TallystickError)
    scene.expect(
      isExplained,
      'liveness',
      'every failure has a code of its own',
      `${order.name}: ${thrown ?? 'INTERNAL'}`,
    )
  }
}

/** A run whose caller still waits loses its lease only to an exit operation, a wrong clock, a failed append or a slow person. */
function checkLeasesAreKept({ scene, answers, events }: Evidence): void {
  if (['clock-jump', 'disk-full', 'lose-commit'].some((kind) => scene.fired[kind])) return
  const starts = events.filter((event) => event.type === 'Started').filter(({ lease }) => lease)
  for (const { order } of answers.filter((answer) => codeOf(answer) === 'LEASE_LOST')) {
    if (order.person === 'slow yes' || answers.some((answer) => answer.order === order && !answer.isInTime)) continue
    for (const [index, { seq, input }] of starts.entries()) {
      const successor = starts[index + 1]
      if (!successor || !isAbout(order, input)) continue
      const isTakenOver = events.some((event) => event.run === seq && event.seq > successor.seq)
      const isExit = Object(findOperation(successor.action)).exit
      scene.expect(!isTakenOver || isExit, 'liveness', 'a live run keeps its lease', `${order.name} to ${successor.id}`)
    }
  }
}

async function replays({ scene }: Evidence): Promise<void> {
  const { error } = await replayStore(scene.ledger)
  scene.expect(!error, 'P2', 'the ledger replays', error?.message)
}

export const ORACLES = [
  neverTwice,
  withinLimits,
  neverLost,
  booksBalance,
  noSecretLeaves,
  failuresAreExplained,
  checkLeasesAreKept,
  replays,
]
