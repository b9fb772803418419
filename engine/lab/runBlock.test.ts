import { pad, toHex } from 'viem'
import { describe, expect, test } from 'vitest'
import { ForkId, RunBlockInput, RunBlockResult } from '../../schemas/lab.ts'
import { compilerStats } from '../evm/compiler/stats.ts'
import { runBlock } from './runBlock.ts'

const ALICE = '0x00000000000000000000000000000000000a11ce'
const BOB = '0x0000000000000000000000000000000000000b0b'
const CONTRACT = '0x000000000000000000000000000000000000c0de'
const ETH = 10n ** 18n
const REVERT = '0x60ab6000526001601ffd'
const COUNTER = returning('60005460010180600055')

const transfer = { from: ALICE, to: BOB }
const call = (code: string, fields = {}) => ({ from: ALICE, to: CONTRACT, code, ...fields })
const on = (baseHardfork: string, ...eips: number[]) => ({ baseHardfork, eips })

/** A program that returns the word which `opcodes` leave on the stack. */
function returning(opcodes: string): string {
  return `0x${opcodes}60005260206000f3`
}

async function run(input: RunBlockInput): Promise<RunBlockResult> {
  const result = await runBlock(RunBlockInput.parse(input))
  expect(RunBlockResult.parse(JSON.parse(JSON.stringify(result)))).toStrictEqual(result)
  return result
}

async function wordsOf(input: RunBlockInput): Promise<bigint[]> {
  return (await run(input)).transactions.map(({ returnValue }) => BigInt(returnValue))
}

describe('the context', () => {
  test.each([
    ['NUMBER', '43', 1n],
    ['TIMESTAMP', '42', 1n],
    ['SLOTNUM', '4b', 0n],
    ['CHAINID', '46', 1n],
    ['COINBASE', '41', 0xc1n],
    ['GASLIMIT', '45', 30_000_000n],
    ['GASPRICE', '3a', 10n],
    ['BASEFEE', '48', 1n],
    ['BLOBBASEFEE', '4a', 1n],
    ['PREVRANDAO', '44', 0n],
    ['BLOCKHASH', '600040', 0n],
    ['ORIGIN', '32', BigInt(ALICE)],
  ])('%s has its default', async (_, opcodes, word) => {
    expect(await wordsOf({ transactions: [call(returning(opcodes))] })).toEqual([word])
  })

  test.each(['0', '1920000', '12965000', `${2n ** 64n - 1n}`])('block %s runs on every fork', async (number) => {
    for (const fork of ForkId.options) {
      const input = { transactions: [call(returning('43'))], header: { number }, fork: on(fork) }
      expect(await wordsOf(input)).toEqual([BigInt(number)])
    }
  })

  test('a blank header number is the default, and others are echoed in canonical form', async () => {
    const header = { number: ' 007 ', timestamp: '', slotNumber: ' ' }
    const result = await run({ transactions: [transfer], header, fork: on('fusaka') })
    expect(result.header).toEqual({ number: '7', timestamp: '1', gasUsed: '21000' })
  })

  test('code at the beacon roots address finds the timestamp that the block stored', async () => {
    const to = '0x000F3df6D732807Ef1319fB7B8bB8522d0Beac02'
    const input = { transactions: [call(returning('600954'), { to })], header: { timestamp: '8200' } }
    expect(await wordsOf({ ...input, fork: on('dencun') })).toEqual([8200n])
    expect(await wordsOf({ ...input, fork: on('shapella') })).toEqual([0n])
  })

  test('the point evaluation precompile verifies a proof', async () => {
    const infinity = `c0${'00'.repeat(47)}`
    const versionedHash = '010657f37554c781402a22917dee2f75def7ab966d7b770905398eba3c444014'
    const verify = (y: string) => ({
      from: ALICE,
      to: pad('0x0a', { size: 20 }),
      data: `${versionedHash}${'00'.repeat(63)}${y}${infinity}${infinity}`,
    })
    const { transactions } = await run({ transactions: [verify('00'), verify('01')], fork: on('dencun') })
    expect(transactions.map(({ success }) => success)).toEqual([true, false])
  })
})

