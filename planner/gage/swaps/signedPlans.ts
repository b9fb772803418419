import { encodeAbiParameters, keccak256 } from 'viem'
import type { z } from 'zod'
import type { Step } from '../../../schemas/plan.ts'
import type { Address } from '../../../schemas/primitives.ts'
import type { LoopQuote, RollQuote } from '../../../schemas/rates.ts'
import { type Asking, ask } from '../../ask.ts'
import type { Context } from '../../operation.ts'
import { refusal } from '../../refusals.ts'
import { askRates, type Query, refusedFor } from '../rates.ts'
import { firstWrong } from './attempts.ts'

const QUOTE_TRIES = 4
const QUOTE_PAUSE_MS = 5000
/** A quote from further ahead of the chain than this is not explained by a lagging node. */
const LONGEST_LAG_SECONDS = 300
/** Half of a plan's life. */
const LONGEST_WAIT_SECONDS = 15

type Schema = typeof RollQuote | typeof LoopQuote
type Request = { route: string; query: Query; schema: Schema }

type Expected = {
  engine: Address
  router: Address
  token: Address
  collateral: string
  principal: string
  term: number
  /** A loop names these two. A roll leaves them to the service. */
  cap?: string
  allocations?: string
}

export type SignedPlans = Pick<NonNullable<z.output<Schema>['authorization']>, 'plans' | 'pricing'> & {
  /** The router's `maxReserveShares`. */
  reserves: bigint[]
  quote: NonNullable<Step['quote']>
}

/** As the rates service takes them: `<vault>:<units>,...` */
export const formatAllocations = (allocations: readonly { vault: Address; units: number }[]): string =>
  allocations.map(({ vault, units }) => `${vault}:${units}`).join()

/**
 * Fetches the plans that fund a loop or a roll, and believes only what it can check. Their signatures and the
 * lenders' shares are left to the contracts, which judge them in the rehearsal.
 */
export function* askSignedPlans(request: Request, expected: Expected, context: Context): Asking<SignedPlans> {
  const { wallet, head } = context
  const reply = yield* askUntilPriced(request)
  if (reply.status !== 'authorized' || !reply.authorization) {
    throw refusedFor(reply.refusal ?? reply.unsigned, 'UNSIGNED')
  }

  const { plans, pricing, expiresAt } = reply.authorization
  const first = plans[0].plan
  const evidence = keccak256(encodeAbiParameters([{ type: 'address' }, { type: 'bytes32' }], [wallet, pricing]))
  for (const [index, { plan }] of plans.entries()) {
    const field = firstWrong({
      router: plan.filler === expected.router && (reply.router ?? plan.filler) === expected.router,
      engine: plan.engine === expected.engine,
      token: plan.token === expected.token && plan.kind === 0,
      collateral: plan.collateral === BigInt(expected.collateral),
      principal: plan.principal === BigInt(expected.principal),
      cap: plan.cap === BigInt(expected.cap ?? first.cap) && plan.cap >= plan.principal,
      term: plan.term === expected.term,
      allocations: !expected.allocations || formatAllocations(plan.allocations) === expected.allocations,
      listingId: plan.listingId === first.listingId + BigInt(index),
      evidence: plan.evidence.toLowerCase() === evidence,
      issuedAt: plan.issuedAt <= head.timestamp + LONGEST_LAG_SECONDS,
      expiry: plan.expiry === expiresAt && expiresAt > head.timestamp,
    })
    if (field) throw refusal('PLAN_MISMATCH', { field })
  }

  const issuedAt = Math.max(...plans.map(({ plan }) => plan.issuedAt))
  if (issuedAt > head.timestamp) yield* waitForNode(issuedAt)
  const reserves = first.allocations.map(({ maxReserveShares }) => maxReserveShares)
  return { plans, pricing, reserves, quote: { issuedAt, expiresAt } }
}

function* askUntilPriced({ route, query, schema }: Request): Asking<z.output<Schema>> {
  for (let tries = 1; ; tries++) {
    const reply = yield* askRates(route, query, schema)
    if (tries === QUOTE_TRIES || (reply.refusal ?? reply.unsigned)?.code !== 'PRICING_EXPIRED') return reply
    yield* ask('sleep', { ms: QUOTE_PAUSE_MS })
  }
}

/** A node that is behind the signer's clock takes a good plan for one that is not valid yet. */
function* waitForNode(issuedAt: number): Asking<void> {
  for (let waited = 0; waited < LONGEST_WAIT_SECONDS; waited++) {
    if ((yield* ask('head', {})).timestamp >= issuedAt) return
    yield* ask('sleep', { ms: 1000 })
  }
}
