import { inspect } from 'node:util'
import { pad, parseEther, toHex } from 'viem'
import { expect, test } from 'vitest'
import type { Provider } from '../provider.ts'
import { ALICE, atDistance, CONTRACT, COUNTER, returning, START, STRANGER, testChain } from './testChain.ts'

async function originWithHistory() {
  const origin = await testChain({ chainId: 31337 })
  await origin.client.setCode({ address: CONTRACT, bytecode: COUNTER })
  const count = () => origin.client.sendTransaction({ to: CONTRACT })
  return { origin, hashes: [await count(), await count(), await count()] }
}

/** Makes a chain look like one on the Arbitrum stack, whose headers name an Ethereum height too. */
const asArbitrum = (provider: Provider, l1Number: number): Provider => ({
  async request(request) {
    const reply = await provider.request(request)
    const extras = { l1BlockNumber: toHex(l1Number), gasLimit: toHex(2n ** 50n) }
    return request.method === 'eth_getBlockByNumber' ? { ...Object(reply), ...extras } : reply
  },
})

test('a fork goes on from its block, and neither chain sees what the other does next', async () => {
  const { origin } = await originWithHistory()
  const { client } = await testChain({ fork: { provider: origin.provider, blockNumber: 2n }, now: () => 5 })
  await origin.client.sendTransaction({ to: STRANGER, value: 1n })
  const { logs } = await client.sendTransactionSync({ to: CONTRACT })

  expect(logs).toMatchObject([{ data: pad('0x03'), blockNumber: 3n }])
  expect(await client.getBlock()).toMatchObject({
    timestamp: START + 3n,
    parentHash: (await origin.client.getBlock({ blockNumber: 2n })).hash,
  })
  expect(await client.getBalance({ address: STRANGER })).toBe(0n)
  expect(await origin.client.getTransactionCount({ address: ALICE })).toBe(4)
})

test("a fork has its node's history up to the forked block, and its own after it", async () => {
  const { origin, hashes } = await originWithHistory()
  const { client, ask } = await testChain({ fork: { provider: origin.provider, blockNumber: 2 } })
  const own = await client.sendTransaction({ to: CONTRACT, value: 1n })
  const [first, later] = [await origin.client.getBlock({ blockNumber: 1n }), await origin.client.getBlock()]

  expect((await client.getLogs({ fromBlock: 0n })).map((log) => log.transactionHash)).toEqual([
    ...hashes.slice(0, 2),
    own,
  ])
  expect(await client.getBlock({ blockHash: first.hash })).toEqual(first)
  expect(Number((await client.call({ to: CONTRACT, blockNumber: 1n })).data)).toBe(2)
  expect(await ask('eth_getTransactionReceipt', hashes[1])).toMatchObject({ blockNumber: '0x2' })
  expect(await ask('eth_getTransactionReceipt', hashes[2])).toBeNull()
  expect(await ask('eth_getBlockByHash', later.hash, false)).toBeNull()
})

test('a fork takes the id of its chain, and funds only those test accounts that have nothing to speak of', async () => {
  const origin = await testChain({ chainId: 4663 })
  await origin.client.setBalance({ address: ALICE, value: 1n })
  const { client } = await testChain({ fork: origin.provider })
  expect(await client.getChainId()).toBe(4663)
  expect(await client.getBalance({ address: ALICE })).toBe(parseEther('10000'))
})

test('a distant fork fetches in batches, and never the same thing twice', async () => {
  const { origin } = await originWithHistory()
  const reads = Array.from({ length: 50 }, (_, slot) => `60${toHex(slot, { size: 1 }).slice(2)}5401`)
  await origin.client.setCode({ address: CONTRACT, bytecode: returning(`5f${reads.join('')}`) })
  const distant = atDistance(origin.provider, ['eth_createAccessList'])
  const { client } = await testChain({ fork: distant })
  for (let repeat = 0; repeat < 2; repeat++) expect(Number((await client.call({ to: CONTRACT })).data)).toBe(3)
  expect(distant.trips.length).toBeLessThanOrEqual(4)
  expect(distant.trips.flat().filter((method) => method === 'eth_getStorageAt')).toHaveLength(50)
})

test("on Arbitrum, NUMBER is Ethereum's height and ArbSys gives the chain's own, in every step", async () => {
  const { origin } = await originWithHistory()
  const logBothHeights = '0x63a3b1b31d5f5260205f6004601c60645afa505f51435f5fa2'
  await origin.client.setCode({ address: STRANGER, bytecode: logBothHeights })
  const { client } = await testChain({ fork: asArbitrum(origin.provider, 9000) })
  for (const height of [4, 5]) {
    const { logs } = await client.sendTransactionSync({ to: STRANGER })
    expect(logs[0]?.topics.map(Number)).toEqual([9000, height])
  }
  expect(Number(await client.getStorageAt({ address: CONTRACT, slot: '0x0' }))).toBe(3)
})

