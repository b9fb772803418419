import { describe, expect, test } from 'vitest'
import { assemble, op, returnWord } from '../../property-tests/compiler/assemble.ts'
import {
  ABSENT,
  BLOCK,
  CONTRACTS,
  machineFor,
  type Scene,
  SENDER,
  sourceOf,
  transactionOf,
} from '../../property-tests/compiler/scene.ts'
import { NO_BYTES, toWord } from './bytes.ts'
import type { InvalidReason } from './errors.ts'
import { createMachine } from './machine.ts'
import type { Hardfork, Transaction } from './types.ts'

const [FIRST, SECOND] = CONTRACTS
const counter = assemble(op('SSTORE', 0n, op('ADD', 1n, op('SLOAD', 0n))), returnWord(op('SLOAD', 0n)))
const counting: Scene = { hardfork: 'prague', codes: [counter], gas: 1_000_000n }
const increment = transactionOf(counting)

describe.each(['osaka', 'amsterdam'] as const)('a transaction on %s', (hardfork) => {
  const invalid: [InvalidReason, Partial<Transaction>][] = [
    ['NONCE_TOO_LOW', { nonce: 0n }],
    ['NONCE_TOO_HIGH', { nonce: 2n }],
    ['INSUFFICIENT_FUNDS', { value: 10n ** 24n }],
    ['INTRINSIC_GAS_TOO_LOW', { gas: 11_999n }],
    ['GAS_LIMIT_TOO_HIGH', { gas: BLOCK.gasLimit + 1n }],
    ['FEE_CAP_BELOW_BASE_FEE', { gasPrice: 6n }],
    ['TIP_ABOVE_FEE_CAP', { maxFeePerGas: 10n, maxPriorityFeePerGas: 11n }],
    ['INITCODE_TOO_LARGE', { to: undefined, data: new Uint8Array(131_073), gas: 16_000_000n }],
    ['BLOB_FEE_CAP_TOO_LOW', { maxFeePerBlobGas: 0n, blobVersionedHashes: [`0x01${'00'.repeat(31)}`] }],
    ['MALFORMED', { authorizationList: [] }],
  ]

  test.each(invalid)('is refused as %s, and nothing of it is kept', async (reason, change) => {
    const machine = machineFor({ ...counting, hardfork }, 'hot')
    await machine.transact(increment, BLOCK)
    const before = machine.mark()
    await expect(machine.transact({ ...increment, ...change }, BLOCK)).rejects.toMatchObject({
      code: 'INVALID_TRANSACTION',
      reason,
      details: { reason },
    })
    expect(machine.writesSince(before).size).toBe(0)
  })

  test('pays the base fee and its tip for the gas it used, and the coinbase gets the tip', async () => {
    const machine = machineFor({ ...counting, hardfork }, 'hot')
    const { gasUsed } = await machine.transact({ ...increment, maxFeePerGas: 100n, maxPriorityFeePerGas: 2n }, BLOCK)
    expect(await machine.state.account(SENDER)).toMatchObject({ nonce: 1n, balance: 10n ** 24n - 9n * gasUsed })
    expect(await machine.state.account(BLOCK.coinbase)).toMatchObject({ balance: 2n * gasUsed })
  })

  test('has at most a fifth of what it spent refunded', async () => {
    const clearing: Scene = { hardfork, codes: [assemble(op('SSTORE', 1n, 0n), op('SSTORE', 2n ** 64n, 0n))] }
    const { gasUsed, gasRefunded } = await machineFor(clearing, 'hot').transact(transactionOf(clearing), BLOCK)
    expect(gasRefunded).toBe((gasUsed + gasRefunded) / 5n)
  })

  test('needs no nonce, fee or funds as a call, and keeps nothing', async () => {
    const machine = machineFor({ ...counting, hardfork }, 'hot')
    const start = machine.mark()
    const outcome = await machine.call({ ...increment, from: ABSENT, nonce: 9n, gasPrice: undefined }, BLOCK)
    expect(toWord(outcome.returnData)).toBe(1n)
    expect(machine.writesSince(start).size).toBe(0)
  })
})

test('a refusal says what was wrong and what to do', async () => {
  await expect(machineFor(counting, 'hot').transact({ ...increment, nonce: 4n }, BLOCK)).rejects.toThrow(
    "The transaction is invalid: nonce too high (got 4, next is 0). Use the sender's next nonce.",
  )
})

