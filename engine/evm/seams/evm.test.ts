import { createAddressFromString } from '@ethereumjs/util'
import { expect, test } from 'vitest'
import { assemble, op, repeat } from '../../../property-tests/compiler/assemble.ts'
import { CONTRACTS, type Scene, sourceOf, vmFor } from '../../../property-tests/compiler/scene.ts'
import { compilerStats } from '../compiler/stats.ts'
import { commonOf } from '../rules.ts'

const to = createAddressFromString(CONTRACTS[0])

test('a step listener sees every instruction, because a traced run is not compiled', async () => {
  const { evm } = vmFor({ hardfork: 'prague', codes: [] }, 'always')
  const code = assemble(repeat(3n), 7n)
  const compiled = await evm.runCall({ to, code })
  const before = compilerStats().framesRunCompiled
  let steps = 0
  evm.events?.on('step', () => void steps++)
  const traced = await evm.runCall({ to, code })
  expect([steps, compilerStats().framesRunCompiled - before]).toEqual([1 + 3 * 7 + 2, 0])
  expect(traced.execResult.executionGasUsed).toBe(compiled.execResult.executionGasUsed)
  expect(compiled.execResult.runState?.stack.getStack()).toEqual([7n])
})

test('a read that throws in a nested call undoes the writes of every frame', async () => {
  const call = op('CALL', 'GAS', BigInt(CONTRACTS[1]), 0n, 0n, 0n, 0n, 0n)
  const scene: Scene = { hardfork: 'prague', codes: [assemble(op('SSTORE', 0n, 1n), call), assemble(op('SLOAD', 9n))] }
  const source = sourceOf(scene, (read, value) => (read.endsWith(' 9') ? Promise.reject(new Error('Gone.')) : value))
  const { evm, stateManager } = vmFor(scene, 'hot', source)
  await expect(evm.runCall({ to })).rejects.toThrow('Gone.')
  expect(await stateManager.getStorage(to, new Uint8Array(32))).toHaveLength(0)
})

test('naming an EIP that the fork already has changes no price, and the shared Common cannot leave its fork', () => {
  const [plain, named] = [[], [8037]].map((eips) => commonOf({ chainId: 1, hardfork: 'amsterdam', eips }))
  expect(named?.param('txCreationGas')).toBe(plain?.param('txCreationGas'))
  expect(() => plain?.setHardfork('osaka')).toThrow('This Common is shared and stays on amsterdam.')
})
