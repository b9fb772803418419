import { expect, test } from 'vitest'
import { type Assembly, assemble, op, repeat, returnWord } from '../../../property-tests/compiler/assemble.ts'
import {
  BLOCK,
  machineFor,
  observe,
  type Scene,
  sourceOf,
  transactionOf,
} from '../../../property-tests/compiler/scene.ts'
import { toWord } from '../bytes.ts'
import { rulesOf } from '../rules.ts'
import type { CompileMode } from '../types.ts'
import { CACHE_LIMITS } from './cache.ts'
import { Program } from './program.ts'
import { compilerStats } from './stats.ts'

const sceneOf = (...code: Assembly[]): Scene => ({ hardfork: 'prague', codes: [assemble(code)] })
const times = (count: number, code: Assembly): Assembly => Array.from({ length: count }, () => code)

/** What one call added to the totals. */
async function call(scene: Scene, compile: CompileMode = 'hot') {
  const before = compilerStats()
  await machineFor(scene, compile).call(transactionOf(scene), BLOCK)
  const after = compilerStats()
  return {
    modules: after.modulesBuilt - before.modulesBuilt,
    interpreted: after.instructionsInterpreted - before.instructionsInterpreted,
  }
}

test('code that runs a few times stays interpreted, however long it is, and is compiled if it keeps coming', async () => {
  const scene = sceneOf(times(2000, 'CALLER POP'))
  const runs = []
  for (let count = 0; count < 12; count++) runs.push(await call(scene))
  expect(runs.slice(0, 3)).toEqual(Array(3).fill({ modules: 0, interpreted: 4000 }))
  expect(runs.at(-1)).toEqual({ modules: 0, interpreted: 0 })
})

test('one long call is compiled in mid-run', async () => {
  const { modules, interpreted } = await call(sceneOf(repeat(100_000n, 'CALLER POP')))
  expect(modules).toBe(1)
  expect(interpreted).toBeLessThan(2000)
})

test('code is shared by its bytes, whatever hash a source claims for it', async () => {
  for (const value of [1n, 2n]) {
    const scene = sceneOf(returnWord(value))
    const source = { ...sourceOf(sceneOf('STOP')), code: sourceOf(scene).code }
    const { returnData } = await machineFor(scene, 'always', source).call(transactionOf(scene), BLOCK)
    expect(toWord(returnData)).toBe(value)
  }
})

test('the cache stays within its bounds, and a run goes on when its contract is evicted under it', async () => {
  const scene = sceneOf(returnWord(op('ADD', 41n, op('SLOAD', 1n))))
  let resume = () => {}
  const paused = new Promise<void>((resolve) => {
    resume = resolve
  })
  const source = sourceOf(scene, (read, value) => (read.startsWith('slot') ? paused.then(() => value) : value))
  const waiting = machineFor(scene, 'always', source).call(transactionOf(scene), BLOCK)
  for (let index = 0n; index < CACHE_LIMITS.contracts + 50; index++) await call(sceneOf(index), 'always')
  expect(compilerStats().cachedContracts).toBe(CACHE_LIMITS.contracts)
  for (let index = 0n; index < 900; index++) await call(sceneOf(index, new Uint8Array(24_000)))
  expect(compilerStats().cachedContracts).toBeLessThan(900)
  expect(compilerStats().cachedBytes).toBeLessThanOrEqual(CACHE_LIMITS.bytes)
  resume()
  expect(toWord((await waiting).returnData)).toBe(42n)
})

test('a contract that would compile to far more than its share is compiled in batches, up to a limit', async () => {
  const scene = sceneOf(times(70, [times(100, 'CALLER'), times(40, 'MSIZE MLOAD POP'), times(100, 'POP')]))
  const program = new Program(scene.codes[0] as Uint8Array, rulesOf({ chainId: 1, hardfork: 'prague' }))
  let batches = 0
  while (program.compile(0, true)) batches++
  expect(batches).toBe(5)
  expect(program.entryPoints.lastIndexOf(1)).toBeLessThan(program.bytes.length - 1000)
  expect(await observe(scene, 'always')).toEqual(await observe(scene, 'never'))
})