test.each<[Hardfork, Partial<Transaction>]>([
  ['berlin', { maxFeePerGas: 10n }],
  ['shanghai', { blobVersionedHashes: [] }],
  ['cancun', { authorizationList: [] }],
])('%s refuses the next type of transaction', async (hardfork, change) => {
  const machine = machineFor({ ...counting, hardfork }, 'hot')
  await expect(machine.transact({ ...increment, ...change }, BLOCK)).rejects.toMatchObject({
    reason: 'TYPE_NOT_SUPPORTED',
  })
})

test('a contract may be the sender, unless the machine is told to refuse that', async () => {
  const free = [
    { ...increment, from: FIRST, gasPrice: 0n },
    { ...BLOCK, baseFee: 0n },
  ] as const
  const options = { chainId: 1, hardfork: 'prague', source: sourceOf(counting) } as const
  expect(await createMachine(options).transact(...free)).toMatchObject({ status: 'success' })
  const strict = createMachine({ ...options, rejectContractSenders: true })
  await expect(strict.transact(...free)).rejects.toMatchObject({ reason: 'SENDER_NOT_EOA' })
})

test('a mark shows the state as it was, names what was written since, and can be gone back to again', async () => {
  const machine = machineFor(counting, 'hot')
  await machine.transact(increment, BLOCK)
  const mark = machine.mark()
  for (let round = 0; round < 2; round++) {
    await machine.transact(increment, BLOCK)
    await machine.setAccount(FIRST, { code: NO_BYTES })
    await machine.setSlot(ABSENT, 5n, 6n)
    const [then, now] = [machine.stateAt(mark), machine.state]
    expect([await then.slot(FIRST, 0n), await now.slot(FIRST, 0n)]).toEqual([1n, 2n])
    expect([await then.slot(ABSENT, 5n), await now.slot(ABSENT, 5n)]).toEqual([0n, 6n])
    expect([await then.code(FIRST, '0x'), await now.code(FIRST, '0x')]).toEqual([counter, NO_BYTES])
    expect(machine.writesSince(mark)).toEqual(
      new Map([
        [SENDER, new Set()],
        [FIRST, new Set([0n])],
        [BLOCK.coinbase, new Set()],
        [ABSENT, new Set([5n])],
      ]),
    )
    machine.revert(mark)
  }
})

test("a destroyed contract's storage no longer shows through from the source", async () => {
  const scene: Scene = { hardfork: 'shanghai', codes: [assemble(op('SELFDESTRUCT', 'CALLER'))] }
  const machine = machineFor(scene, 'hot')
  const mark = machine.mark()
  await machine.transact(transactionOf(scene), BLOCK)
  expect([await machine.stateAt(mark).slot(FIRST, 1n), await machine.state.slot(FIRST, 1n)]).toEqual([1n, 0n])
})

test('a machine refuses to start a run while another is waiting on its source', async () => {
  const machine = machineFor(
    counting,
    'hot',
    sourceOf(counting, (_, value) => Promise.resolve(value)),
  )
  const first = machine.transact(increment, BLOCK)
  await expect(machine.call(increment, BLOCK)).rejects.toThrow('A machine runs one thing at a time.')
  expect(await first).toMatchObject({ status: 'success' })
})

test.each(['never', 'always'] as const)(
  'a write is undone by a revert that follows a successful call, then and later, with compile: %s',
  async (compile) => {
    const call = (to: bigint | string, inputLength: bigint) => op('CALL', 'GAS', to, 0n, 0n, inputLength, 0n, 0n)
    const inner = Symbol()
    const code = assemble(
      ['CALLDATASIZE', { to: inner }, 'JUMPI', call('ADDRESS', 1n), returnWord(op('SLOAD', 1n))],
      [{ label: inner }, op('SSTORE', 1n, 99n), op('REVERT', 0n, op('MUL', 32n, call(BigInt(SECOND), 0n)))],
    )
    const scene: Scene = { hardfork: 'prague', codes: [code, counter] }
    const machine = machineFor(
      scene,
      compile,
      sourceOf(scene, (_, value) => Promise.resolve(value)),
    )
    const reverting = await machine.transact(transactionOf({ ...scene, data: Uint8Array.of(1) }), BLOCK)
    expect([reverting.status, reverting.returnData.length]).toEqual(['revert', 32])
    expect(toWord((await machine.transact(transactionOf(scene), BLOCK)).returnData)).toBe(1n)
    expect([await machine.state.slot(FIRST, 1n), await machine.state.slot(SECOND, 0n)]).toEqual([1n, 0n])
  },
)
