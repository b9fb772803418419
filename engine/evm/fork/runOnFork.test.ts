import { keccak256, pad, toHex } from 'viem'
import { expect, test, vi } from 'vitest'
import type { Hex } from '../../../schemas/primitives.ts'
import { Witness } from '../../../schemas/witness.ts'
import { ALICE, atDistance, CONTRACT, returning, STRANGER, testChain } from '../../chain/testChain.ts'
import type { Provider } from '../../provider.ts'
import { CannotSimulateError } from '../errors.ts'
import { createMachine } from '../machine.ts'
import type { BlockContext, Machine } from '../types.ts'
import { runOnFork } from './runOnFork.ts'
import { runOnWitness } from './runOnWitness.ts'

const rules = { chainId: 31337, hardfork: 'prague' } as const
const block: BlockContext = {
  number: 2n,
  timestamp: 2n,
  gasLimit: 10n ** 7n,
  baseFee: 0n,
  coinbase: ALICE,
  prevRandao: 0n,
}
const callTo = (to: Hex, dataLength = 0) => ({
  from: ALICE,
  to,
  data: new Uint8Array(dataLength),
  value: 0n,
  gas: 10n ** 6n,
})

/** With no calldata it opens its gate, slot 0. With any, it reverts unless that is open, and follows a list from slot 1. */
const GATED_LIST = '0x3660095760015f55005b5f546012575f5ffd5b60015b548060155700'
const LIST_LENGTH = 20

async function node() {
  const { client, provider } = await testChain()
  await client.setCode({ address: CONTRACT, bytecode: GATED_LIST })
  for (let index = 1; index < LIST_LENGTH; index++) {
    await client.setStorageAt({ address: CONTRACT, index, value: pad(toHex(index + 1)) })
  }
  await client.mine({ blocks: 1 })
  return { client, provider }
}

const onFork = <T>(provider: Provider, run: (machine: Machine) => Promise<T>) =>
  runOnFork({ ...rules, provider, blockNumber: 1n }, run)

/** The second step needs the first, and a second machine looks back at the state before both. */
async function plan(machine: Machine) {
  const start = machine.mark()
  const opened = await machine.transact(callTo(CONTRACT), block)
  if (opened.status !== 'success') throw new Error('The gate stayed shut.')
  const { status, gasUsed } = await machine.transact(callTo(CONTRACT, 1), block)
  const before = await createMachine({ ...rules, source: machine.stateAt(start) }).call(callTo(CONTRACT, 1), block)
  return { status, gasUsed, statusBefore: before.status }
}

test('on a node in this process the run is made once, and the witness is what it read', async () => {
  const run = vi.fn(plan)
  const { result, witness, code } = await onFork((await node()).provider, run)
  expect(run).toHaveBeenCalledOnce()
  expect(result).toMatchObject({ status: 'success', statusBefore: 'revert' })
  expect(Object.keys(Witness.parse(witness).accounts)).toEqual([CONTRACT, ALICE])
  expect(Object.keys(witness.slots[CONTRACT] ?? {})).toHaveLength(LIST_LENGTH + 1)
  expect(code).toEqual({ [keccak256(GATED_LIST)]: GATED_LIST })
})

test.each([
  [[], 6],
  [['eth_createAccessList', 'eth_getProof'], LIST_LENGTH + 4],
])('a distant node that lacks %j gives the same bytes in %i round trips at most', async (lacks, mostTrips) => {
  const { provider } = await node()
  const expected = JSON.stringify(await onFork(provider, plan), (_, value) =>
    typeof value === 'bigint' ? `${value}` : value,
  )
  const distant = atDistance(provider, lacks)
  for (const _ of ['cold', 'with the code cached']) {
    const run = await onFork(distant, plan)
    expect(JSON.stringify(run, (_, value) => (typeof value === 'bigint' ? `${value}` : value))).toBe(expected)
    expect(distant.trips.splice(0).length).toBeLessThanOrEqual(mostTrips)
  }
})

test('a run with the purpose of an earlier one takes one round trip, and sees the state as it is now', async () => {
  const { client, provider } = await node()
  const distant = atDistance(provider, ['eth_createAccessList', 'eth_getProof'])
  const at = (blockNumber, provider) => runOnFork({ ...rules, provider, blockNumber, purpose: 'list' }, plan)
  const cutListAt = async (index, next) => {
    await client.setStorageAt({ address: CONTRACT, index, value: pad(toHex(next)) })
    await client.mine({ blocks: 1 })
    distant.trips.splice(0)
  }
  await at(1n, distant)
  await at(1n, distant)

  await cutListAt(5, 0)
  const shorter = await at(2n, distant)
  expect(distant.trips).toHaveLength(1)
  expect(Object.keys(shorter.witness.slots[CONTRACT])).toHaveLength(6)
  expect(shorter).toEqual(await at(2n, provider))

  await cutListAt(5, 99)
  expect(await at(3n, distant)).toEqual(await at(3n, provider))
})

