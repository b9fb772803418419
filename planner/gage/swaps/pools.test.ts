import { createRequire } from 'node:module'
import * as fc from 'fast-check'
import { encodeFunctionData, getAddress, maxUint256, toHex, zeroHash } from 'viem'
import { expect, test } from 'vitest'
import mainnet from '../../../adapters/networks/mainnet.json' with { type: 'json' }
import testnet from '../../../adapters/networks/testnet.json' with { type: 'json' }
import { createChain } from '../../../engine/chain/createChain.ts'
import { view } from '../../../fixtures/world/calls.ts'
import { balanceOf } from '../../../property-tests/rig.ts'
import { deploy, send } from '../../../property-tests/solidity.ts'
import { deployUniswap } from '../../../property-tests/uniswap.ts'
import { Network } from '../../../schemas/network.ts'
import { contract } from '../../contract.ts'
import { erc20At } from '../../steps.ts'
import { MAX_TICK, priceAtTick } from './poolMath.ts'
import { keyOf, poolIdOf, poolsOf, quotePools } from './pools.ts'

const provider = await createChain()
const v3 = await deployUniswap(provider)
const [owner, token0, token1] = [v3.owner, v3.token0, v3.token1].map((address) => getAddress(address))
const call = ({ to, data }) => send(provider, { from: owner, to, data, gas: toHex(15_000_000) })

/** Uniswap's own bytecode, read from its package. */
async function deployV4(path: string, ...args: unknown[]) {
  const { abi, bytecode } = createRequire(import.meta.url)(`@uniswap/${path}.json`)
  const to = await deploy(provider, owner, { abi, bytecode: bytecode.object }, args)
  return {
    to,
    abi,
    send: (functionName, ...args) => call({ to, data: encodeFunctionData({ abi, functionName, args }) }),
  }
}

const manager = await deployV4('v4-core/out/PoolManager.sol/PoolManager', owner)
const stateView = await deployV4('v4-periphery/foundry-out/StateView.sol/StateView', manager.to)
const trader = await deployV4('v4-core/out/PoolSwapTest.sol/PoolSwapTest', manager.to)
const maker = await deployV4('v4-core/out/PoolModifyLiquidityTest.sol/PoolModifyLiquidityTest', manager.to)
for (const token of [token0, token1]) {
  for (const { to } of [trader, maker]) await call(erc20At(token).approve(to, maxUint256))
}
await manager.send('setProtocolFeeController', owner)

async function openV4({ fee, tickSpacing, tick, ranges }) {
  const key = keyOf({ kind: 'v4', token: token1, fee, tickSpacing }, token0)
  await manager.send('initialize', key, priceAtTick(tick) + 1n)
  await manager.send('setProtocolFee', key, (700 << 12) | 250)
  for (const [tickLower, tickUpper, liquidityDelta] of ranges) {
    await maker.send('modifyLiquidity', key, { tickLower, tickUpper, liquidityDelta, salt: zeroHash }, '0x')
  }
  return { key, pool: { kind: 'v4', poolId: poolIdOf(key), fee, tickSpacing } }
}

/** The planner's costs, and how many batches of reads they took. */
async function quote(pools, zeroForOne: boolean, amount: bigint) {
  const [usdg, token] = zeroForOne ? [token0, token1] : [token1, token0]
  const market = { usdg, v4StateView: stateView.to, block: 0 }
  const asking = quotePools(
    pools.map((pool) => ({ ...pool, token })),
    amount,
    market,
  )
  let [state, batches] = [asking.next(), 0]
  for (; !state.done; batches++) {
    const read = (call) => provider.request({ method: 'eth_call', params: [call, 'latest'] }).catch(() => null)
    state = asking.next(await Promise.all(state.value.about.calls.map(read)))
  }
  return { costs: state.value, batches }
}

/** Makes each purchase in turn, on the pool as the earlier ones left it. It gives the most batches that one took. */
async function expectExactCosts(pool, purchases: [boolean, bigint][], swap): Promise<number> {
  let most = 0
  for (const [zeroForOne, amount] of purchases) {
    const { costs, batches } = await quote([pool], zeroForOne, amount)
    const balances = () => Promise.all([token0, token1].map((token) => balanceOf({ provider }, token, owner)))
    const before = await balances()
    await swap(zeroForOne, amount)
    const moved = (await balances()).map((balance, index) => balance - before[index])
    expect(zeroForOne ? moved : moved.toReversed()).toEqual([-costs[0], amount])
    most = Math.max(most, batches)
  }
  return most
}

