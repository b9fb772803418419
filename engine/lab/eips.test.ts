import { pad } from 'viem'
import { describe, expect, test } from 'vitest'
import { ForkId } from '../../schemas/lab.ts'
import { RUNNABLE_EIPS } from './eips.ts'
import { forkHas, isBefore, predecessorOf } from './forks.ts'
import { runBlock } from './runBlock.ts'

const ALICE = '0x00000000000000000000000000000000000a11ce'
const CONTRACT = '0x000000000000000000000000000000000000c0de'
const NOBODY = '0x000000000000000000000000000000000000dead'
const MODEXP = pad('0x05', { size: 20 })
const P256 = pad('0x0100', { size: 20 })
const DEPLOY_24577_BYTES = '0x646160015ff35f526005601b5ff015155f5260205ff3'

function runOne(transaction: object, baseHardfork: string, eips: number[] = []) {
  return runBlock({
    transactions: [{ from: ALICE, to: CONTRACT, ...transaction }],
    accounts: [{ address: CONTRACT, storage: [{ slot: '09', value: 'ff' }] }],
    fork: { baseHardfork, eips },
  })
}

const paid = (block) => Number(block.transactions[0].gasUsed)
const execution = (block) => Number(block.transactions[0].regularGas.execution)
const stateGas = (block) => Number(block.transactions[0].txStateGas ?? 0)
const unpaid = (block) => Number(block.gasUsed) > paid(block)
const error = (block) => block.error
const logCount = (block) => block.transactions[0].logs?.length ?? 0

const PROBES = [
  [2780, 'a transfer to self', { to: ALICE, value: '1' }, paid, 21_000, 12_000],
  [2780, 'a call with no value', {}, paid, 21_000, 15_000],
  [2780, 'a call with value', { value: '1' }, paid, 21_000, 21_000],
  [7708, 'the logs of a transfer', { value: '1' }, logCount, 0, 1],
  [7778, 'whether a block counts refunded gas', { code: '0x6000600955' }, unpaid, false, true],
  [7843, 'SLOTNUM', { code: '0x4b' }, error, 'invalid opcode', null],
  [7883, 'a small modexp', { to: MODEXP }, execution, 200, 500],
  [7951, 'a P-256 check', { to: P256 }, execution, 0, 6900],
  [8024, 'EXCHANGE', { code: '0x5f5f5fe88e' }, error, 'invalid opcode', null],
  [8037, 'a transfer to a new account', { to: NOBODY, value: '1' }, paid, 21_000, 204_600],
  [8037, 'a new slot', { code: '0x6001600155' }, (block) => execution(block) + stateGas(block), 22_106, 110_026],
  [8038, 'a cold SLOAD', { code: '0x600154' }, execution, 2103, 2103],
  [8038, 'a cold EXTCODESIZE', { code: '0x60ff3b' }, execution, 2603, 3103],
  [8038, 'rewriting a slot', { code: '0x6001600955' }, execution, 5006, 12_106],
] as const

describe('an EIP acts alike in its own fork and added to the one before', () => {
  test.each(PROBES)('EIP-%i: %s', async (eip, _, transaction, measure, before, after) => {
    const fork = ForkId.options.find((id) => forkHas(id, eip))
    expect(measure(await runOne(transaction, predecessorOf(fork)))).toBe(before)
    expect(measure(await runOne(transaction, fork))).toBe(after)
    expect(measure(await runOne(transaction, predecessorOf(fork), [eip]))).toBe(after)
  })

  test.each([
    ['00', 22_000],
    ['ab', 25_000],
  ])('EIP-7976: the floor for 100 bytes of %s', async (byte, before) => {
    const transaction = { data: byte.repeat(100) }
    expect(paid(await runOne(transaction, 'fusaka'))).toBe(before)
    expect(paid(await runOne(transaction, 'glamsterdam'))).toBe(15_000 + 6400)
    expect(paid(await runOne(transaction, 'fusaka', [7976]))).toBe(21_000 + 6400)
  })

  test('EIP-7778: the figures of clearing a slot', async () => {
    const figures = (block) => [paid(block), Number(block.gasUsed)]
    const clear = { code: '0x6000600955' }
    expect(figures(await runOne(clear, 'fusaka'))).toEqual([21_206, 21_206])
    expect(figures(await runOne(clear, 'fusaka', [7778]))).toEqual([21_206, 26_006])
    expect(figures(await runOne(clear, 'glamsterdam'))).toEqual([21_685, 27_106])
  })

  test('EIP-7954: 24577 bytes deploy', async () => {
    const deploy = { code: DEPLOY_24577_BYTES, gasLimit: '9000000' }
    expect((await runOne(deploy, 'fusaka')).transactions[0].returnValue).toBe(pad('0x00'))
    expect((await runOne(deploy, 'fusaka', [7954])).transactions[0].returnValue).toBe(pad('0x01'))
  })

  test('EIP-8246: a new contract that self-destructs to itself keeps its ETH', async () => {
    const balanceAfter = async (baseHardfork: string) => {
      // The first call creates the contract with 5 wei and stores its address. The second returns its balance.
      const code = '0x366012576130ff5f526002601e6005f05f555b5f54315f5260205ff3'
      const create = { from: ALICE, to: CONTRACT, code }
      const block = await runBlock({ transactions: [create, { ...create, data: '01' }], fork: { baseHardfork } })
      return BigInt(block.transactions[1].returnValue)
    }
    expect([await balanceAfter('fusaka'), await balanceAfter('glamsterdam')]).toEqual([0n, 5n])
  })
})

