import { pad, toEventSelector, toFunctionSelector } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { describe, expect, test } from 'vitest'
import { checkCase } from '../../property-tests/conformance/stateTest.ts'
import { ForkId } from '../../schemas/lab.ts'
import { compilerStats } from '../evm/compiler/stats.ts'
import { describeCapabilities } from './describeCapabilities.ts'
import { generateArtifact } from './generateArtifact.ts'
import { inspectArtifact } from './inspectArtifact.ts'
import { runBlock } from './runBlock.ts'
import { runBytecode } from './runBytecode.ts'
import { runTransaction } from './runTransaction.ts'

const ALICE = '0x00000000000000000000000000000000000a11ce'
const BOB = '0x0000000000000000000000000000000000000b0b'
const CONTRACT = '0x000000000000000000000000000000000000c0de'
const FUSAKA = { baseHardfork: 'fusaka' }
const ENDLESS = '0x5b600056'
/** Sends 7 wei to Bob. */
const PAY_BOB = '0x60006000600060006007610b0b5af1'
const signer = privateKeyToAccount(pad('0x01'))
const call = (code: string, fields = {}) => ({ from: ALICE, to: CONTRACT, code, ...fields })

test('the catalogue introduces 62 EIPs, each with a name', () => {
  expect(describeCapabilities().eipIntroductions.filter(({ name }) => name)).toHaveLength(62)
})

describe('bytecode', () => {
  test('takes calldata and value, reads both base fees, and ends with the same stack when traced', async () => {
    for (const trace of [false, true]) {
      const { finalStack } = await runBytecode({ bytecode: '0x3634484a', data: '0xabcd', value: '9', trace })
      expect(finalStack).toEqual(['0x2', '0x9', '0x0', '0x1'])
    }
  })

  test('a trace past the ceiling is refused, unless a page of it is asked for', async () => {
    const input = { bytecode: ENDLESS, gasLimit: '48000', trace: true }
    await expect(runBytecode(input)).rejects.toMatchObject({ code: 'trace_too_long' })
    expect(await runBytecode({ ...input, page: { offset: 11_000, limit: 1 } })).toMatchObject({
      steps: [{ op: 'JUMP' }],
      cut: [{ path: 'steps', offset: 11_000, shown: 1, total: 12_001 }],
    })
  })

  test('a long return value is cut, with a mark', async () => {
    const { cut } = await runBytecode({ bytecode: '0x620200005ff3' })
    expect(cut).toEqual([{ path: 'returnValue', offset: 0, shown: 131_074, total: 262_146 }])
  })

  test.each(ForkId.options)('a hot loop runs compiled on %s', async (baseHardfork) => {
    const before = compilerStats().framesRunCompiled
    await runBytecode({ bytecode: ENDLESS, fork: { baseHardfork } })
    expect(compilerStats().framesRunCompiled).toBeGreaterThan(before)
  })
})

