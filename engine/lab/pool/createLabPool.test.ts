import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { createLabPool } from './createLabPool.ts'

const bytecode = (code: string, fields = {}) =>
  ({ action: 'run_bytecode', input: { bytecode: code, ...fields } }) as const
const SMALL = bytecode('0x6001')
/** Nearly 30M gas of BLAKE2 rounds, in one call of the precompile. */
const SLOW = bytecode('0x6301c0000060e01b5f525f5f60d55f60095afa', { gasLimit: '30000000' })

const pool = createLabPool({ threads: 1, timeoutMs: 1500, queuedCalls: 1, wasmMb: 2 })
afterAll(() => pool.close())

test('a slow precompile times out, a full queue is refused, and the call that waited still runs', async () => {
  const calls = [pool.run(SLOW), pool.run(SMALL), pool.run(SMALL)]
  const outcomes = await Promise.all(
    calls.map((call) =>
      call.then(
        ({ result }) => result.gasUsed,
        ({ code }) => code,
      ),
    ),
  )
  expect(outcomes).toEqual(['execution_timeout', '3', 'server_busy'])
})

test('calls run in the order in which they came', async () => {
  const roomy = createLabPool({ threads: 1 })
  onTestFinished(() => roomy.close())
  const finished = []
  await Promise.all([0, 1, 2, 3, 4].map((place) => roomy.run(SMALL).then(() => finished.push(place))))
  expect(finished).toEqual([0, 1, 2, 3, 4])
})

test('a call that has waited too long is refused, and the one that runs goes on', async () => {
  const impatient = createLabPool({ threads: 1, waitMs: 100 })
  // A worker that is still starting leaves even the first call waiting.
  await vi.waitFor(() => impatient.run(SMALL), 60_000)
  const running = impatient.run(SLOW).catch(({ code }) => code)
  await expect(impatient.run(SMALL)).rejects.toMatchObject({ code: 'server_busy' })
  await impatient.close()
  expect(await running).toBe('server_shutdown')
})

test('WebAssembly memory is bounded, and the worker lives on', async () => {
  await expect(pool.run(bytecode('0x5f6230000052', { gasLimit: '30000000' }))).rejects.toMatchObject({
    code: 'out_of_memory',
  })
  expect((await pool.run(SMALL)).result).toMatchObject({ finalStack: ['0x1'] })
})

test('a refusal in the worker keeps its code, message and field', async () => {
  await expect(pool.run(bytecode('0x600'))).rejects.toMatchObject({
    code: 'invalid_bytecode',
    message: 'bytecode has an odd number of hex digits. Give two hex digits for each byte, with or without 0x.',
    details: { field: 'bytecode' },
  })
})

test('input that is too deep or too large is refused before it reaches a worker', async () => {
  const deep = JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`)
  for (const artifact of [deep, Array(9).fill('0'.repeat(2 ** 20))]) {
    await expect(pool.run({ action: 'inspect_artifact', input: { artifact } })).rejects.toMatchObject({
      code: 'input_too_large',
    })
  }
})

test("the caller's signal cancels a running call, and a closed pool takes no more", async () => {
  await expect(pool.run(SLOW, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({ code: 'request_cancelled' })
  await pool.close()
  await expect(pool.run(SMALL)).rejects.toMatchObject({ code: 'server_shutdown' })
})