describe('the world', () => {
  const SELF_BALANCE = returning('47')
  const CALLER_BALANCE = returning('3331')

  test('installed code gets 1 ETH, unless its account lists a balance', async () => {
    expect(await wordsOf({ transactions: [call(SELF_BALANCE)] })).toEqual([ETH])
    const accounts = [{ address: CONTRACT, balance: '0x10', code: REVERT }]
    expect(await wordsOf({ transactions: [call(SELF_BALANCE)], accounts })).toEqual([16n])
  })

  test('all code is installed before the block, and the last for an address counts', async () => {
    const transactions = [{ from: ALICE, to: CONTRACT }, call(returning('6001')), call(returning('6002'))]
    expect(await wordsOf({ transactions })).toEqual([2n, 2n, 2n])
  })

  test('blank code installs nothing, and 0x installs an empty program', async () => {
    const accounts = [{ address: CONTRACT, code: REVERT }]
    expect((await run({ transactions: [call(' ')], accounts })).error).toBe('revert')
    expect((await run({ transactions: [call('0x')], accounts })).error).toBeNull()
  })

  test('a sender starts with 1 ETH more than all its transactions can cost', async () => {
    const transactions = [call(CALLER_BALANCE, { value: '5' }), call(CALLER_BALANCE, { value: '7', gasLimit: '50000' })]
    expect((await wordsOf({ transactions }))[0]).toBe(ETH + 7n + 500_000n)
  })

  test('a listed sender keeps its balance', async () => {
    const accounts = [{ address: ALICE, balance: '10000042' }]
    expect(await wordsOf({ transactions: [call(CALLER_BALANCE)], accounts })).toEqual([42n])
  })

  test('a sender listed without a balance is funded, and its nonces go on from the one it was given', async () => {
    const accounts = [{ address: ALICE, nonce: `${2n ** 64n - 3n}` }]
    const rich = { ...transfer, value: `${5n * ETH}` }
    expect((await run({ transactions: [rich, rich], accounts })).success).toBe(true)
    expect((await run({ transactions: [rich, rich, rich], accounts })).error).toBe(
      'transactions[2].from has used its last nonce (EIP-2681). Lower its nonce in accounts.',
    )
  })

  test('a listed sender keeps its delegation and its storage', async () => {
    const accounts = [
      { address: ALICE, code: `0xef0100${CONTRACT.slice(2)}`, storage: [{ slot: '00', value: '29' }] },
      { address: CONTRACT, code: COUNTER },
    ]
    expect(await wordsOf({ transactions: [{ from: ALICE, to: ALICE }], accounts })).toEqual([42n])
  })

  test('a sender that is not listed has no code, whatever a transaction installs there', async () => {
    expect((await run({ transactions: [call(REVERT, { to: ALICE })] })).success).toBe(true)
  })

  test('addresses and hex are trimmed, in any case, with or without 0x', async () => {
    const loose = { from: ` ${ALICE.slice(2).toUpperCase()}\n`, to: BOB.slice(2), value: ' 0xFF', data: 'aB ' }
    expect(await run({ transactions: [loose] })).toEqual(
      await run({ transactions: [{ ...transfer, value: '255', data: '0xab' }] }),
    )
  })
})

