import { concat, pad, parseEther, toHex } from 'viem'
import { mnemonicToAccount } from 'viem/accounts'
import { expect, test } from 'vitest'
import { TEST_MNEMONIC } from './accounts.ts'
import { createChain } from './createChain.ts'
import { ALICE, BOB, CONTRACT, COUNTER, returning, START, STRANGER, testChain } from './testChain.ts'

test("the accounts are Anvil's, and each starts with 10,000 ETH", async () => {
  const { client } = await testChain()
  const accounts = await client.getAddresses()
  expect(accounts).toHaveLength(10)
  for (const [addressIndex, address] of accounts.entries()) {
    expect(address).toBe(mnemonicToAccount(TEST_MNEMONIC, { addressIndex }).address)
    expect(await client.getBalance({ address })).toBe(parseEther('10000'))
  }
})

test('with a constant clock, the same requests give the same blocks, one second apart', async () => {
  const build = async (value: bigint) => {
    const { client } = await testChain()
    await client.sendTransaction({ to: BOB, value })
    await client.mine({ blocks: 1 })
    return client.getBlock()
  }
  const block = await build(1n)
  expect(block).toMatchObject({ number: 2n, timestamp: START + 2n })
  expect(await build(1n)).toEqual(block)
  expect((await build(2n)).hash).not.toBe(block.hash)
})

test('requests made at once run in the order they were made, and a failure holds up none of them', async () => {
  const { client, ask } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  const rounds = Array.from({ length: 20 }, () => [
    ask('eth_sendTransaction', { from: ALICE, to: CONTRACT }).then(() => 'sent'),
    ask('eth_sendTransaction', { from: STRANGER, to: CONTRACT }).catch(() => 'refused'),
    ask('eth_call', { to: CONTRACT }).then(Number),
  ])
  expect(await Promise.all(rounds.flat())).toEqual(rounds.flatMap((_, index) => ['sent', 'refused', index + 2]))
})

test('a contract can send a transaction, as any account can', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  await client.setBalance({ address: CONTRACT, value: parseEther('1') })
  await client.impersonateAccount({ address: CONTRACT })
  await client.sendTransaction({ account: CONTRACT, to: STRANGER, value: 5n })
  expect(await client.getBalance({ address: STRANGER })).toBe(5n)
})

test('a test account signs messages and typed data', async () => {
  const { client } = await testChain()
  const local = mnemonicToAccount(TEST_MNEMONIC)
  const typed = { types: { Note: [{ name: 'n', type: 'uint8' }] }, primaryType: 'Note', message: { n: 1 } } as const
  expect(await client.signMessage({ message: 'hello' })).toBe(await local.signMessage({ message: 'hello' }))
  expect(await client.signTypedData(typed)).toBe(await local.signTypedData(typed))
  await expect(client.signMessage({ account: STRANGER, message: 'hello' })).rejects.toMatchObject({ code: 4100 })
})

test('BLOCKHASH gives the hashes that the provider does, also after a revert', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: returning('600140') })
  const id = await client.snapshot()
  for (const value of [1n, 2n]) {
    await client.sendTransaction({ to: BOB, value })
    await client.mine({ blocks: 1 })
    expect((await client.call({ to: CONTRACT })).data).toBe((await client.getBlock({ blockNumber: 1n })).hash)
    await client.revert({ id })
  }
})

test.each(['berlin', 'london', 'shanghai', 'cancun', 'osaka', 'amsterdam'] as const)(
  'a chain on %s deploys with nothing filled in, and has a base fee only since London',
  async (hardfork) => {
    const { client } = await testChain({ hardfork })
    const hash = await client.sendTransaction({ data: '0x60016000f3' })
    const { contractAddress } = await client.getTransactionReceipt({ hash })
    expect(await client.getCode({ address: contractAddress ?? STRANGER })).toBe('0x00')
    expect((await client.getBlock()).baseFeePerGas).toBe(hardfork === 'berlin' ? null : 10n ** 9n)
  },
)

