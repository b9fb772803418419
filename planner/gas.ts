import { parseTransaction } from 'viem'
import { getMaxTransactionGas } from '../schemas/network.ts'
import type { Policy } from '../schemas/policy.ts'
import type { Call, GasQuote } from '../schemas/questions.ts'
import { larger, money, smaller, sum } from './amount.ts'
import { type Asking, ask } from './ask.ts'
import type { Flight } from './books.ts'
import { untyped } from './contract.ts'
import type { Context, TransactionOperation } from './operation.ts'
import { refusal } from './refusals.ts'
import { ETH } from './tokens.ts'
import type { Cleared } from './vet.ts'

/** A node that is a block behind rejects the step that follows an approval. */
const ESTIMATE_TRIES = 3
const ESTIMATE_PAUSE_MS = 2000

export type GasPlan = {
  /** The node's estimate for the first step, and the limit to sign it with. */
  estimate: bigint
  limit: bigint
  nonce: number
  maxFeePerGas: bigint
  tip: bigint
  /** For each step, its rehearsed gas plus the L1 part. */
  expected: bigint[]
  /** The most that all the steps could cost. */
  maxFeeWei: bigint
}

/** Nodes take a second transaction for a nonce only if both of its fees are a tenth higher, or an eighth. */
const outbid = (fee = 0n): bigint => fee + fee / 8n + 1n

const marketTip = (quote: GasQuote, { policy }: Context): bigint =>
  smaller(BigInt(quote.tip), BigInt(policy.gas.maxTip))

/** Today's fees, or what it takes to outbid our own transactions that wait for the same nonce. */
export function feesFor(quote: GasQuote, context: Context): Pick<GasPlan, 'tip' | 'maxFeePerGas'> {
  const rivals = context.flights.filter(({ nonce }) => nonce === quote.nonce).map(({ raw }) => parseTransaction(raw))
  const tip = rivals.map((rival) => outbid(rival.maxPriorityFeePerGas)).reduce(larger, marketTip(quote, context))
  const usual = 2n * BigInt(context.head.baseFee) + tip
  return { tip, maxFeePerGas: rivals.map((rival) => outbid(rival.maxFeePerGas)).reduce(larger, usual) }
}

/** Whether it still waits for its nonce, and offers less than the chain now asks. */
export function* isUnderpriced({ raw, nonce }: Flight, call: Call, context: Context): Asking<boolean> {
  const { wallet, head } = context
  const quote = yield* ask('gas', { wallet, block: head.number, calls: [untyped(call)] })
  const { maxFeePerGas = 0n, maxPriorityFeePerGas = 0n } = parseTransaction(raw)
  const tip = marketTip(quote, context)
  return quote.nonce === nonce && (maxPriorityFeePerGas < tip || maxFeePerGas < BigInt(head.baseFee) + tip)
}

/** The field of `policy.gas` that bounds the fees of an action. */
export type FeeCeiling = 'perAction' | 'perExit'

export const getFeeCeiling = ({ exit, isGasCapped }: TransactionOperation, { gas }: Policy): FeeCeiling =>
  exit && !isGasCapped && BigInt(gas.perExit) > BigInt(gas.perAction) ? 'perExit' : 'perAction'

/**
 * Prices the steps, and refuses if the wallet could run out of ETH before the last one that it needs, or if the
 * fees could pass `ceiling` together with `paidWei`, the fees of the run's earlier steps.
 */
export function* priceGas(
  cleared: [Cleared, ...Cleared[]],
  context: Context,
  ceiling: FeeCeiling,
  paidWei = 0n,
): Asking<GasPlan> {
  const { wallet, head, network, policy } = context
  const about = { wallet, block: head.number, calls: cleared.map(({ step }) => untyped(step)) }
  let quote = yield* ask('gas', about)
  for (let tries = 1; quote.estimate === null && tries < ESTIMATE_TRIES; tries++) {
    yield* ask('sleep', { ms: ESTIMATE_PAUSE_MS })
    quote = yield* ask('gas', about)
  }
  if (quote.estimate === null) throw refusal('ESTIMATE_FAILED', { step: cleared[0].step.name })

  const [estimate, balance] = [BigInt(quote.estimate), BigInt(quote.balance)]
  const maxGas = getMaxTransactionGas(network)
  const expected = cleared.map(({ run }, index) => BigInt(run?.gasUsed ?? 0) + BigInt(quote.l1Gas[index] ?? 0))
  const limits = cleared.map(({ step, run }, index) => {
    // A limit has to cover the gas that is refunded afterwards too.
    const bare = index === 0 ? estimate : (expected[index] ?? 0n) + BigInt(run?.gasRefunded ?? 0)
    const padded = (bare * 6n) / 5n + BigInt(step.extraGas ?? 0)
    return smaller(padded, larger(maxGas, bare))
  })
  const { tip, maxFeePerGas } = feesFor(quote, context)

  const maxFeeWei = sum(limits) * maxFeePerGas
  // Checked first: the advice for a low balance is to send more ETH, which is wrong if the fee is absurd.
  if (paidWei + maxFeeWei > BigInt(policy.gas[ceiling])) {
    const amounts = { needed: money(paidWei + maxFeeWei, ETH), limit: money(policy.gas[ceiling], ETH) }
    throw refusal('GAS_TOO_HIGH', { ...amounts, setting: `gas.${ceiling}` })
  }
  const required = limits.filter((_, index) => index === 0 || !cleared[index]?.step.optional)
  const needed = sum(required) * maxFeePerGas + sum(cleared.map(({ step }) => step.value ?? 0n))
  if (needed > balance) throw refusal('INSUFFICIENT_GAS', { needed: money(needed, ETH), held: money(balance, ETH) })
  return { estimate, limit: limits[0] ?? estimate, nonce: quote.nonce, maxFeePerGas, tip, expected, maxFeeWei }
}