test('on Arbitrum, a call that only the real chain can answer mines nothing and names its target', async () => {
  const { origin } = await originWithHistory()
  await origin.client.setCode({ address: STRANGER, bytecode: '0x5f5f60045f606c5afa' })
  const { ask } = await testChain({ fork: asArbitrum(origin.provider, 9000) })
  await expect(ask('eth_sendTransaction', { from: ALICE, to: STRANGER })).rejects.toMatchObject({
    data: { code: 'CANNOT_SIMULATE', details: { address: pad('0x6c', { size: 20 }), selector: '0x00000000' } },
  })
  expect(await ask('eth_blockNumber')).toBe('0x3')
})

test("a node's failure mines nothing, shows none of its words, and is over when the node is back", async () => {
  const { origin } = await originWithHistory()
  let failing = 'eth_getStorageAt'
  const fork: Provider = {
    request: (request) =>
      request.method === failing
        ? Promise.reject(new Error('POST /v2/SECRET failed'))
        : origin.provider.request(request),
  }
  const { client } = await testChain({ fork })
  const shown = inspect(await client.sendTransaction({ to: CONTRACT }).catch((error) => error), { depth: null })
  expect(shown).toContain('The node gave no usable answer to eth_getStorageAt.')
  expect(shown).not.toContain('SECRET')
  failing = ''
  expect(await client.sendTransactionSync({ to: CONTRACT })).toMatchObject({
    blockNumber: 4n,
    logs: [{ data: pad('0x04') }],
  })
})

test('a fork says so when its block is missing, or too old for the node', async () => {
  const { origin } = await originWithHistory()
  await expect(testChain({ fork: { provider: origin.provider, blockNumber: 9 } })).rejects.toThrow(
    'Invalid fork.blockNumber: the node has no block 9.',
  )
  const { ask } = await testChain({ fork: origin.provider })
  await origin.client.mine({ blocks: 1300 })
  await expect(ask('eth_getBalance', STRANGER)).rejects.toThrow(
    'The node no longer has the state of the forked block. Fork a newer block, or use an archive node.',
  )
})

test('a send that was mined succeeds, even if a transaction that waited behind it cannot run', async () => {
  const { origin } = await originWithHistory()
  await origin.client.setCode({ address: STRANGER, bytecode: '0x5f5f60045f606c5afa' })
  const { client } = await testChain({ fork: asArbitrum(origin.provider, 9000) })
  await client.sendTransaction({ to: STRANGER, nonce: 4 })
  expect(await client.sendTransactionSync({ to: CONTRACT })).toMatchObject({ status: 'success' })
  expect(await client.getTxpoolStatus()).toEqual({ pending: 0, queued: 0 })
})

test("a fork's fee history is its node's up to the forked block, and its own after it", async () => {
  const { origin } = await originWithHistory()
  const { client } = await testChain({ fork: { provider: origin.provider, blockNumber: 2 } })
  const history = (from, blockCount) => from.getFeeHistory({ blockCount, rewardPercentiles: [50] })
  const theirs = await origin.client.getFeeHistory({ blockCount: 9, blockNumber: 2n, rewardPercentiles: [50] })
  expect(await history(client, 9)).toEqual(theirs)

  await client.sendTransaction({ to: STRANGER, maxPriorityFeePerGas: 7n, maxFeePerGas: 10n ** 10n })
  expect(await history(client, 3)).toEqual({
    oldestBlock: 1n,
    baseFeePerGas: [...theirs.baseFeePerGas.slice(1), expect.any(BigInt)],
    gasUsedRatio: [...theirs.gasUsedRatio.slice(1), 21_000 / 30_000_000],
    reward: [[10n ** 9n], [10n ** 9n], [7n]],
  })
  expect(await history(client, 1)).toMatchObject({ oldestBlock: 3n, reward: [[7n]] })
})

test('a block before the fork can be named by its hash, and one that the node mined later cannot', async () => {
  const { origin } = await originWithHistory()
  const { ask } = await testChain({ fork: { provider: origin.provider, blockNumber: 2 } })
  const at = async (blockNumber) => ({ blockHash: (await origin.client.getBlock({ blockNumber })).hash })
  expect(await ask('eth_getStorageAt', CONTRACT, '0x0', await at(1n))).toBe(pad('0x01'))
  expect(await ask('eth_call', { to: CONTRACT }, await at(1n))).toBe(pad('0x02'))
  await expect(ask('eth_getBalance', ALICE, await at(3n))).rejects.toMatchObject({ code: -32001 })
})

test.each([
  [undefined, 'execution halted: invalid opcode'],
  [{ code: -32603, message: 'EVM error OutOfGas' }, 'execution halted: out of gas'],
  [{ code: -32000, message: 'URL: /key', details: 'invalid jump destination' }, 'execution halted: invalid JUMP'],
])('a call that halts before the fork says so, when the node answers %j', async (fault, message) => {
  const { origin } = await originWithHistory()
  const request = (call) =>
    fault && call.method === 'eth_call' ? Promise.reject(fault) : origin.provider.request(call)
  const { ask } = await testChain({ fork: { request } })
  await expect(ask('eth_call', { data: '0xfe' }, '0x1')).rejects.toMatchObject({ code: -32000, message })
})