test.each<[object, string]>([
  [{ chainId: 0 }, 'Invalid chainId: expected a whole number above zero.'],
  [{ hardfork: 'frontier' }, 'Invalid hardfork: expected one of berlin, london,'],
  [{ gasLimit: 100n }, 'Invalid gasLimit: expected at least 21000 and less than 2^53.'],
  [{ now: () => Number.NaN }, 'Invalid now: it must return Unix seconds.'],
  [{ fork: 'ws://secret' }, 'Invalid fork: expected either a provider or an http or https URL.'],
  [{ forkUrl: 'x' }, 'Invalid options.forkUrl: this chain does not support it.'],
])('the options %o are refused', async (options, message) => {
  await expect(createChain(options)).rejects.toThrow(message)
})

test.each<[string, unknown[], string]>([
  ['eth_getBalance', ['0x12'], 'address'],
  ['eth_getBalance', [ALICE, 'newest'], 'block'],
  ['eth_getStorageAt', [ALICE, concat([pad('0x1'), '0x00'])], 'slot'],
  ['eth_sendTransaction', [{ to: BOB }], 'from'],
  ['eth_sendTransaction', [{ from: ALICE, value: '100' }], 'value'],
  ['eth_sendTransaction', [{ from: ALICE, value: -1 }], 'value'],
  ['eth_sendTransaction', [{ from: ALICE, data: '0xabc' }], 'data'],
  ['eth_sendTransaction', [{ from: ALICE, data: '0x01', input: '0x02' }], 'input'],
  ['eth_sendTransaction', [{ from: ALICE, chainId: '0x1' }], 'chainId'],
  ['eth_sendTransaction', [{ from: ALICE, gasPrice: '0x1', maxFeePerGas: '0x1' }], 'gasPrice'],
  ['eth_call', [{ accessList: [{ address: BOB, storageKeys: ['0x1'] }] }], 'accessList[0].storageKeys[0]'],
  ['eth_call', [{}, 'latest', { [BOB]: { storage: {} } }], `stateOverrides.${BOB}.storage`],
  ['eth_getLogs', [{ topics: [BOB] }], 'topics[0]'],
  ['eth_getLogs', [{ fromBlock: '0x2', toBlock: '0x1' }], 'fromBlock'],
  ['anvil_setNonce', [ALICE, toHex(2n ** 64n)], 'nonce'],
  ['anvil_mine', ['0xffffffffff'], 'blocks'],
  ['evm_setNextBlockTimestamp', [1], 'timestamp'],
])('%s with %j is refused, naming %s', async (method, params, field) => {
  const { ask } = await testChain()
  const error = { code: -32602, message: expect.stringContaining(`Invalid ${field}: `) }
  await expect(ask(method, ...params)).rejects.toMatchObject(error)
  expect(await ask('eth_blockNumber')).toBe('0x0')
})

test('a refused evm_mine leaves the time alone', async () => {
  const { client, ask } = await testChain()
  await expect(ask('evm_mine', { timestamp: Number(START) + 500, blocks: -1 })).rejects.toThrow('Invalid blocks')
  expect(await client.getBlock({ blockTag: 'pending' })).toMatchObject({ timestamp: START + 1n })
})

test.each(['eth_getProof', 'constructor'])('%s is no method', async (method) => {
  const { ask } = await testChain()
  await expect(ask(method)).rejects.toMatchObject({ code: -32601, message: `The method ${method} does not exist.` })
})

test('as on Anvil, an interval of 0 leaves mining to the caller, and logging can be switched', async () => {
  const { client } = await testChain()
  await client.setLoggingEnabled(false)
  await expect(client.setIntervalMining({ interval: 1 })).rejects.toThrow('no block is mined on a timer')
  expect(await client.getAutomine()).toBe(true)
  await client.setIntervalMining({ interval: 0 })
  expect(await client.getAutomine()).toBe(false)
})
