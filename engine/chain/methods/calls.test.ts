import { type BaseError, ContractFunctionRevertedError, encodeErrorResult, type Hex, pad, parseAbi } from 'viem'
import { expect, test } from 'vitest'
import { ALICE, CONTRACT, COUNTER, returning, START, STRANGER, testChain } from '../testChain.ts'

const abi = parseAbi(['function run()', 'error TooLate(uint256 deadline)', 'error Error(string)'])

/** Copies what follows its first eleven bytes to memory, and reverts with it. */
const revertingWith = (data: Hex): Hex => `0x38600b5f39600b38035ffd${data.slice(2)}`

test('viem decodes the custom error of a call and of an estimate', async () => {
  const { client } = await testChain()
  const bytecode = revertingWith(encodeErrorResult({ abi, errorName: 'TooLate', args: [9n] }))
  await client.setCode({ address: CONTRACT, bytecode })
  const call = { address: CONTRACT, abi, functionName: 'run' } as const
  for (const attempt of [() => client.simulateContract(call), () => client.estimateContractGas(call)]) {
    const { cause }: BaseError = await attempt().catch((thrown) => thrown)
    expect(cause).toBeInstanceOf(ContractFunctionRevertedError)
    expect(cause).toMatchObject({ data: { errorName: 'TooLate', args: [9n] } })
  }
})

test('a failed call says why', async () => {
  const { ask } = await testChain()
  const data = encodeErrorResult({ abi, errorName: 'Error', args: ['paused'] })
  await expect(ask('eth_call', { data: revertingWith(data) })).rejects.toMatchObject({
    code: 3,
    message: 'execution reverted: paused',
    data,
  })
  await expect(ask('eth_call', { data: '0xfe' })).rejects.toThrow('execution halted: invalid opcode')
  await expect(ask('eth_estimateGas', { data: '0x5b5f56', gas: '0x10000' })).rejects.toThrow(
    'gas required exceeds allowance (65536)',
  )
})

test('overrides change the state for one call, and `state` hides the slots that it does not name', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: returning('5f5460015401') })
  await client.setStorageAt({ address: CONTRACT, index: 0, value: pad('0x01') })
  const slots = [{ slot: pad('0x01'), value: pad('0x10') }]
  const sum = async (override: object) =>
    Number((await client.call({ to: CONTRACT, stateOverride: [{ address: CONTRACT, ...override }] })).data)
  expect(await sum({ stateDiff: slots })).toBe(0x11)
  expect(await sum({ state: slots })).toBe(0x10)
  expect(await sum({ code: returning('47'), balance: 7n })).toBe(7)
  expect(await sum({})).toBe(1)
})

test("a call sees the latest block's time, unless it asks for the pending block or overrides it", async () => {
  const { client } = await testChain()
  const timeAt = async (options: object) => BigInt((await client.call({ data: returning('42'), ...options })).data ?? 0)
  await client.increaseTime({ seconds: 60 })
  expect(await timeAt({})).toBe(START)
  expect(await timeAt({ blockTag: 'pending' })).toBe(START + 60n)
  expect(await timeAt({ blockOverrides: { time: 5n } })).toBe(5n)
})

test('a call needs no ETH unless it offers a fee', async () => {
  const { client } = await testChain()
  expect(await client.estimateGas({ account: STRANGER, to: ALICE })).toBe(21_000n)
  await expect(client.estimateGas({ account: STRANGER, to: ALICE, gasPrice: 10n ** 9n })).rejects.toThrow(
    'insufficient funds',
  )
})

test('an access list names what a call reads', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: `0x60ee31${COUNTER.slice(2)}` })
  const { accessList } = await client.createAccessList({ to: CONTRACT })
  expect(accessList).toEqual([
    { address: CONTRACT, storageKeys: [pad('0x0')] },
    { address: STRANGER, storageKeys: [] },
  ])
})
