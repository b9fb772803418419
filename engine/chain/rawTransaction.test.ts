import * as fc from 'fast-check'
import {
  concat,
  fromRlp,
  type Hex,
  keccak256,
  pad,
  parseGwei,
  slice,
  type TransactionSerializable,
  toHex,
  toRlp,
} from 'viem'
import { mnemonicToAccount } from 'viem/accounts'
import { expect, test } from 'vitest'
import { assertProperty } from '../../property-tests/seeded.ts'
import { TEST_MNEMONIC } from './accounts.ts'
import { ALICE, BOB, CONTRACT, COUNTER, testChain } from './testChain.ts'

const account = mnemonicToAccount(TEST_MNEMONIC)
const common = { chainId: 31337, to: BOB, value: 5n, gas: 100_000n, data: '0x00ff' } as const
const gasPrice = parseGwei('2')
const fees = { maxFeePerGas: gasPrice, maxPriorityFeePerGas: 1n }
const accessList = [{ address: CONTRACT, storageKeys: [pad('0x1')] }]
const blobVersionedHashes = [pad('0x01', { dir: 'right' })]
const authorization = await account.signAuthorization?.({ address: CONTRACT, chainId: 31337, nonce: 1 })
const blobTransaction = { ...common, ...fees, type: 'eip4844', blobVersionedHashes, maxFeePerBlobGas: 1n } as const

test.each<TransactionSerializable>([
  { ...common, type: 'legacy', gasPrice },
  { ...common, type: 'legacy', gasPrice, chainId: undefined },
  { ...common, type: 'eip2930', gasPrice, accessList },
  { ...common, ...fees, type: 'eip1559', accessList },
  blobTransaction,
  { ...common, ...fees, type: 'eip7702', authorizationList: authorization ? [authorization] : [] },
])('a signed $type transaction is mined once, under its real hash and sender', async (transaction) => {
  const { client } = await testChain()
  const serializedTransaction = await account.signTransaction(transaction)
  const hash = await client.sendRawTransaction({ serializedTransaction })
  expect(hash).toBe(keccak256(serializedTransaction))
  expect(await client.getTransactionReceipt({ hash })).toMatchObject({ status: 'success', from: ALICE })
  const { data, authorizationList, ...fields } = transaction
  expect(await client.getTransaction({ hash })).toMatchObject({ ...fields, input: data })
  await expect(client.sendRawTransaction({ serializedTransaction })).rejects.toThrow('nonce too low')
})

test('a transaction that carries its blobs is known by the hash it has without them', async () => {
  const { ask } = await testChain()
  const bare = await account.signTransaction(blobTransaction)
  const wrapped = concat(['0x03', toRlp([fromRlp(slice(bare, 1)), ['0x01'], ['0x02'], ['0x03']])])
  expect(await ask('eth_sendRawTransaction', wrapped)).toBe(keccak256(bare))
})

test('a local account can delegate to a contract, with viem filling in the rest', async () => {
  const { client } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: COUNTER })
  const signed = await client.signAuthorization({ account, contractAddress: CONTRACT, executor: 'self' })
  const { logs } = await client.sendTransactionSync({ account, to: ALICE, authorizationList: [signed] })
  expect(logs).toMatchObject([{ address: ALICE }])
})

test('a transaction signed for another chain is refused', async () => {
  const { ask } = await testChain()
  await expect(
    ask('eth_sendRawTransaction', await account.signTransaction({ ...common, ...fees, chainId: 1 })),
  ).rejects.toThrow('Invalid raw transaction: invalid chain id: it is signed for 1 and this chain is 31337.')
})

test('no change to a signed transaction is taken as coming from its signer', async () => {
  const { client, ask } = await testChain()
  const raw: Hex = await account.signTransaction({ ...common, ...fees, accessList })
  const bytes = Buffer.from(raw.slice(2), 'hex')
  await assertProperty(
    fc.property(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (position, flip) => {
      const changed = toHex(bytes.map((byte, index) => (index === position ? byte ^ flip : byte)))
      await expect(ask('eth_sendRawTransaction', changed)).rejects.toMatchObject({ name: 'RpcError' })
    }),
    { numRuns: 300 },
  )
  expect(await client.getTransactionCount({ address: ALICE })).toBe(0)
})