describe('naming EIPs', () => {
  // Writes and clears slots, pays a new account, creates a contract and self-destructs to another new account.
  const busy = {
    to: NOBODY,
    value: '9',
    data: '0x00ab',
    code: '0x6001600155600060015560008080806001608061fffff1600080600160019003f0506081ff',
  }

  test.each(ForkId.options)(
    'on %s each runs, changes nothing if the fork has it, or has a coded error',
    async (fork) => {
      const { transactions } = await runOne(busy, fork)
      for (const facts of RUNNABLE_EIPS) {
        const run = runOne(busy, fork, [facts.eip])
        if (isBefore(fork, facts.earliestFork)) await expect(run).rejects.toMatchObject({ code: 'unsupported_eip' })
        else if (!forkHas(fork, facts.eip)) expect((await run).error).toBeNull()
        else expect((await run).transactions).toEqual(transactions)
      }
    },
  )

  test("fusaka with all of glamsterdam's is priced as glamsterdam", async () => {
    const eips = RUNNABLE_EIPS.map(({ eip }) => eip)
    const { transactions } = await runOne(busy, 'glamsterdam')
    expect((await runOne(busy, 'fusaka', eips)).transactions).toEqual(transactions)
    expect((await runOne(busy, 'fusaka', [8037])).transactions).toEqual(transactions)
  })

  test('EIP-2780 without EIP-8037 charges no state gas for a new account', async () => {
    expect(paid(await runOne({ to: NOBODY, value: '1' }, 'fusaka', [2780]))).toBe(21_000)
  })
})

describe('provenance', () => {
  const provenanceOf = async (fork: string, eips?: number[]) => (await runOne({}, fork, eips)).provenance

  test.each([
    [' The-Merge ', 'paris', 'london'],
    ['shanghai', 'shapella', 'paris'],
    ['PRAGUE', 'pectra', 'dencun'],
    ['mainnet-el', 'fusaka', 'pectra'],
    ['amsterdam', 'glamsterdam', 'fusaka'],
  ])('reports %j as %s, after %s', async (alias, baseHardfork, predecessorForkId) => {
    expect(await provenanceOf(alias)).toMatchObject({ forkConfig: { baseHardfork }, predecessorForkId })
  })

  test('berlin has no predecessor and no EIPs of its own to describe', async () => {
    expect(Object.keys(await provenanceOf('berlin'))).toEqual([
      'engineVersion',
      'forkConfig',
      'stabilityRollup',
      'caveat',
      'asOf',
    ])
  })

  test.each([
    ['fusaka', [], [], [7883, 7951], 'firm'],
    ['fusaka', [8024, 7708, 8024], [7708, 8024], [7708, 8024], 'emerging'],
    ['glamsterdam', [8246, 7843], [7843], [7843], 'experimental'],
    ['glamsterdam', [7981], [], [2780, 7708, 7778, 7843, 7928, 7954, 7976, 8024, 8037, 8038], 'stabilizing'],
  ])('%s with %j keeps %j, describes %j and is %s', async (fork, named, eips, described, stabilityRollup) => {
    const perEip = described.map((eip) => ({ eip }))
    expect(await provenanceOf(fork, named)).toMatchObject({ forkConfig: { eips }, perEip, stabilityRollup })
  })

  test('an EIP that a named one needs is listed apart', async () => {
    expect(await provenanceOf('fusaka', [2780])).toMatchObject({ forkConfig: { eips: [2780] }, impliedEips: [7708] })
  })
})
