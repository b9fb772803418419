import { expect, test } from 'vitest'
import { STATE_HISTORY_BLOCKS } from './chain.ts'
import { ALICE, BOB, CONTRACT, COUNTER, START, STRANGER, testChain } from './testChain.ts'

test('a past block answers reads and calls with the state it had', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  for (let count = 0; count < 3; count++) await client.sendTransaction({ to: CONTRACT, value: 10n })
  for (const blockNumber of [0n, 1n, 2n, 3n]) {
    expect(await client.getBalance({ address: CONTRACT, blockNumber })).toBe(10n * blockNumber)
    expect(await client.getTransactionCount({ address: ALICE, blockNumber })).toBe(Number(blockNumber))
    expect(Number((await client.call({ to: CONTRACT, blockNumber })).data)).toBe(Number(blockNumber) + 1)
  }
  await expect(client.getBalance({ address: BOB, blockNumber: 4n })).rejects.toThrow('header not found')
})

test('state older than the bound is refused, and blocks and receipts stay', async () => {
  const { client } = await testChain()
  const hash = await client.sendTransaction({ to: STRANGER, value: 1n })
  await client.mine({ blocks: 1279 })
  expect(await client.getBalance({ address: STRANGER, blockNumber: 1280n - STATE_HISTORY_BLOCKS })).toBe(1n)
  await expect(client.getBalance({ address: STRANGER, blockNumber: 255n })).rejects.toThrow(
    'The state of block 255 is no longer kept. The oldest is that of block 256.',
  )
  expect(await client.getTransactionReceipt({ hash })).toMatchObject({ blockNumber: 1n })
})

test('a snapshot outlives the bound on history', async () => {
  const { client } = await testChain()
  await client.sendTransaction({ to: STRANGER, value: 1n })
  const id = await client.snapshot()
  await client.sendTransaction({ to: STRANGER, value: 1n })
  await client.mine({ blocks: 2000 })
  await client.revert({ id })
  expect(await client.getBalance({ address: STRANGER })).toBe(1n)
  expect(await client.getBalance({ address: STRANGER, blockNumber: 0n })).toBe(0n)
})

test('a revert takes back state, blocks, receipts, the pool, fees and time', async () => {
  const { client, ask } = await testChain()
  const id = await client.snapshot()
  const hash = await client.sendTransaction({ to: BOB, value: 1n })
  const first = await client.getBlock()
  await client.increaseTime({ seconds: 3600 })
  await client.setBalance({ address: STRANGER, value: 1n })
  await client.sendTransaction({ to: BOB, nonce: 5 })
  await client.revert({ id })

  expect(await ask('eth_getTransactionReceipt', hash)).toBeNull()
  expect(await ask('eth_getBlockByHash', first.hash, false)).toBeNull()
  expect(await client.getBalance({ address: STRANGER })).toBe(0n)
  expect(await client.getTxpoolStatus()).toEqual({ pending: 0, queued: 0 })
  await client.sendTransaction({ to: BOB, value: 1n })
  expect(await client.getBlock()).toEqual({ ...first, timestamp: START + 1n })
})

test('a revert uses up its snapshot and all later ones', async () => {
  const { ask } = await testChain()
  const [first, second, third] = [await ask('evm_snapshot'), await ask('evm_snapshot'), await ask('evm_snapshot')]
  const results = []
  for (const id of [second, third, second, first]) results.push(await ask('evm_revert', id))
  expect(results).toEqual([true, false, false, true])
})

test('a caller that changes a reply does not change the chain', async () => {
  const { client, ask } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  const hash = await client.sendTransaction({ to: CONTRACT })
  const receipt = (await ask('eth_getTransactionReceipt', hash)) as { logs: { topics: string[] }[] }
  const original = structuredClone(receipt)
  receipt.logs[0]?.topics.pop()
  expect(await ask('eth_getTransactionReceipt', hash)).toEqual(original)
})
