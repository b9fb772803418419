import { maxUint256 } from 'viem'
import { divideUp } from '../../amount.ts'

// Uniswap's arithmetic for an exact output, the same in v3 and v4. Prices are square roots, scaled by 2^96.

/** Pool fees are counted in millionths. */
export const PIPS = 1_000_000n
export const MAX_TICK = 887_272

/** For each bit of a tick, 1 / sqrt(1.0001) to that power, scaled by 2^128. */
const TICK_FACTORS = [
  0xfffcb933bd6fad37aa2d162d1a594001n,
  0xfff97272373d413259a46990580e213an,
  0xfff2e50f5f656932ef12357cf3c7fdccn,
  0xffe5caca7e10e4e61c3624eaa0941cd0n,
  0xffcb9843d60f6159c9db58835c926644n,
  0xff973b41fa98c081472e6896dfb254c0n,
  0xff2ea16466c96a3843ec78b326b52861n,
  0xfe5dee046a99a2a811c461f1969c3053n,
  0xfcbe86c7900a88aedcffc83b479aa3a4n,
  0xf987a7253ac413176f2b074cf7815e54n,
  0xf3392b0822b70005940c7a398e4b70f3n,
  0xe7159475a2c29b7443b29c7fa6e889d9n,
  0xd097f3bdfd2022b8845ad8f792aa5825n,
  0xa9f746462d870fdf8a65dc1f90e061e5n,
  0x70d869a156d2a1b890bb3df62baf32f7n,
  0x31be135f97d08fd981231505542fcfa6n,
  0x9aa508b5b7a84e1c677de54f3e99bc9n,
  0x5d6af8dedb81196699c329225ee604n,
  0x2216e584f5fa1ea926041bedfe98n,
  0x48a170391f7dc42444e8fa2n,
]

export function priceAtTick(tick: number): bigint {
  const ratio = TICK_FACTORS.reduce(
    (product, factor, bit) => ((Math.abs(tick) >> bit) & 1 ? (product * factor) >> 128n : product),
    1n << 128n,
  )
  return divideUp(tick > 0 ? maxUint256 / ratio : ratio, 1n << 32n)
}

type Divide = (dividend: bigint, divisor: bigint) => bigint
const divideDown: Divide = (dividend, divisor) => dividend / divisor

const amount0 = (low: bigint, high: bigint, liquidity: bigint, divide: Divide): bigint =>
  divide(divide((liquidity << 96n) * (high - low), high), low)

const amount1 = (low: bigint, high: bigint, liquidity: bigint, divide: Divide): bigint =>
  divide(liquidity * (high - low), 1n << 96n)

type Stretch = { price: bigint; target: bigint; liquidity: bigint; fee: bigint; zeroForOne: boolean }

/** Buys as much of `wanted` as there is before the target price. The cost includes the fee. */
export function buyWithin(stretch: Stretch, wanted: bigint): { bought: bigint; cost: bigint } {
  const { price, target, liquidity, fee, zeroForOne } = stretch
  const available = zeroForOne
    ? amount1(target, price, liquidity, divideDown)
    : amount0(price, target, liquidity, divideDown)
  const isCrossed = wanted >= available
  const end = isCrossed ? target : priceAfter(stretch, wanted)
  const paid = zeroForOne ? amount0(end, price, liquidity, divideUp) : amount1(price, end, liquidity, divideUp)
  return { bought: isCrossed ? available : wanted, cost: paid + divideUp(paid * fee, PIPS - fee) }
}

function priceAfter({ price, liquidity, zeroForOne }: Stretch, bought: bigint): bigint {
  if (zeroForOne) return price - divideUp(bought << 96n, liquidity)
  return divideUp((liquidity << 96n) * price, (liquidity << 96n) - bought * price)
}

/** v4 takes the protocol's fee first, and keeps one for each direction in twelve bits. */
export function v4SwapFee(protocolFees: number, lpFee: number, zeroForOne: boolean): bigint {
  const protocolFee = BigInt(zeroForOne ? protocolFees & 0xfff : protocolFees >> 12)
  return protocolFee + BigInt(lpFee) - (protocolFee * BigInt(lpFee)) / PIPS
}
