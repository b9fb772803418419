import * as fc from 'fast-check'
import { getContractAddress, pad, type RpcTransactionReceipt, toHex } from 'viem'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { TEST_ACCOUNTS } from '../../engine/chain/accounts.ts'
import { createChain } from '../../engine/chain/createChain.ts'
import { ZERO_ADDRESS } from '../../engine/chain/transactionRequest.ts'
import type { Provider } from '../../engine/provider.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { assertProperty } from '../seeded.ts'
import { deployUniswap } from '../uniswap.ts'
import { type RunningAnvil, startAnvil } from './anvil.ts'

const START = 2_000_000_000
const SENDERS = TEST_ACCOUNTS.slice(0, 3)
const CONTRACT_COUNT = 4
const SLOT_COUNT = 3
const contractAt = (index: number): Hex => pad(toHex(0xc0 + index), { size: 20 })
/** The last of them has no code, and no account until something pays it. */
const TARGETS = Array.from({ length: CONTRACT_COUNT + 1 }, (_, index) => contractAt(index))

const push = (byte: number): string => `60${byte.toString(16).padStart(2, '0')}`
const slot = fc.nat(SLOT_COUNT - 1).map(push)
const small = fc.nat(2).map(push)
const LOG_TOP = '5f5fa1'

/** A call to a later contract, so that every run ends. Whether it succeeded is logged. */
const callFrom = (index: number) =>
  fc
    .tuple(
      fc.constantFrom('f1', 'f1', 'f1', 'f4', 'fa'),
      fc.integer({ min: index + 1, max: CONTRACT_COUNT }),
      small,
      fc.constantFrom('5a', '5a', '617000'),
    )
    .map(
      ([opcode, target, value, gas]) =>
        `5f5f5f5f${opcode === 'f1' ? value : ''}${push(0xc0 + target)}${gas}${opcode}${LOG_TOP}`,
    )

const programOf = (index: number) =>
  fc
    .tuple(
      fc.array(
        fc.oneof(
          { weight: 4, arbitrary: callFrom(index) },
          { weight: 2, arbitrary: fc.tuple(small, slot).map(([value, key]) => `${value}${key}55`) },
          { weight: 2, arbitrary: slot.map((key) => `${key}54600101${key}55`) },
          slot.map((key) => `${key}54${LOG_TOP}`),
          fc
            .constantFrom('5f5c600101805f5d', '47', '42', '43', '48', '5a', '5f5f5ff0')
            .map((opcodes) => opcodes + LOG_TOP),
          // Reverts when the slot is odd, so that the same code succeeds in one transaction and fails in the next.
          slot.map((key) => `${key}546001161558600801575f5ffd5b`),
        ),
        { minLength: 1, maxLength: 6 },
      ),
      fc.constantFrom('', '', '', '5f5ffd', '5f5ffd', 'fe', '33ff'),
    )
    .map(([steps, ending]): Hex => `0x${steps.join('')}${ending}`)

const programs = fc.tuple(...Array.from({ length: CONTRACT_COUNT }, (_, index) => programOf(index)))

const transaction = fc
  .tuple(
    fc.record({
      from: fc.constantFrom(...SENDERS),
      value: fc.nat(3).map((wei) => toHex(wei)),
      gas: fc.oneof(fc.constant(1_000_000), fc.integer({ min: 70_000, max: 150_000 })).map((gas) => toHex(gas)),
    }),
    fc.oneof(
      { weight: 5, arbitrary: fc.record({ to: fc.constantFrom(contractAt(0), ...TARGETS) }) },
      fc.record({ data: programOf(-1) }),
    ),
  )
  .map(([common, target]) => ({ ...common, ...target }))

const fees = fc.constantFrom<object>(
  { gasPrice: toHex(3e9) },
  { maxFeePerGas: toHex(3e9), maxPriorityFeePerGas: toHex(7) },
  { gasPrice: toHex(2e9), accessList: [{ address: contractAt(1), storageKeys: [pad('0x0')] }] },
)

/** One fee for a whole block, so that both pools keep the order of arrival. */
const block = fc
  .tuple(fc.array(transaction, { minLength: 1, maxLength: 3 }), fees)
  .map(([list, fee]) => list.map((fields) => ({ ...fields, ...fee })))

const blocks = fc.array(block, { minLength: 1, maxLength: 4 })

const asker =
  (provider: Provider) =>
  (method: string, ...params: unknown[]): Promise<unknown> =>
    provider.request({ method, params })

async function install(provider: Provider, codes: Hex[]): Promise<void> {
  const ask = asker(provider)
  for (const [index, code] of codes.entries()) {
    await ask('anvil_setCode', contractAt(index), code)
    await ask('anvil_setBalance', contractAt(index), '0x4')
    await ask('anvil_setStorageAt', contractAt(index), '0x1', pad('0x2'))
  }
  await ask('anvil_setNextBlockBaseFeePerGas', toHex(1e9))
  await ask('evm_mine', START + 1)
}

