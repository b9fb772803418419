import { generateKeyPairSync, hash, sign } from 'node:crypto'
import { describe, expect, test } from 'vitest'
import { type Assembly, assemble, op, returnWord } from '../../property-tests/compiler/assemble.ts'
import { BLOCK, DELEGATOR, machineFor, type Scene, transactionOf } from '../../property-tests/compiler/scene.ts'
import { toWord } from './bytes.ts'
import { rulesOf } from './rules.ts'
import type { Hardfork, Transaction } from './types.ts'

const MAX_CODE_BYTES = 96 * 1024
const MAX_INIT_CODE_BYTES = 192 * 1024
/** An invalid authorization, which costs gas and is skipped. It sends a transaction through EthereumJS's `runTx`. */
const SET_CODE_FIELDS = {
  gasPrice: undefined,
  maxFeePerGas: 10n,
  authorizationList: [{ chainId: 9n, address: DELEGATOR, nonce: 0n, yParity: 0, r: 1n, s: 1n }],
}

/** EIP-7951's input: digest, r, s, x and y. */
function createP256Input(): Uint8Array {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const message = Buffer.from('message')
  const signature = sign('sha256', message, { key: privateKey, dsaEncoding: 'ieee-p1363' })
  const point = publicKey.export({ type: 'spki', format: 'der' }).subarray(-64)
  return Buffer.concat([hash('sha256', message, 'buffer'), signature, point])
}

test('arbos61 keeps the fast paths for storage, calls and transactions', () => {
  expect(rulesOf({ chainId: 4663, hardfork: 'arbos61' }).isClassic).toBe(true)
})

describe.each(['never', 'always'] as const)('arbos61 with compile: %s', (compile) => {
  function runCodes(hardfork: Hardfork, codes: Assembly[], fields: Partial<Transaction> = {}, block = BLOCK) {
    const scene: Scene = { hardfork, codes: codes.map((code) => assemble(code)) }
    return machineFor(scene, compile).transact({ ...transactionOf(scene), ...fields }, block)
  }
  const readWord = async (...parameters: Parameters<typeof runCodes>) =>
    toWord((await runCodes(...parameters)).returnData)

  test('runs CLZ, EIP-7702 delegations and the P-256 precompile', async () => {
    expect(await readWord('arbos61', [returnWord(op('CLZ', 1n))])).toBe(255n)
    expect(await readWord('arbos61', ['STOP', returnWord('ADDRESS')], { to: DELEGATOR })).toBe(BigInt(DELEGATOR))
    const verify = [
      op('CALLDATACOPY', 0n, 0n, 160n),
      op('STATICCALL', 'GAS', 0x100n, 0n, 160n, 160n, 32n),
      op('RETURN', 160n, 32n),
    ]
    expect(await readWord('arbos61', [verify], { data: createP256Input() })).toBe(1n)
  })

  describe.each([
    ['legacy', {}, 21_000n],
    ['set-code', SET_CODE_FIELDS, 46_000n],
  ])('a %s transaction', (_, fields, baseGas) => {
    test("may exceed EIP-7825's cap", async () => {
      const uncapped = { ...fields, gas: 32_000_000n }
      expect(await readWord('arbos61', [returnWord('GAS')], uncapped)).toBe(32_000_000n - baseGas - 2n)
      await expect(runCodes('osaka', ['STOP'], uncapped)).rejects.toMatchObject({ reason: 'GAS_LIMIT_TOO_HIGH' })
    })

    test('pays no calldata floor', async () => {
      const data = new Uint8Array(10_000).fill(1)
      const gas = baseGas + 16n * 10_000n
      expect((await runCodes('arbos61', ['STOP'], { ...fields, data, gas })).gasUsed).toBe(gas)
      expect((await runCodes('osaka', ['STOP'], { ...fields, data })).gasUsed).toBe(21_000n + 40n * 10_000n)
    })

    test('reads 1 from PREVRANDAO', async () => {
      expect(await readWord('arbos61', [returnWord('PREVRANDAO')], fields)).toBe(1n)
      expect(await readWord('osaka', [returnWord('PREVRANDAO')], fields)).toBe(BLOCK.prevRandao)
    })

    test('halts at BLOBBASEFEE, before and after the same code is cached for osaka', async () => {
      const errors = []
      for (const hardfork of ['arbos61', 'osaka', 'arbos61'] as const) {
        errors.push((await runCodes(hardfork, [returnWord('BLOBBASEFEE')], fields)).haltReason)
      }
      expect(errors).toEqual(['invalid opcode', undefined, 'invalid opcode'])
    })
  })

  test("PREVRANDAO is 1 in a Nitro node's block under an older rule set too", async () => {
    expect(await readWord('cancun', [returnWord('PREVRANDAO')], {}, { ...BLOCK, l1Number: 5n })).toBe(1n)
  })

  const deploy = (data: Uint8Array) => runCodes('arbos61', [], { to: undefined, data, gas: 32_000_000n })

  test('deploys code of up to 96 KB', async () => {
    const deployBytes = (count: number) => deploy(assemble(op('RETURN', 0n, BigInt(count))))
    expect((await deployBytes(MAX_CODE_BYTES)).status).toBe('success')
    expect((await deployBytes(MAX_CODE_BYTES + 1)).haltReason).toMatch(/exceeds maximum code size/)
  })

  test('runs init code of up to 192 KB, from a transaction and from CREATE', async () => {
    const tail = assemble('JUMPDEST', op('RETURN', 0n, 3n))
    const initCode = new Uint8Array(MAX_INIT_CODE_BYTES)
    initCode.set(assemble(op('JUMP', BigInt(initCode.length - tail.length))))
    initCode.set(tail, initCode.length - tail.length)
    expect((await deploy(initCode)).returnData).toHaveLength(3)
    await expect(deploy(new Uint8Array(MAX_INIT_CODE_BYTES + 1))).rejects.toMatchObject({
      reason: 'INITCODE_TOO_LARGE',
    })

    const create = (count: number) => runCodes('arbos61', [returnWord(op('CREATE', 0n, 0n, BigInt(count)))])
    expect(toWord((await create(MAX_INIT_CODE_BYTES)).returnData)).not.toBe(0n)
    expect((await create(MAX_INIT_CODE_BYTES + 1)).status).toBe('halt')
  })
})