/** Sizes spread evenly over the orders of magnitude below each side's largest. */
const samples = await fc.sample(fc.tuple(fc.boolean(), fc.bigInt(0n, 40n), fc.bigInt(1n, 1000n)), {
  seed: 1,
  numRuns: 40,
  plugins: [fc.unbiased()],
})
const purchasesUpTo = (largest0: bigint, largest1: bigint): [boolean, bigint][] =>
  samples.map(([zeroForOne, halvings, part]) => {
    const largest = zeroForOne ? largest1 : largest0
    return [zeroForOne, 1n + (((largest * part) / 1000n) >> ((halvings * halvings) / 50n))]
  })

const v3Pool = { kind: 'v3', pool: v3.pool, fee: 3000 }

test("a v3 quote is what Uniswap's pool charges, to the unit, across ticks and bitmap words", async () => {
  const swap = (zeroForOne, amount) => call(v3.swap({ zeroForOne, amountIn: -amount }))
  expect(await expectExactCosts(v3Pool, purchasesUpTo(10n ** 23n, 10n ** 23n), swap)).toBeGreaterThan(2)
  for (const zeroForOne of [true, false, false, true]) {
    const stock = await balanceOf({ provider }, zeroForOne ? token1 : token0, v3.pool)
    expect(await expectExactCosts(v3Pool, [[zeroForOne, (stock * 8n) / 10n]], swap)).toBeGreaterThan(2)
  }
})

test("a v4 quote is what Uniswap's pool charges, with a protocol fee and across a gap in liquidity", async () => {
  const ranges = [
    [-212_400, -212_200, 10n ** 18n],
    [-212_150, -211_000, 3n * 10n ** 17n],
    [-216_000, -212_500, 5n * 10n ** 17n],
    [-211_500, -190_000, 10n ** 17n],
    [-240_000, -215_000, 10n ** 17n],
  ]
  const { key, pool } = await openV4({ fee: 500, tickSpacing: 10, tick: -212_345, ranges })
  const swap = (zeroForOne, amountSpecified) => {
    const sqrtPriceLimitX96 = priceAtTick(zeroForOne ? 1 - MAX_TICK : MAX_TICK - 1)
    const settings = { takeClaims: false, settleUsingBurn: false }
    return trader.send('swap', key, { zeroForOne, amountSpecified, sqrtPriceLimitX96 }, settings, '0x')
  }
  const acrossAll: [boolean, bigint][] = [
    [false, 2n * 10n ** 21n],
    [true, 35n * 10n ** 11n],
  ]
  const purchases = [...purchasesUpTo(4n * 10n ** 20n, 24n * 10n ** 10n), ...acrossAll]
  expect(await expectExactCosts(pool, purchases, swap)).toBeGreaterThan(6)
})

test("the price at a tick is Uniswap's, for every bit of a tick", async () => {
  const { to, abi } = await deployV4('v4-core/out/TickMathTest.sol/TickMathTest')
  const sizes = [0, MAX_TICK, ...Array.from({ length: 20 }, (_, bit) => 2 ** bit)]
  for (const tick of sizes.flatMap((size) => [size, -size])) {
    expect(priceAtTick(tick)).toBe(await view(provider, contract(abi)(to).getSqrtPriceAtTick(tick)))
  }
})

test('a pool that is too thin, unopened, missing or of another tier gives no quote, and hides no other', async () => {
  const thin = await openV4({ fee: 100, tickSpacing: 1, tick: 0, ranges: [[-10, 10, 10n ** 9n]] })
  const wide = await openV4({ fee: 100, tickSpacing: 16_000, tick: 0, ranges: [[-16_000, 16_000, 10n ** 9n]] })
  const broken = [
    { ...thin.pool, poolId: zeroHash },
    { ...v3Pool, pool: owner },
    { ...v3Pool, fee: 500 },
  ]
  const { costs } = await quote([thin.pool, wide.pool, ...broken, v3Pool], true, 10n ** 18n)
  expect(costs).toEqual([null, null, null, null, null, expect.any(BigInt)])
})

test('a purchase may take one more step after 32 reads of ticks, and no second', async () => {
  const { pool } = await openV4({ fee: 200, tickSpacing: 1, tick: 0, ranges: [[-20_000, 20_000, 10n ** 12n]] })
  const endingInWord = (word) => quote([pool], false, BigInt(Math.round(1e12 * (1 - 1.0001 ** (64 - 128 * word)))))
  expect([await endingInWord(33), await endingInWord(34)]).toEqual([
    { costs: [expect.any(BigInt)], batches: 34 },
    { costs: [null], batches: 34 },
  ])
})

test('many pools are read in as few batches as one', async () => {
  expect((await quote([v3Pool, v3Pool, v3Pool], true, 1000n)).batches).toBe(2)
})

test.each([mainnet, testnet])("each of $name's v4 pools has the id of its hookless key", (data) => {
  const network = Network.parse(data)
  const { pools } = network.gage
  expect(pools.filter((pool) => !poolsOf(network, pool.token).includes(pool))).toEqual([])
})
