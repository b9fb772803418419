import { parseTransaction } from 'viem'
import { attempt, succeeded } from '../../planner/attempt.ts'
import { type Flight, flightsOn } from '../../planner/books.ts'
import { isUnderpriced, priceGas } from '../../planner/gas.ts'
import { atHead, type Context } from '../../planner/operation.ts'
import { refusal } from '../../planner/refusals.ts'
import { vet } from '../../planner/vet.ts'
import type { Bounds, Step, StepName } from '../../schemas/plan.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { Rejection } from '../../schemas/questions.ts'
import { fateOf, recordFate } from './confirm.ts'
import type { Conduct, Run } from './run.ts'
import { type End, signStep } from './signStep.ts'

/** Of one call under one nonce, unless fees rise. Each costs an eighth more than the last. */
const MOST_BIDS = 5

/** By hash, why the node refused each pending transaction when this run last sent it. */
export type Rejections = Map<Hex, Rejection | undefined>

const flightsOf = (run: Run): Flight[] => flightsOn(run.books, run.started.chainId)

/** Only a run's own transactions are worth a long wait, and a way out would sooner outbid even those. */
export function* resolveInFlight(run: Run, end: End, rejections: Rejections): Conduct {
  const own = (): Flight[] => flightsOf(run).filter(({ id }) => id === run.started.id)
  yield* confirmEach(run, flightsOf(run), true, rejections)
  const newest = own().at(-1)
  if (run.exit || !newest) return
  const obstacle = yield* reprice(run, newest, end)
  yield* confirmEach(run, own(), false, rejections)
  checkOwnResolved(run, rejections, obstacle)
}

/** For each nonce, the newest bid first. While that one waits so do the older, and a wait for each would use up the call. */
function* confirmEach(run: Run, flights: Flight[], brief: boolean, rejections: Rejections): Conduct {
  const { wallet } = run.setting
  let unusedNonce: number | undefined
  for (const flight of flights.toReversed().sort((a, b) => a.nonce - b.nonce)) {
    if (flight.nonce === unusedNonce || !flightsOf(run).some(({ txHash }) => txHash === flight.txHash)) continue
    const fate = yield* fateOf(flight, { wallet, brief })
    if (brief && fate.outcome === 'pending' && !fate.isNonceUsed) unusedNonce = flight.nonce
    if (fate.outcome === 'pending') rejections.set(flight.txHash, fate.rejection)
    const landed = yield* recordFate(flight, fate, run.books, wallet)
    if (landed) run.see(landed.books)
  }
}

/**
 * Signs the same call under the same nonce again, if fees have risen past what it offers. Only one of the two can be
 * mined, so they share one hold. It gives the code of whatever stood in the way.
 */
function* reprice(run: Run, flight: Flight, end: End): Conduct<string | undefined> {
  const context = yield* attempt(atHead(run.setting, run.books))
  if (!succeeded(context)) return undefined
  const name = run.intent.sent.find(({ hash }) => hash === flight.txHash)?.step as StepName
  const step = { ...name, data: parseTransaction(flight.raw).data ?? '0x' }
  const isNeeded = yield* attempt(isUnderpriced(flight, step, context))
  if (isNeeded !== true) return undefined

  const vetted = yield* attempt(
    vet({ steps: [step], bounds: run.intent.bounds as Bounds, mined: [], exit: false }, context),
  )
  if (!succeeded(vetted)) return vetted.code
  const [cleared] = vetted.cleared
  const gas = cleared && (run.barred(run) ?? (yield* attempt(priceGas([cleared], context, 'perAction'))))
  if (!succeeded(gas)) return gas.code
  // Under the next nonce, the same call would do the action twice.
  if (cleared && gas?.nonce === flight.nonce) yield* signStep(run, { cleared, by: vetted.by, gas, context }, end)
  return undefined
}

export function checkOwnResolved({ started: { id }, intent }: Run, rejections: Rejections, notRepriced?: string): void {
  const pending = intent.sent.findLast(({ resolution }) => !resolution)
  if (pending)
    throw refusal('TX_PENDING', { id, hash: pending.hash, notRepriced, rejection: rejections.get(pending.hash) })
}

/**
 * Of two transactions with one nonce only one can be mined, so a way out may take the place of one that is stuck.
 * Another intent's transaction whose nonce is spent is in nobody's way, even while its outcome is unknown.
 */
export function checkNonceFree(run: Run, nonce: number, rejections: Rejections): void {
  const { id } = run.started
  for (const flight of flightsOf(run).toReversed()) {
    if (run.exit && flight.nonce === nonce) continue
    const rejection = rejections.get(flight.txHash)
    if (flight.id === id) throw refusal('TX_PENDING', { id, hash: flight.txHash, rejection })
    if (!run.exit && flight.nonce >= nonce) throw refusal('WALLET_BUSY', { id: flight.id, rejection })
  }
}

/** Each bid raises the tip, so a caller that retries through an outage must not bid up to the fee ceiling. */
export function* checkWorthBidding(
  run: Run,
  step: Step,
  nonce: number,
  context: Context,
  rejections: Rejections,
): Conduct {
  const isSameCall = ({ raw }: Flight): boolean => {
    const { to, data = '0x' } = parseTransaction(raw)
    return to?.toLowerCase() === step.to.toLowerCase() && data === step.data
  }
  const bids = flightsOf(run)
    .filter((flight) => flight.nonce === nonce)
    .slice(-MOST_BIDS)
  const newest = bids[MOST_BIDS - 1]
  if (!newest || !bids.every(isSameCall) || (yield* isUnderpriced(newest, step, context))) return
  const { id, txHash: hash } = newest
  const rejection = rejections.get(hash)
  throw id === run.started.id
    ? refusal('TX_PENDING', { id, hash, rejection })
    : refusal('WALLET_BUSY', { id, rejection })
}