test('hints that are false or malformed change nothing', async () => {
  const { provider } = await node()
  const lies: Record<string, unknown> = {
    eth_createAccessList: { accessList: [null, { address: 7 }, { address: STRANGER, storageKeys: ['0x1', {}] }] },
    debug_traceCall: { [CONTRACT]: { code: '0x00', storage: { [pad('0x1')]: pad('0x0') } }, nonsense: null },
  }
  const liar: Provider = { request: async (request) => lies[request.method] ?? provider.request(request) }
  expect(await onFork(atDistance(liar), plan)).toEqual(await onFork(provider, plan))
})

test('code is not fetched again when a proof confirms it, and is when it has changed', async () => {
  const { client, provider } = await node()
  const proving = atDistance({
    async request({ method, params }) {
      if (method !== 'eth_getProof') return provider.request({ method, params })
      return {
        nonce: '0x0',
        balance: '0x0',
        codeHash: keccak256((await client.getCode({ address: CONTRACT })) ?? '0x'),
      }
    },
  })
  const read = (machine: Machine) => Promise.resolve(machine.state.account(CONTRACT))
  const first = await onFork(proving, read)
  expect(await onFork(proving, read)).toEqual(first)
  expect(proving.trips.at(-1)).toEqual(['eth_getProof'])
  await client.setCode({ address: CONTRACT, bytecode: '0x00' })
  await client.mine({ blocks: 1 })
  const { result } = await runOnFork({ ...rules, provider: proving, blockNumber: 2n }, read)
  expect(result?.codeHash).toBe(keccak256('0x00'))
})

test('an error comes through only if the true state causes it', async () => {
  const { client, provider } = await node()
  const askArbGasInfoIfSlotIsZero = '0x5f54600d575f5f5f5f606c5afa5b'
  const run = (machine: Machine) => machine.transact(callTo(STRANGER), { ...block, l1Number: 1n })
  await client.setCode({ address: STRANGER, bytecode: askArbGasInfoIfSlotIsZero })
  await expect(onFork(atDistance(provider), run)).rejects.toBeInstanceOf(CannotSimulateError)
  await client.setStorageAt({ address: STRANGER, index: 0, value: pad('0x1') })
  expect((await onFork(atDistance(provider), run)).result.status).toBe('success')
})

test.each([
  ['in this process', (provider: Provider) => provider],
  ['at a distance', atDistance],
])('a failed or senseless read %s fails the run, even one that catches it', async (_, place) => {
  const { provider } = await node()
  for (const answer of [() => Promise.reject(new Error('down')), async () => null, async () => '12']) {
    const broken = place({
      request: (request) => (request.method === 'eth_getStorageAt' ? answer() : provider.request(request)),
    })
    await expect(onFork(broken, (machine) => plan(machine).catch(() => 'swallowed'))).rejects.toMatchObject({
      code: 'FORK_READ_FAILED',
      message: 'The node gave no usable answer to eth_getStorageAt. Check the node and try again.',
    })
  }
})

test('a witness repeats its run, and the loss of any part of it is noticed', async () => {
  const { client, provider } = await node()
  await client.setCode({ address: STRANGER, bytecode: returning('600140') })
  const run = async (machine: Machine) => [await plan(machine), await machine.call(callTo(STRANGER), block)]
  const { result, witness, code } = await onFork(provider, run)
  const whole = { ...rules, witness, code: (hash: Hex) => code[hash] }
  expect(await runOnWitness(whole, run)).toEqual(result)

  const partial = Object.keys(witness).map((part) => ({ ...whole, witness: { ...witness, [part]: {} } }))
  for (const options of [...partial, { ...whole, code: () => undefined }]) {
    const swallowing = (machine: Machine) => run(machine).catch(() => 'swallowed')
    await expect(runOnWitness(options, swallowing)).rejects.toMatchObject({ code: 'WITNESS_INCOMPLETE' })
  }
})

test('with no hints, checks that a zero would fail do not cost a round trip each', async () => {
  const { client, provider } = await node()
  const slots = Array.from({ length: 10 }, (_, index) => 0x80 + 2 * index)
  const requireNonZero = (slot: number): string => `60${slot.toString(16)}5458600801575f5ffd5b`
  await client.setCode({ address: STRANGER, bytecode: `0x${slots.map(requireNonZero).join('')}` })
  for (const index of slots) await client.setStorageAt({ address: STRANGER, index, value: pad('0x1') })
  const distant = atDistance(provider, ['eth_createAccessList'])
  const { result, witness } = await onFork(distant, (machine) => machine.transact(callTo(STRANGER), block))
  expect(result.status).toBe('success')
  expect(Object.keys(witness.slots[STRANGER] ?? {}).map(Number)).toEqual(slots)
  expect(distant.trips.length).toBeLessThanOrEqual(5)
})