describe('transactions', () => {
  test('a fee-market transaction pays the base fee and its tip', async () => {
    const { returnValue } = await runTransaction(
      call('0x3a5f5260205ff3', { maxFeePerGas: '50', maxPriorityFeePerGas: '3' }),
    )
    expect(BigInt(returnValue)).toBe(4n)
  })

  test('a signed blob transaction runs and is inspected, and one for another chain is only inspected', async () => {
    const hash = pad('0x01', { dir: 'right' })
    const fields = {
      to: CONTRACT,
      gas: 99_999n,
      nonce: 4,
      maxFeePerGas: 9n,
      maxFeePerBlobGas: 1n,
      blobVersionedHashes: [hash],
    }
    const [raw, foreign] = await Promise.all([1, 4663].map((chainId) => signer.signTransaction({ ...fields, chainId })))
    expect(await runTransaction({ raw, code: '0x5f495f5260205ff3' })).toMatchObject({
      returnValue: hash,
      blobGasUsed: '131072',
    })
    expect((await runTransaction({ raw: foreign })).error).toMatch(/^raw is signed for chain 4663/)
    const { details } = await inspectArtifact({ kind: 'typed-transaction', artifact: foreign })
    expect(details).toMatchObject({ type: 3, chainId: '4663', sender: signer.address.toLowerCase() })
  })

  test.each([
    [{ nonce: '1', accounts: [{ address: ALICE, nonce: '2' }] }, /^nonce is 1, but the sender's is 2/],
    [{ accessList: [{ address: BOB, storageKeys: ['0x01'] }] }, /^accessList\[0\] is malformed/],
    [{ gasPrice: '0' }, /^gasPrice is 0, below the base fee/],
    [{ maxFeePerGas: '2', maxPriorityFeePerGas: '3' }, /^The transaction is malformed/],
    [{ blobVersionedHashes: [pad('0x02')] }, /^The transaction is malformed/],
  ])('one that no block could hold is a result that says why: %j', async (fields, error) => {
    const result = await runTransaction({ from: ALICE, to: BOB, ...fields })
    expect(result).toMatchObject({ errorCode: 'unexpected', error: expect.stringMatching(error) })
  })

  test('a block creates contracts and credits withdrawals', async () => {
    const { stateDiff, transactions } = await runBlock({
      transactions: [{ from: ALICE, data: '0x60015ff3' }],
      withdrawals: [{ address: BOB, amount: '2' }],
      explain: ['stateDiff'],
    })
    expect(stateDiff).toContainEqual({ address: BOB, balance: { before: '0', after: '2000000000' } })
    expect(stateDiff.find(({ address }) => address === transactions[0].createdAddress).code.after).toBe('0x00')
  })
})

describe('explanations', () => {
  test('ETH that a frame moved counts once, and not at all if its caller reverts', async () => {
    const movements = async (code: string) =>
      (await runTransaction(call(code, { explain: ['tokenMovements'] }))).tokenMovements
    expect(await movements(PAY_BOB)).toEqual([{ standard: 'ETH', from: CONTRACT, to: BOB, amount: '7' }])
    expect(await movements(`${PAY_BOB}5f5ffd`)).toEqual([])
  })

  test("a revert is decoded by the caller's ABI", async () => {
    const bytecode = `0x63${toFunctionSelector('Short(uint256)').slice(2)}5f5260076020526024601cfd`
    const { callTree } = await runBytecode({ bytecode, explain: ['callTree'], abi: ['error Short(uint256 by)'] })
    expect(callTree).toMatchObject([{ error: 'revert', revertReason: { name: 'Short', args: ['7'] } }])
    await expect(runBytecode({ bytecode, abi: ['nonsense'] })).rejects.toMatchObject({ code: 'invalid_abi' })
  })

  test('a list that is returned is one value', async () => {
    const { callTree } = await runBytecode({
      bytecode: '0x60205f5260026020526007604052600860605260805ff3',
      data: toFunctionSelector('ids()'),
      explain: ['callTree'],
      abi: ['function ids() returns (uint256[])'],
    })
    expect(callTree[0].returned).toEqual([['7', '8']])
  })

  test.each(['uint256 a, uint256 indexed b', 'uint256, uint256 indexed'])(
    'the event (%s) keeps its order',
    async (fields) => {
      const bytecode = `0x60075f5260087f${toEventSelector('Pair(uint256,uint256)').slice(2)}60205fa2`
      const { callTree } = await runBytecode({ bytecode, explain: ['callTree'], abi: [`event Pair(${fields})`] })
      expect(callTree[0].events[0].event.args).toEqual(['7', '8'])
    },
  )

  test('a call shows the input that it had, whatever its caller writes there later', async () => {
    const { callTree } = await runBytecode({
      bytecode: '0x60aa5f535f5f60015f610b0b5afa60bb5f53',
      explain: ['callTree'],
    })
    expect(callTree[1]).toMatchObject({ depth: 1, type: 'STATICCALL', to: BOB, input: '0xaa' })
  })

  test('calls that pass more data than an explanation may hold are refused', async () => {
    const input = { bytecode: '0x5b5f5f620400005f610b0b5afa505f56', explain: ['callTree'] }
    await expect(runBytecode(input)).rejects.toMatchObject({ code: 'out_of_memory' })
  })

  test('a comparison names the results, opcodes and first step that differ', async () => {
    const { comparison } = await runBytecode({
      bytecode: '0x600960055500',
      fork: FUSAKA,
      compareWith: { baseHardfork: 'amsterdam' },
    })
    expect(comparison.differences).toContainEqual({ path: 'gasUsed', base: '22106', other: '110026' })
    expect(comparison.gasByOpcode).toEqual([
      { op: 'SSTORE', base: { count: 1, gas: '22100' }, other: { count: 1, gas: '110020' } },
    ])
    expect(comparison.firstDivergence).toMatchObject({ step: 2, base: { op: 'SSTORE' } })
  })
})

describe('artifacts', () => {
  test('an access list names what the transaction touched, and its price with the list', async () => {
    const input = { kind: 'access-list', transactions: [call('0x600154610b0b3133316001310000')], fork: FUSAKA }
    const { accessList, gasUsed, gasUsedWithAccessList } = await generateArtifact(input)
    expect(accessList).toEqual([
      { address: BOB, storageKeys: [] },
      { address: CONTRACT, storageKeys: [pad('0x01')] },
    ])
    // Each cold access saves 100, and listing the recipient, which was warm, costs 2400.
    expect(Number(gasUsedWithAccessList) - Number(gasUsed)).toBe(2200)
  })

  test.each(ForkId.options)('a state test of %s passes the conformance runner', async (baseHardfork) => {
    const transactions = [call(`${PAY_BOB}600155600040600255`, { accessList: [{ address: BOB }] })]
    const { stateTest } = await generateArtifact({ kind: 'state-test', transactions, fork: { baseHardfork } })
    const [[fork, [expected]]] = Object.entries(stateTest.lab.post)
    expect(await checkCase(stateTest.lab, fork, expected, 'never')).toBeUndefined()
  })

  test('accounts out of order, a high s, a repeated request type and a missing signature each break the structure', async () => {
    const { bal } = await generateArtifact({ transactions: [call('0x00')] })
    const highS = { chainId: '0x1', address: BOB, nonce: '0x0', yParity: '0x0', r: '0x01', s: `0x${'e'.repeat(64)}` }
    for (const input of [
      { artifact: bal.toReversed() },
      { kind: 'authorization-list', artifact: highS },
      { kind: 'execution-requests', artifact: Array(2).fill({ type: '0x01', data: '0xaa' }) },
      { kind: 'typed-transaction', artifact: `0x02dd018080808094${BOB.slice(2)}8080c0` },
    ]) {
      expect(await inspectArtifact(input), input.kind).toMatchObject({ wellFormed: true, structureOk: false })
    }
  })
})
