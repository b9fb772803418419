import { toFunctionSelector } from 'viem'
import { describe, expect, test } from 'vitest'
import { type Assembly, assemble, op, returnWord } from '../../property-tests/compiler/assemble.ts'
import { BLOCK, CONTRACTS, machineFor, type Scene, transactionOf } from '../../property-tests/compiler/scene.ts'
import { fromHex, toWord, wordToHex } from './bytes.ts'

const ON_ARBITRUM = { ...BLOCK, l1Number: 500n }

/** Calls an address, pays no heed to whether that worked, and returns the first word of the answer. */
const asking = (address: bigint, signature: string, kind = 'STATICCALL'): Assembly => [
  op('MSTORE', 0n, BigInt(toFunctionSelector(signature))),
  op(kind, 'GAS', address, 28n, 4n, 32n, 32n),
  op('RETURN', 32n, 32n),
]

describe.each(['never', 'always'] as const)('with compile: %s', (compile) => {
  function setUp(...codes: Assembly[]) {
    const scene: Scene = { hardfork: 'prague', codes: codes.map((code) => assemble(code)) }
    const machine = machineFor(scene, compile)
    const run = async (block: typeof BLOCK = ON_ARBITRUM) =>
      toWord((await machine.transact(transactionOf(scene), block)).returnData)
    return { machine, run }
  }

  test('NUMBER gives the L1 height in every transaction, and the plain height on other chains', async () => {
    const { run } = setUp(returnWord('NUMBER'))
    expect([await run(), await run(), await run(BLOCK)]).toEqual([500n, 500n, 1000n])
  })

  test('ArbSys gives the L2 height and the chain id, and is an empty account on other chains', async () => {
    const { run } = setUp(asking(0x64n, 'arbBlockNumber()'))
    expect([await run(), await run(BLOCK)]).toEqual([1000n, 0n])
    expect(await setUp(asking(0x64n, 'arbChainID()')).run()).toBe(1n)
  })

  test.each([
    [0x64n, 'arbOSVersion()', 'STATICCALL'],
    [0x64n, 'arbBlockNumber()', 'DELEGATECALL'],
    [0x6cn, 'getL1BaseFeeEstimate()', 'STATICCALL'],
  ])('%s cannot simulate %s by %s, though the contract ignores the failure', async (address, signature, kind) => {
    const { machine, run } = setUp([op('SSTORE', 0n, 1n), asking(address, signature, kind)])
    const start = machine.mark()
    await expect(run()).rejects.toMatchObject({
      code: 'CANNOT_SIMULATE',
      details: { address: wordToHex(address, 20), selector: toFunctionSelector(signature) },
    })
    expect(machine.writesSince(start).size).toBe(0)
  })

  test('a Stylus contract cannot be simulated', async () => {
    const { run } = setUp(asking(BigInt(CONTRACTS[1]), 'swap()'), fromHex('0xeff00000'))
    await expect(run()).rejects.toMatchObject({ details: { address: CONTRACTS[1] } })
  })

  test('the hash of a recent L1 block cannot be simulated', async () => {
    await expect(setUp(op('BLOCKHASH', 499n)).run()).rejects.toMatchObject({ code: 'CANNOT_SIMULATE' })
  })
})