describe('a block', () => {
  test('state carries on, past a failed transaction', async () => {
    const result = await run({
      transactions: [
        call(COUNTER),
        call(REVERT, { to: BOB }),
        call('0xfe', { to: pad('0xbad0', { size: 20 }) }),
        call(COUNTER),
      ],
    })
    expect(result).toMatchObject({ success: false, error: 'revert' })
    expect(result.transactions.map(({ error, returnValue }) => [error, returnValue])).toEqual([
      [null, pad('0x01')],
      ['revert', '0xab'],
      ['invalid opcode', '0x'],
      [null, pad('0x02')],
    ])
  })

  test('no call sees another, whether they overlap or follow a refusal', async () => {
    const count = () => wordsOf({ transactions: [call(COUNTER), call(COUNTER)] })
    await run({ transactions: [call(COUNTER), call(COUNTER, { gasLimit: '1' })] })
    expect(await Promise.all([count(), count(), count()])).toEqual(Array(3).fill([1n, 2n]))
  })

  test.each(ForkId.options)('on %s hot code runs compiled, with the gas of its opcodes', async (fork) => {
    // Counts down from 50000, at 26 gas a round.
    const countdown = call('0x61c3505b6001900380600357', { gasLimit: '2000000' })
    const input = { transactions: [countdown, countdown], fork: on(fork) }
    const before = compilerStats().framesRunCompiled
    const { transactions } = await run(input)
    expect(compilerStats().framesRunCompiled).toBeGreaterThan(before)
    expect(transactions.map(({ regularGas }) => regularGas.execution)).toEqual(['1300003', '1300003'])
  })

  test('a recipient is judged as it was before the block', async () => {
    const paid = { ...transfer, value: '1' }
    const { transactions } = await run({
      transactions: [paid, paid, { from: CONTRACT, to: ALICE }],
      accounts: [{ address: BOB, balance: '0' }],
    })
    expect(transactions.map((tx) => tx.recipientPrestate)).toEqual(['created', 'created', 'existing'])
  })

  test('on glamsterdam it uses the larger of its regular and its state gas', async () => {
    expect((await run({ transactions: [{ ...transfer, value: '1' }, transfer] })).gasUsed).toBe('183600')
    expect((await run({ transactions: [transfer, transfer] })).gasUsed).toBe('30000')
  })

  test('regularGasDelta compares the successful transactions and has a column for each transaction', async () => {
    const deltaOf = async (...transactions) => (await run({ transactions, fork: on('london') })).regularGasDelta
    expect(await deltaOf(transfer, transfer)).toBeUndefined()
    expect(await deltaOf(transfer, call(REVERT))).toBeUndefined()
    expect(await deltaOf(transfer, call(REVERT), { ...transfer, data: '0x01' })).toEqual([
      { part: 'calldata', byTxIndex: ['0', '0', '16'] },
    ])
  })

  test('only the logs of EIP-7708 are decorated', async () => {
    // CREATE with 5 wei and the initcode ADDRESS SELFDESTRUCT, then an empty LOG0.
    const code = '0x6130ff5f526002601e6005f05f5fa0'
    const [tx] = (await run({ transactions: [call(code)], fork: on('fusaka', 7708) })).transactions
    expect(tx.decodedLogs.map(({ decoration }) => decoration)).toEqual([
      { kind: 'eth-transfer', from: CONTRACT, to: expect.any(String), valueWei: '5' },
      { kind: 'eth-burn', account: expect.any(String), valueWei: '5' },
      undefined,
    ])
    expect(tx.logs[2]).toEqual({ address: CONTRACT, topics: [], data: '0x' })
  })
})

describe('an invalid block', () => {
  test('is a result with no transactions and the default header', async () => {
    const { provenance, ...result } = await run({
      transactions: [transfer, { ...transfer, gasLimit: '14999' }],
      header: { number: '9', timestamp: '9', slotNumber: '9' },
    })
    expect(provenance.forkConfig).toEqual({ baseHardfork: 'glamsterdam', eips: [] })
    expect(result).toEqual({
      success: false,
      gasUsed: '0',
      gasUsedScope: 'block',
      header: { number: '1', timestamp: '1', gasUsed: '0' },
      transactions: [],
      error: 'transactions[1].gasLimit is 14999, below the intrinsic cost. Give at least 15000.',
      errorCode: 'unexpected',
    })
  })

  test.each([
    [
      'transactions[0].gasLimit is 16777217, above the cap of EIP-7825. Give at most 16777216.',
      { transactions: [{ ...transfer, gasLimit: '16777217' }], fork: on('fusaka') },
    ],
    [
      'transactions[1].gasLimit is 29979001, more than the block has left of its 30000000. Lower it.',
      { transactions: [transfer, { ...transfer, gasLimit: '29979001' }], fork: on('pectra') },
    ],
    [
      'transactions[0].data needs 16792216 gas, above the limit of 16777216. Send less data.',
      { transactions: [{ ...transfer, gasLimit: '30000000', data: '00'.repeat(2 ** 18) }] },
    ],
    [
      'transactions[0].from has code, so it cannot send (EIP-3607). Send from an account without code.',
      { transactions: [transfer], accounts: [{ address: ALICE, code: '0x00' }] },
    ],
    [
      'transactions[0].from has insufficient funds: 9999999 wei, where value and gas need 10000000. ' +
        'Raise its balance in accounts, or lower value or gasLimit.',
      { transactions: [transfer], accounts: [{ address: ALICE, balance: '9999999' }] },
    ],
    [
      `transactions[0] cannot run in a state that no chain could reach: ${CONTRACT} has a malformed EIP-7702 ` +
        'delegation. Give 0xef0100 and 20 bytes.',
      { transactions: [call('0xef010011')] },
    ],
    [
      'transactions[1] cannot run in a state that no chain could reach: the balances add up to more than 2^256-1 wei. ' +
        'Lower them.',
      {
        transactions: [transfer, call(returning('4131'))],
        accounts: [{ address: pad('0xc1', { size: 20 }), balance: `${2n ** 256n - 1n}` }],
      },
    ],
  ])('says why: %s', async (error, input) => {
    expect(await run(input)).toMatchObject({ error, errorCode: 'unexpected' })
  })
})

