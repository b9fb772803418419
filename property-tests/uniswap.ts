import { createRequire } from 'node:module'
import { encodeFunctionData, maxUint256, parseAbi, slice, toHex } from 'viem'
import { TEST_ACCOUNTS } from '../engine/chain/accounts.ts'
import type { Provider } from '../engine/provider.ts'
import type { Hex } from '../schemas/primitives.ts'
import { type Contract, compileSolidity, deploy, send } from './solidity.ts'

const SOURCE = `
// SPDX-License-Identifier: MIT
pragma solidity 0.8.39;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

contract Coin is ERC20("Coin", "COIN") {
    constructor() {
        _mint(msg.sender, 1e36);
    }
}

interface Pool {
    function token0() external view returns (ERC20);
    function token1() external view returns (ERC20);
    function mint(address, int24, int24, uint128, bytes calldata) external;
    function swap(address, bool, int256, uint160, bytes calldata) external;
}

/// Pays a pool from the caller's tokens. It trusts whoever calls it back, so it is for tests only.
contract Trader {
    uint160 constant LOWEST_PRICE = 4295128740;
    uint160 constant HIGHEST_PRICE = 1461446703485210103287273052203988822378723970341;

    function provide(Pool pool, int24 lower, int24 upper, uint128 liquidity) external {
        pool.mint(msg.sender, lower, upper, liquidity, abi.encode(msg.sender));
    }

    function swap(Pool pool, bool zeroForOne, int256 amount) external {
        pool.swap(msg.sender, zeroForOne, amount, zeroForOne ? LOWEST_PRICE : HIGHEST_PRICE, abi.encode(msg.sender));
    }

    function uniswapV3MintCallback(uint256 owed0, uint256 owed1, bytes calldata payer) external {
        uniswapV3SwapCallback(int256(owed0), int256(owed1), payer);
    }

    function uniswapV3SwapCallback(int256 owed0, int256 owed1, bytes calldata payer) public {
        address from = abi.decode(payer, (address));
        if (owed0 > 0) Pool(msg.sender).token0().transferFrom(from, msg.sender, uint256(owed0));
        if (owed1 > 0) Pool(msg.sender).token1().transferFrom(from, msg.sender, uint256(owed1));
    }
}`

const abi = parseAbi([
  'function approve(address spender, uint256 amount)',
  'function createPool(address tokenA, address tokenB, uint24 fee)',
  'function initialize(uint160 sqrtPriceX96)',
  'function provide(address pool, int24 lower, int24 upper, uint128 liquidity)',
  'function swap(address pool, bool zeroForOne, int256 amount)',
])

/** Half-widths in ticks. A swap of 10^20 stays inside the narrowest range, and one of 10^23 crosses out of it. */
const RANGES = [120, 1200, 887_220]
const LIQUIDITY = 10n ** 24n

export type Uniswap = {
  /** Holds both tokens and has approved the trader. */
  owner: Hex
  token0: Hex
  token1: Hex
  factory: Hex
  pool: Hex
  trader: Hex
  /** The owner's transaction that sells exactly `amountIn`. */
  swap(trade: { zeroForOne: boolean; amountIn: bigint }): { from: Hex; to: Hex; data: Hex }
}

let compiled: ReturnType<typeof compileSolidity> | undefined

/**
 * A real Uniswap v3 pool of two OpenZeppelin tokens at a price of one, on a node that takes `owner` unsigned.
 * Uniswap's bytecode is not under our licence, so it is read from its package and never committed.
 */
export async function deployUniswap(provider: Provider, owner = TEST_ACCOUNTS[0] as Hex): Promise<Uniswap> {
  compiled ??= compileSolidity(SOURCE)
  const contract = await compiled
  const factoryArtifact: Contract = createRequire(import.meta.url)(
    '@uniswap/v3-core/artifacts/contracts/UniswapV3Factory.sol/UniswapV3Factory.json',
  )
  // A node's estimate falls short when the block comes a second later, since the pool then writes its oracle.
  const call = (to: Hex, data: Hex) => send(provider, { from: owner, to, data, gas: toHex(6_000_000) })

  const coins = [await deploy(provider, owner, contract('Coin')), await deploy(provider, owner, contract('Coin'))]
  const [token0, token1] = coins.sort() as [Hex, Hex]
  const trader = await deploy(provider, owner, contract('Trader'))
  const factory = await deploy(provider, owner, factoryArtifact)
  const created = await call(
    factory,
    encodeFunctionData({ abi, functionName: 'createPool', args: [token0, token1, 3000] }),
  )
  const pool = slice(created.logs[0]?.data ?? '0x', -20)
  await call(pool, encodeFunctionData({ abi, functionName: 'initialize', args: [2n ** 96n] }))
  for (const coin of coins)
    await call(coin, encodeFunctionData({ abi, functionName: 'approve', args: [trader, maxUint256] }))
  for (const ticks of RANGES) {
    await call(trader, encodeFunctionData({ abi, functionName: 'provide', args: [pool, -ticks, ticks, LIQUIDITY] }))
  }

  const swap: Uniswap['swap'] = ({ zeroForOne, amountIn }) => ({
    from: owner,
    to: trader,
    data: encodeFunctionData({ abi, functionName: 'swap', args: [pool, zeroForOne, amountIn] }),
  })
  return { owner, token0, token1, factory, pool, trader, swap }
}
