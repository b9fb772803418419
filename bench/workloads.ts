import { readFileSync } from 'node:fs'
import { encodeFunctionData, pad, parseAbi, toHex } from 'viem'
import { createChain } from '../engine/chain/createChain.ts'
import type { Provider } from '../engine/provider.ts'
import { compileSolidity, deploy, type Request } from '../property-tests/solidity.ts'
import { deployUniswap } from '../property-tests/uniswap.ts'
import type { Hex } from '../schemas/primitives.ts'

export const BLOCK_GAS = 100_000_000n
const TRANSACTION_GAS = 400_000
const HEAVY_GAS = 3_000_000
const CALL_GAS = 30_000_000

/** One timed operation. */
export type Operation =
  /** Sent, mined and its receipt read. */
  | { kind: 'send'; transaction: Request }
  /** A snapshot, each transaction as above, and a revert. */
  | { kind: 'trial'; transactions: Request[] }
  /** All sent, mined as one block, and the receipts read. */
  | { kind: 'block'; transactions: Request[] }
  | { kind: 'call'; transaction: Request }

export const WORKLOADS = {
  W1: { label: 'ETH transfer', target: 5 },
  W2: { label: 'ERC-20 transfer', target: 5 },
  W3: { label: 'Uniswap v3 swap', target: 3 },
  W4: { label: 'snapshot, 5 transactions, revert', target: 5 },
  W5: { label: 'block of 200 transactions', target: 3 },
  W6: { label: 'one heavy call', target: 2 },
  nft: { label: 'ERC-721 mint and transfer', target: 3 },
  proxy: { label: 'ERC-20 transfer through a proxy', target: 3 },
  deep: { label: 'calls 64 deep', target: 2 },
  storage: { label: '100 slots written', target: 2 },
  memory: { label: 'sorting and copying in memory', target: 2 },
}
export type WorkloadName = keyof typeof WORKLOADS

const abi = parseAbi([
  'function transfer(address to, uint256 amount)',
  'function mintAndGive(address to)',
  'function compute(uint256 rounds)',
  'function descend(uint256 depth)',
  'function store(uint256 first, uint256 count)',
  'function shuffle(uint256 length)',
])

const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index))

/** The transactions that set a chain up, and one round of each workload. No two operations of a round are alike. */
export async function planWorkloads(): Promise<{ setup: Request[]; rounds: Record<WorkloadName, Operation[]> }> {
  const setup: Request[] = []
  const chain = await createChain()
  const recorder: Provider = {
    request(request) {
      if (request.method === 'eth_sendTransaction') setup.push(...(request.params as Request[]))
      return chain.request(request)
    },
  }
  const uniswap = await deployUniswap(recorder)
  const from = uniswap.owner
  const contract = await compileSolidity(readFileSync(new URL('contracts.sol', import.meta.url), 'utf8'))
  const nft = await deploy(recorder, from, contract('Nft'))
  const proxy = await deploy(recorder, from, contract('Proxy'), [await deploy(recorder, from, contract('ProxiedCoin'))])
  const work = await deploy(recorder, from, contract('Work'))

  const someone = (index: number): Hex => pad(toHex(0x10000 + (index % 50)), { size: 20 })
  // Every transaction names its gas, or Anvil would estimate it first.
  const call = (to: Hex, functionName: string, args: unknown[], gas = TRANSACTION_GAS): Request => ({
    from,
    to,
    data: encodeFunctionData({ abi: [...abi] as readonly unknown[], functionName, args }),
    gas: toHex(gas),
  })
  const pay = (index: number): Request => ({ from, to: someone(index), value: toHex(index + 1), gas: toHex(21_000) })
  const transfer = (token: Hex) => (index: number) => call(token, 'transfer', [someone(index), BigInt(index + 1)])
  const swap = (index: number): Request => ({
    ...uniswap.swap({ zeroForOne: index % 2 === 0, amountIn: 10n ** 20n + BigInt(index) }),
    gas: toHex(TRANSACTION_GAS),
  })
  const mixed = (index: number): Request =>
    (index % 5 === 4 ? swap : index % 2 === 0 ? pay : transfer(uniswap.token0))(index)
  const sends = (count: number, make: (index: number) => Request): Operation[] =>
    times(count, (index) => ({ kind: 'send', transaction: make(index) }))
  const mixes = (kind: 'trial' | 'block', count: number, size: number): Operation[] =>
    times(count, (index) => ({ kind, transactions: times(size, (offset) => mixed(index * size + offset)) }))

  return {
    setup: setup.map((request) => ({ ...request, gas: toHex(10_000_000) })),
    rounds: {
      W1: sends(200, pay),
      W2: sends(200, transfer(uniswap.token0)),
      W3: sends(100, swap),
      W4: mixes('trial', 30, 5),
      W5: mixes('block', 2, 200),
      W6: times(2, (index) => ({ kind: 'call', transaction: call(work, 'compute', [52_800 + index], CALL_GAS) })),
      nft: sends(100, (index) => call(nft, 'mintAndGive', [someone(index)])),
      proxy: sends(150, transfer(proxy)),
      deep: sends(50, (index) => call(work, 'descend', [63 + (index % 3)], HEAVY_GAS)),
      storage: sends(30, (index) => call(work, 'store', [index * 50, 100], HEAVY_GAS)),
      memory: sends(10, (index) => call(work, 'shuffle', [120 + index], HEAVY_GAS)),
    },
  }
}
