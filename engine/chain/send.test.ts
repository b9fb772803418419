import {
  type BaseError,
  FeeCapTooLowError,
  InsufficientFundsError,
  IntrinsicGasTooHighError,
  IntrinsicGasTooLowError,
  NonceTooLowError,
  parseEther,
  parseGwei,
} from 'viem'
import { describe, expect, test } from 'vitest'
import { ALICE, BOB, CONTRACT, COUNTER, STRANGER, testChain } from './testChain.ts'

describe.each([true, false])('with automine %s, viem names the fault', (automine) => {
  test.each([
    [{ nonce: 0 }, NonceTooLowError],
    [{ value: parseEther('10000') }, InsufficientFundsError],
    [{ account: STRANGER }, InsufficientFundsError],
    [{ gas: 20_999n }, IntrinsicGasTooLowError],
    [{ gas: 30_000_001n }, IntrinsicGasTooHighError],
    [{ maxFeePerGas: 1n }, FeeCapTooLowError],
  ])('of %o, and nothing is mined or kept', async (fields, kind) => {
    const { client } = await testChain()
    await client.sendTransaction({ to: BOB })
    await client.setAutomine(automine)
    const error: BaseError = await client.sendTransaction({ to: BOB, ...fields }).catch((thrown) => thrown)
    expect(error.cause).toBeInstanceOf(kind)
    expect(await client.getBlockNumber()).toBe(1n)
    expect(await client.getTxpoolStatus()).toEqual({ pending: 0, queued: 0 })
  })
})

test('a transaction that reverts is mined, and its sender pays', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: '0x5f5ffd' })
  const { status, gasUsed, effectiveGasPrice } = await client.sendTransactionSync({ to: CONTRACT, value: 1n })
  expect(status).toBe('reverted')
  expect(await client.getBalance({ address: ALICE })).toBe(parseEther('10000') - gasUsed * effectiveGasPrice)
})

test('a sender who names no gas needs only enough ETH for the gas it uses', async () => {
  const { client } = await testChain()
  await client.setBalance({ address: STRANGER, value: 21_000n * parseGwei('2') })
  expect(await client.sendTransactionSync({ account: STRANGER, to: BOB })).toMatchObject({ status: 'success' })
  expect(await client.getBalance({ address: STRANGER })).toBe(0n)
})

test('a transaction behind a nonce gap waits until the gap is filled', async () => {
  const { client } = await testChain()
  const late = await client.sendTransaction({ to: BOB, nonce: 1 })
  expect(await client.getTxpoolStatus()).toEqual({ pending: 0, queued: 1 })
  expect(await client.getTransaction({ hash: late })).toMatchObject({ blockNumber: null })
  await client.sendTransaction({ to: BOB })
  expect(await client.getTransactionReceipt({ hash: late })).toMatchObject({ status: 'success' })
})

test("a block takes the best tips first, and each sender's transactions in order", async () => {
  const { client } = await testChain()
  await client.setAutomine(false)
  const offer = (account: typeof BOB, gwei: string) =>
    client.sendTransaction({ account, to: STRANGER, maxPriorityFeePerGas: parseGwei(gwei) })
  const [low, high, middle] = [await offer(ALICE, '1'), await offer(ALICE, '3'), await offer(BOB, '2')]
  expect(await client.getTransactionCount({ address: ALICE, blockTag: 'pending' })).toBe(2)
  await client.mine({ blocks: 1 })
  expect((await client.getBlock()).transactions).toEqual([middle, low, high])
})

test.each([21_000n, undefined])('with gas %s, what does not fit in a block waits for the next', async (gas) => {
  const { client } = await testChain({ gasLimit: 70_000 })
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  await client.setAutomine(false)
  await client.sendTransaction({ to: BOB, gas })
  await client.sendTransaction({ to: BOB, gas })
  await client.sendTransaction({ to: CONTRACT, gas: gas && 50_000n })
  await client.mine({ blocks: 2 })
  expect(await client.getBlockTransactionCount({ blockNumber: 1n })).toBe(2)
  expect(Number(await client.getStorageAt({ address: CONTRACT, slot: '0x0' }))).toBe(1)
})

test('only a higher fee replaces a waiting transaction', async () => {
  const { client } = await testChain()
  await client.setAutomine(false)
  const offer = (value: bigint, gwei: string) =>
    client.sendTransaction({ to: STRANGER, value, nonce: 0, maxFeePerGas: parseGwei(gwei) })
  await offer(1n, '2')
  await expect(offer(2n, '2')).rejects.toThrow('replacement transaction underpriced')
  await offer(3n, '3')
  await client.setAutomine(true)
  expect(await client.getBalance({ address: STRANGER })).toBe(3n)
})

test('a waiting transaction that its sender can no longer pay for is dropped', async () => {
  const { client, ask } = await testChain()
  await client.setAutomine(false)
  const hash = await client.sendTransaction({ to: BOB, value: 1n })
  await client.setBalance({ address: ALICE, value: 0n })
  await client.mine({ blocks: 1 })
  expect(await ask('eth_getTransactionByHash', hash)).toBeNull()
})

test('the pending state shows what waits in the pool, and looking changes nothing', async () => {
  const { client } = await testChain()
  await client.setAutomine(false)
  const hash = await client.sendTransaction({ to: STRANGER, value: 7n })
  expect(await client.getBalance({ address: STRANGER, blockTag: 'pending' })).toBe(7n)
  expect((await client.getBlock({ blockTag: 'pending' })).transactions).toEqual([hash])
  expect(await client.getBalance({ address: STRANGER })).toBe(0n)
  expect(await client.getTxpoolStatus()).toEqual({ pending: 1, queued: 0 })
})

test('a send that waits for its receipt lets other requests run, and gives up with the hash', async () => {
  const { client, ask } = await testChain()
  await client.setAutomine(false)
  const receipt = ask('eth_sendTransactionSync', { from: ALICE, to: BOB })
  await client.mine({ blocks: 1 })
  expect(await receipt).toMatchObject({ blockNumber: '0x1' })
  const unmined = ask('eth_sendTransactionSync', { from: ALICE, to: BOB }, 1)
  await expect(unmined).rejects.toMatchObject({ code: 4, data: expect.stringMatching(/^0x\w{64}$/) })
})