describe('bad input', () => {
  const tx = (fields) => ({ transactions: [transfer, { ...transfer, ...fields }] })
  const account = (fields) => ({ transactions: [transfer], accounts: [{ address: BOB, ...fields }] })
  const block = (fields) => ({ transactions: [transfer], ...fields })

  test.each([
    ['invalid_input', 'transactions[1].from', tx({ from: ' ' })],
    ['invalid_input', 'transactions[1].to', tx({ to: '' })],
    ['invalid_address', 'transactions[1].to', tx({ to: BOB.replace('0x', '0X') })],
    ['invalid_address', 'accounts[0].address', account({ address: ' ' })],
    ['invalid_bytecode', 'transactions[1].code', tx({ code: '0x600' })],
    ['invalid_bytecode', 'accounts[0].code', account({ code: '0xzz' })],
    ['bytecode_too_large', 'transactions[1].code', tx({ code: '00'.repeat(24_577) })],
    ['invalid_data', 'transactions[1].data', tx({ data: '0x00 00' })],
    ['invalid_value', 'transactions[1].value', tx({ value: '-1' })],
    ['invalid_value', 'transactions[1].value', tx({ value: '0x' })],
    ['invalid_value', 'accounts[0].balance', account({ balance: `${2n ** 256n}` })],
    ['invalid_nonce', 'accounts[0].nonce', account({ nonce: '1.5' })],
    ['invalid_nonce', 'accounts[0].nonce', account({ nonce: toHex(2n ** 64n) })],
    ['invalid_gas_limit', 'transactions[1].gasLimit', tx({ gasLimit: '0' })],
    ['invalid_gas_limit', 'transactions[1].gasLimit', tx({ gasLimit: '1e6' })],
    ['gas_limit_too_high', 'transactions[1].gasLimit', tx({ gasLimit: '30000001' })],
    ['invalid_storage', 'accounts[0].storage[0].slot', account({ storage: [{ slot: '0x1', value: '01' }] })],
    ['invalid_storage', 'accounts[0].storage[0].slot', account({ storage: [{ slot: '', value: '01' }] })],
    ['invalid_storage', 'accounts[0].storage[0].value', account({ storage: [{ slot: '01', value: '00'.repeat(33) }] })],
    ['invalid_header', 'header.number', block({ header: { number: '0x10' } })],
    ['invalid_header', 'header.timestamp', block({ header: { timestamp: `${2n ** 64n}` } })],
    ['slot_not_available', 'header.slotNumber', block({ header: { slotNumber: '0' }, fork: on('fusaka') })],
    ['unsupported_hardfork', 'fork.baseHardfork', block({ fork: on('istanbul') })],
    ['unknown_eip', 'fork.eips[1]', block({ fork: on('pectra', 7883, 7702) })],
    ['unknown_eip', 'fork.eips[0]', block({ fork: on('fusaka', 7981) })],
    ['unsupported_eip', 'fork.eips[0]', block({ fork: on('shapella', 7708) })],
  ])('%s names %s', async (code, field, input) => {
    await expect(run(input)).rejects.toMatchObject({
      code,
      details: { field },
      message: expect.stringContaining(field),
    })
  })

  test('a message gives the field, the cause and the next step', async () => {
    await expect(run(tx({ value: '1 ETH' }))).rejects.toThrow(
      'transactions[1].value is not a whole number from 0 to 2^256-1. ' +
        'Give wei in decimal or 0x hex, with no sign, point or unit.',
    )
  })

  test.each([
    ['an unknown field', block({ dryRun: true })],
    ['an unknown transaction field', tx({ dryRun: '1' })],
    ['an unknown fork field', block({ fork: { baseHardfork: 'fusaka', chainId: 1 } })],
    ['no transactions', { transactions: [] }],
    ['nine transactions', { transactions: Array(9).fill(transfer) }],
  ])('the schema refuses %s', (_, input) => {
    expect(RunBlockInput.safeParse(input).success).toBe(false)
  })
})
