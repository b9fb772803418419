import { numberToHex, size } from 'viem'
import { orNull } from '../../planner/contract.ts'
import { erc20At } from '../../planner/steps.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { NetworkFacts, NetworkHardfork } from '../../schemas/network.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { About, Answer, Call, Log } from '../../schemas/questions.ts'
import { type Node, plainLog } from './node.ts'

// What a node makes of calls that are not signed yet: their cost and their outcome.

const NO_CODE: Address = '0x000000000000000000000000000000000000dEaD'

/**
 * What a call that runs no code pays per calldata token: 10 under EIP-7623's floor, else 4. Nitro has the floor only if
 * the chain owner enables it. Then 4 overestimates the L1 gas, which raises the gas limit, whereas 10 on a chain with no
 * floor would underestimate it.
 */
const GAS_PER_CALLDATA_TOKEN: Record<NetworkHardfork, number> = { cancun: 4, prague: 10, osaka: 10, arbos61: 4 }

type SimulatedCall = { status: Hex; returnData: Hex; gasUsed: Hex; logs?: Log[]; error?: { data?: Hex } }

const rpcCall = (from: Address, { to, data, value }: Call): object => ({
  from,
  to,
  data,
  ...(value && { value: numberToHex(BigInt(value)) }),
})

export async function askGas(node: Node, { wallet, block, calls }: About<'gas'>): Promise<Answer<'gas'>> {
  const estimate = async (call: Call | undefined): Promise<bigint> =>
    BigInt(await node.rpc<Hex>('eth_estimateGas', call && rpcCall(wallet, call)))
  const [first, tip, balance, nonce, tokens, ...l1Gas] = await Promise.all([
    estimate(calls[0]).then(String, () => null),
    node.rpc<Hex>('eth_maxPriorityFeePerGas').catch(() => 0),
    node.rpc<Hex>('eth_getBalance', wallet, 'latest'),
    node.rpc<Hex>('eth_getTransactionCount', wallet, numberToHex(block)),
    tokenBalances(node, wallet, block).catch(() => undefined),
    // Later steps cannot be estimated before the earlier ones are mined, but their bytes cost the same to post
    // when they are sent to an account without code.
    ...calls.map(({ data }) =>
      estimate({ to: NO_CODE, data }).then(
        (gas) => String(aboveIntrinsic(gas, data, node.network)),
        () => '0',
      ),
    ),
  ])
  return {
    estimate: first,
    l1Gas,
    tip: `${BigInt(tip)}`,
    balance: `${BigInt(balance)}`,
    nonce: Number(BigInt(nonce)),
    tokens,
  }
}

async function tokenBalances(node: Node, wallet: Address, block: number): Promise<Answer<'gas'>['tokens']> {
  const calls = node.network.tokens.map(({ address }) => orNull(erc20At(address).balanceOf(wallet)))
  const outputs = await node.read({ block, calls })
  const balances = calls.map(({ to, decode }, index) => [to, decode(outputs[index] ?? null)?.toString() ?? null])
  return Object.fromEntries(balances.filter(([, balance]) => balance !== '0'))
}

function aboveIntrinsic(gas: bigint, data: Hex, { hardfork }: NetworkFacts): bigint {
  const zeroBytes = Buffer.from(data.slice(2), 'hex').filter((byte) => byte === 0).length
  const perToken = GAS_PER_CALLDATA_TOKEN[hardfork]
  const intrinsic = BigInt(21_000 + perToken * (zeroBytes + 4 * (size(data) - zeroBytes)))
  return gas > intrinsic ? gas - intrinsic : 0n
}

export async function simulateOnNode(
  node: Node,
  { wallet, head, steps }: About<'simulateOnNode'>,
): Promise<Answer<'simulateOnNode'>> {
  const block = {
    blockOverrides: { time: numberToHex(steps.at(-1)?.timestamp ?? head.timestamp + 1) },
    calls: steps.map((step) => rpcCall(wallet, step)),
  }
  try {
    const [{ calls }] = await node.rpc<[{ calls: SimulatedCall[] }]>(
      'eth_simulateV1',
      { blockStateCalls: [block] },
      numberToHex(head.number),
    )
    return calls.map(({ status, returnData, gasUsed, logs = [], error }) => ({
      succeeded: Number(status) === 1,
      output: error?.data ?? returnData,
      gasUsed: `${BigInt(gasUsed)}`,
      gasRefunded: '0',
      logs: logs.map(plainLog),
    }))
  } catch {
    return null
  }
}

export async function callOnNode(node: Node, { wallet, call }: About<'callOnNode'>): Promise<Answer<'callOnNode'>> {
  try {
    return { succeeded: true, output: await node.rpc('eth_call', rpcCall(wallet, call), 'latest') }
  } catch (error) {
    const { code, data } = error as { code?: number; data?: unknown }
    // 3 is the code for a revert. Anything else says nothing about the call.
    if (code !== 3 || error instanceof TallystickError) throw error
    return {
      succeeded: false,
      output: typeof data === 'string' && /^0x[0-9a-f]*$/i.test(data) ? (data as Hex) : '0x',
    }
  }
}
