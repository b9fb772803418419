import { encodeAbiParameters, getAbiItem, keccak256, zeroAddress } from 'viem'
import type { NetworkFacts, Pool } from '../../../schemas/network.ts'
import type { Address, Hex } from '../../../schemas/primitives.ts'
import type { About } from '../../../schemas/questions.ts'
import { type Asking, ask } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { contract, read, type TypedCall } from '../../contract.ts'
import { loopAbi, stateViewAbi, v3PoolAbi } from './abi.ts'
import { buyWithin, MAX_TICK, PIPS, priceAtTick, v4SwapFee } from './poolMath.ts'

/** A purchase that needs more bitmap words and ticks than this is too large for its pool. */
const MOST_READS = 32
const WORD_BITS = 256

const v3PoolAt = contract(v3PoolAbi)
const stateViewAt = contract(stateViewAbi)
const keyFields = getAbiItem({ abi: loopAbi, name: 'loop' }).inputs[0].components[0]

export type PoolKey = { currency0: Address; currency1: Address; fee: number; tickSpacing: number; hooks: Address }

export function keyOf(
  { token, fee, tickSpacing }: Omit<Extract<Pool, { kind: 'v4' }>, 'poolId'>,
  usdg: Address,
): PoolKey {
  const [currency0, currency1] = BigInt(usdg) < BigInt(token) ? [usdg, token] : [token, usdg]
  return { currency0, currency1, fee, tickSpacing, hooks: zeroAddress }
}

export const poolIdOf = (key: PoolKey): Hex => keccak256(encodeAbiParameters([keyFields], [key]))

/** The token's pools with USDG. A v4 pool whose id is not that of its hookless key is not the one a router would use. */
export const poolsOf = ({ gage }: NetworkFacts, token: Address): Pool[] =>
  gage.pools
    .filter((pool) => pool.token === token)
    .filter((pool) => pool.kind === 'v3' || poolIdOf(keyOf(pool, gage.usdg)) === pool.poolId.toLowerCase())

type Market = Pick<NetworkFacts['gage'], 'usdg' | 'v4StateView'> & { block: number }

/** The USDG that buys exactly this amount in each pool, or null where the pool cannot sell it or cannot be read. */
export function* quotePools(pools: readonly Pool[], amount: bigint, market: Market): Asking<(bigint | null)[]> {
  const costs = yield* inLockstep(
    market.block,
    pools.map((pool) => attempt(quotePool(pool, amount, market))),
  )
  return costs.map((cost) => (succeeded(cost) ? cost : null))
}

/** Runs tasks that only read side by side, so that each round of their reads is one batch. */
function* inLockstep<Result>(block: number, tasks: Asking<Result>[]): Asking<Result[]> {
  const runs = tasks.map((task) => ({ task, state: task.next() }))
  for (;;) {
    const waiting = runs.flatMap((run) => (run.state.done ? [] : { run, ...(run.state.value.about as About<'read'>) }))
    if (waiting.length === 0) return runs.map(({ state }) => state.value as Result)
    const outputs = [...(yield* ask('read', { block, calls: waiting.flatMap(({ calls }) => calls) }))]
    for (const { run, calls } of waiting) run.state = run.task.next(outputs.splice(0, calls.length))
  }
}

function* quotePool(pool: Pool, amount: bigint, market: Market): Asking<bigint | null> {
  const zeroForOne = BigInt(market.usdg) < BigInt(pool.token)
  const curve = yield* readCurve(pool, market, zeroForOne)
  if (!curve || curve.price === 0n || curve.fee >= PIPS) return null

  const { fee, spacing } = curve
  let { price, tick, liquidity } = curve
  let [wanted, cost, reads] = [amount, 0n, 0]
  let word: { index: number; bits: bigint } | undefined
  while (reads <= MOST_READS) {
    const slot = Math.floor(tick / spacing) + (zeroForOne ? 0 : 1)
    const index = Math.floor(slot / WORD_BITS)
    if (word?.index !== index) {
      word = { index, bits: yield* curve.bitmapWord(index) }
      reads++
    }
    // Like the pool, stop at the end of a word even if no range ends there: each stop rounds.
    const isSet = (bit: number): boolean => ((word?.bits ?? 0n) >> BigInt(bit)) % 2n === 1n
    let bit = slot - index * WORD_BITS
    while (!isSet(bit) && bit !== (zeroForOne ? 0 : WORD_BITS - 1)) bit += zeroForOne ? -1 : 1
    const next = Math.max(-MAX_TICK, Math.min(MAX_TICK, (index * WORD_BITS + bit) * spacing))

    const target = priceAtTick(next)
    const part = buyWithin({ price, target, liquidity, fee, zeroForOne }, wanted)
    wanted -= part.bought
    cost += part.cost
    if (wanted === 0n) return cost
    if (Math.abs(next) === MAX_TICK) break
    if (isSet(bit)) {
      liquidity += (zeroForOne ? -1n : 1n) * (yield* curve.liquidityNet(next))
      reads++
    }
    price = target
    tick = zeroForOne ? next - 1 : next
  }
  return null
}

/** A pool of either version, as the walk across its ticks sees it. */
type Curve = {
  price: bigint
  tick: number
  liquidity: bigint
  fee: bigint
  spacing: number
  bitmapWord(index: number): Asking<bigint>
  liquidityNet(tick: number): Asking<bigint>
}

function* readCurve(pool: Pool, { block, v4StateView }: Market, zeroForOne: boolean): Asking<Curve | undefined> {
  function* one<Result>(call: TypedCall<Result>): Asking<Result> {
    return (yield* read(block, { call })).call as Result
  }

  if (pool.kind === 'v3') {
    const v3 = v3PoolAt(pool.pool)
    const reads = { slot0: v3.slot0(), liquidity: v3.liquidity(), fee: v3.fee(), spacing: v3.tickSpacing() }
    const { slot0, liquidity, fee, spacing } = yield* read(block, reads)
    // The router finds its pool by the fee tier.
    if (fee !== pool.fee) return undefined
    return {
      price: slot0[0],
      tick: slot0[1],
      liquidity,
      fee: BigInt(fee),
      spacing,
      bitmapWord: (index) => one(v3.tickBitmap(index)),
      *liquidityNet(tick) {
        return (yield* one(v3.ticks(tick)))[1]
      },
    }
  }

  if (!v4StateView) return undefined
  const [v4, id] = [stateViewAt(v4StateView), pool.poolId]
  const { slot0, liquidity } = yield* read(block, { slot0: v4.getSlot0(id), liquidity: v4.getLiquidity(id) })
  const [price, tick, protocolFees, lpFee] = slot0
  return {
    price,
    tick,
    liquidity,
    fee: v4SwapFee(protocolFees, lpFee, zeroForOne),
    spacing: pool.tickSpacing,
    bitmapWord: (index) => one(v4.getTickBitmap(id, index)),
    *liquidityNet(tick) {
      return (yield* one(v4.getTickLiquidity(id, tick)))[1]
    },
  }
}
