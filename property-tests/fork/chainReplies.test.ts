import { pad, parseGwei, toHex } from 'viem'
import { mnemonicToAccount } from 'viem/accounts'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { TEST_MNEMONIC } from '../../engine/chain/accounts.ts'
import { createChain } from '../../engine/chain/createChain.ts'
import { ALICE, BOB, CONTRACT, COUNTER, returning, STRANGER } from '../../engine/chain/testChain.ts'
import type { Provider } from '../../engine/provider.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { type RunningAnvil, startAnvil } from './anvil.ts'

const START = 2_000_000_000
const account = mnemonicToAccount(TEST_MNEMONIC)
const common = { chainId: 31337, to: CONTRACT, gas: 200_000n, data: pad('0x07') } as const
const fees = { maxFeePerGas: parseGwei('5'), maxPriorityFeePerGas: parseGwei('2') }
const accessList = [{ address: BOB, storageKeys: [pad('0x1')] }]

/** What the chain makes up or leaves out by design. */
const SYNTHETIC = /^(blockHash|parentHash|mixHash|stateRoot|transactionsRoot|receiptsRoot|requestsHash|size)$/
const ANVIL_ONLY = /^(blockTimestamp|blobGasPrice|baseFeePerBlobGas|blobGasUsedRatio)$/

function comparable(reply: unknown): unknown {
  return JSON.parse(JSON.stringify(reply), function (this: object, key, value) {
    const isBlockHash = key === 'hash' && 'miner' in this
    return isBlockHash || SYNTHETIC.test(key) || ANVIL_ONLY.test(key) ? undefined : value
  })
}

let anvil: RunningAnvil
let chain: Provider

const askBoth = (method: string, params: unknown[]) =>
  Promise.all([chain, anvil.provider].map((provider) => provider.request({ method, params })))

beforeAll(async () => {
  anvil = await startAnvil({ timestamp: START })
  chain = await createChain({ now: () => START })
  const authorization = await account.signAuthorization?.({ address: CONTRACT, chainId: 31337, nonce: 5 })
  const signed: Hex[] = await Promise.all([
    account.signTransaction({ ...common, nonce: 0, gasPrice: parseGwei('3') }),
    account.signTransaction({ ...common, nonce: 1, gasPrice: parseGwei('2'), accessList }),
    account.signTransaction({ ...common, ...fees, nonce: 2 }),
    account.signTransaction({ ...common, ...fees, nonce: 3, to: undefined, data: '0x5f5ffd' }),
    account.signTransaction({ ...common, ...fees, nonce: 4, authorizationList: authorization ? [authorization] : [] }),
  ])
  await askBoth('anvil_setCode', [CONTRACT, COUNTER])
  await askBoth('evm_setAutomine', [false])
  for (const [index, block] of [signed.slice(0, 3), signed.slice(3), []].entries()) {
    for (const raw of block) await askBoth('eth_sendRawTransaction', [raw])
    await askBoth('evm_mine', [START + 10 * (index + 1)])
  }
})
afterAll(() => anvil.stop())

test.each<[string, ...unknown[]]>([
  ['eth_chainId'],
  ['net_version'],
  ['eth_accounts'],
  ['eth_blockNumber'],
  ['eth_gasPrice'],
  ['eth_maxPriorityFeePerGas'],
  ['eth_blobBaseFee'],
  ['eth_feeHistory', '0x3', 'latest', [0, 50, 100]],
  ['eth_getBlockByNumber', '0x0', false],
  ['eth_getBlockByNumber', '0x1', true],
  ['eth_getBlockByNumber', '0x2', true],
  ['eth_getBlockByNumber', '0x9', false],
  ['eth_getBlockReceipts', '0x1'],
  ['eth_getBlockReceipts', '0x2'],
  ['eth_getBlockTransactionCountByNumber', '0x1'],
  ['eth_getTransactionByBlockNumberAndIndex', '0x1', '0x1'],
  ['eth_getTransactionReceipt', pad('0x1')],
  ['eth_getLogs', { fromBlock: '0x0', address: CONTRACT, topics: [pad('0x07')] }],
  ['eth_getBalance', ALICE, '0x1'],
  ['eth_getTransactionCount', ALICE, 'pending'],
  ['eth_getCode', ALICE, 'latest'],
  ['eth_getStorageAt', CONTRACT, '0x0', '0x1'],
  ['eth_call', { data: returning('434201') }, 'latest'],
  ['eth_call', { data: returning('434201') }, '0x1'],
  ['eth_call', { to: CONTRACT }, 'latest', { [CONTRACT]: { state: {} } }],
  ['eth_estimateGas', { from: BOB, to: STRANGER, value: '0x1' }],
  ['eth_estimateGas', { from: BOB, to: CONTRACT }],
  ['eth_estimateGas', { from: BOB, data: '0x5f5f5f5f600160c05af16010575f5ffd5b', value: '0x1' }],
  ['eth_createAccessList', { from: BOB, to: CONTRACT }, 'latest'],
  ['personal_sign', '0x1234', BOB],
  ['txpool_status'],
])('%s %j is answered as Anvil answers it', async (method, ...params) => {
  const [ours, anvils] = await askBoth(method, params)
  expect(comparable(ours)).toEqual(comparable(anvils))
})

test.each<[string, object, string]>([
  ['eth_call', { data: '0x602a5f5260205ffd' }, 'execution reverted'],
  ['eth_estimateGas', { data: '0x602a5f5260205ffd' }, 'execution reverted'],
  ['eth_sendTransaction', { from: ALICE, to: BOB, nonce: '0x0' }, 'nonce too low'],
  ['eth_sendTransaction', { from: STRANGER, to: BOB, gas: toHex(21_000) }, 'insufficient funds'],
  ['eth_sendTransaction', { from: BOB, to: BOB, gasPrice: '0x1' }, 'max fee per gas less than block base fee'],
])('%s of %j fails with the code, data and phrase that Anvil has', async (method, fields, phrase) => {
  const [ours, anvils] = await Promise.all(
    [chain, anvil.provider].map((provider) => provider.request({ method, params: [fields] }).then(Object, Object)),
  )
  for (const { message } of [ours, anvils]) expect(message.toLowerCase()).toContain(phrase)
  expect([ours.code, ours.data]).toEqual([anvils.code, anvils.data])
})