/** Mines each list as a block, and gives the receipts without what depends on a hash. */
async function mine(provider: Provider, lists: object[][]): Promise<unknown[]> {
  const ask = asker(provider)
  await ask('evm_setAutomine', false)
  const receipts: unknown[] = []
  for (const list of lists) {
    for (const fields of list) await ask('eth_sendTransaction', fields)
    await ask('evm_mine', START + 10 * (Number(await ask('eth_blockNumber')) + 1))
    for (const receipt of (await ask('eth_getBlockReceipts', 'latest')) as RpcTransactionReceipt[]) {
      const { blockHash, transactionHash, blobGasPrice, blockTimestamp, logs, ...rest } = Object(receipt)
      receipts.push({ ...rest, logs: receipt.logs.map(({ blockHash, transactionHash, ...log }) => log) })
    }
  }
  expect(receipts).toHaveLength(lists.flat().length)
  return receipts
}

async function stateOf(provider: Provider): Promise<unknown> {
  const ask = asker(provider)
  const created = [...SENDERS, ...TARGETS].map((from) => getContractAddress({ from, nonce: 0n }))
  const describe = (address: Hex) =>
    Promise.all([
      address,
      ...['eth_getBalance', 'eth_getTransactionCount', 'eth_getCode'].map((method) => ask(method, address, 'latest')),
      ...Array.from({ length: SLOT_COUNT }, (_, key) => ask('eth_getStorageAt', address, toHex(key), 'latest')),
    ])
  return Promise.all([...SENDERS, ...TARGETS, ...created, ZERO_ADDRESS].map(describe))
}

const outcomeOf = async (provider: Provider, lists: object[][]) => ({
  receipts: await mine(provider, lists),
  state: await stateOf(provider),
})

let anvil: RunningAnvil
beforeAll(async () => {
  anvil = await startAnvil({ timestamp: START, order: 'fifo' })
})
afterAll(() => anvil.stop())

async function onFreshAnvil(check: () => Promise<void>): Promise<void> {
  const snapshot = await asker(anvil.provider)('evm_snapshot')
  await check().finally(() => asker(anvil.provider)('evm_revert', snapshot))
}

test('any nesting of calls and reverts gives the receipts, logs and state that it does on Anvil', async () => {
  await assertProperty(
    fc.property(programs, blocks, (codes, lists) =>
      onFreshAnvil(async () => {
        const chain = await createChain({ now: () => START })
        for (const provider of [chain, anvil.provider]) await install(provider, codes)
        expect(await outcomeOf(chain, lists)).toEqual(await outcomeOf(anvil.provider, lists))
      }),
    ),
    { numRuns: 80 },
  )
})

test('a lazy fork of Anvil goes on exactly as Anvil does', async () => {
  await assertProperty(
    fc.property(programs, blocks, blocks, (codes, before, after) =>
      onFreshAnvil(async () => {
        await install(anvil.provider, codes)
        await mine(anvil.provider, before)
        const fork = await createChain({ fork: anvil.url })
        expect(await outcomeOf(fork, after)).toEqual(await outcomeOf(anvil.provider, after))
      }),
    ),
    { numRuns: 15 },
  )
})

test('on a fork, a write is undone by its revert even after a nested call succeeded', () =>
  onFreshAnvil(async () => {
    const writeThenCallThenRevert = '0x60096001555f5f5f5f5f60c25af15f5ffd'
    const callThenLogSlot = `0x5f5f5f5f60c15af450600154${LOG_TOP}` as const
    await install(anvil.provider, [callThenLogSlot, writeThenCallThenRevert, '0x60015f55'])
    const steps = [[{ from: SENDERS[0], to: contractAt(0) }], [{ from: SENDERS[0], to: contractAt(0) }]]
    const untouched = { status: '0x1', logs: [{ topics: [pad('0x2')] }] }
    expect(await mine(await createChain({ fork: anvil.url }), steps)).toMatchObject([untouched, untouched])
  }))

test('swaps across the ticks of a real Uniswap pool go on a fork as they do on Anvil', () =>
  onFreshAnvil(async () => {
    await asker(anvil.provider)('evm_setAutomine', true)
    await asker(anvil.provider)('anvil_setBlockTimestampInterval', 1)
    const { swap } = await deployUniswap(anvil.provider)
    const trade = fc.record({
      zeroForOne: fc.boolean(),
      amountIn: fc.integer({ min: 15, max: 24 }).map((power) => 10n ** BigInt(power)),
    })
    await assertProperty(
      fc.property(fc.array(trade, { minLength: 2, maxLength: 6 }), async (trades) => {
        const lists = trades.map((one) => [{ ...swap(one), gas: toHex(3_000_000) }])
        const fork = await createChain({ fork: anvil.url })
        expect(await mine(fork, lists)).toEqual(await mine(anvil.provider, lists))
      }),
      { numRuns: 6 },
    )
  }))
