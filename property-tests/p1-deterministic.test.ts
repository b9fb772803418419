import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import * as fc from 'fast-check'
import { expect, onTestFinished, test } from 'vitest'
import { history, live } from './histories.ts'
import { assertProperty } from './seeded.ts'

const headOf = async (lived) => (await (await live(lived)).engine.head()).hash

test('P1: the same seed and intents give the same ledger in any process, time zone or locale', async () => {
  const env = { ...process.env, TZ: 'Pacific/Chatham', LC_ALL: 'tr_TR.UTF-8' }
  const other = spawn(process.execPath, ['property-tests/printHeads.ts'], {
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  onTestFinished(() => void other.stdin.end())
  const heads = createInterface({ input: other.stdout })[Symbol.asyncIterator]()

  await assertProperty(
    fc.property(history, async (lived) => {
      other.stdin.write(`${JSON.stringify(lived)}\n`)
      // Living it twice leaves this process with warmer caches and more compiled code than the other has.
      const [first, second] = [await headOf(lived), await headOf(lived)]
      expect([second, (await heads.next()).value]).toEqual([first, first])
    }),
    { numRuns: 6 },
  )
})

test('another seed gives another ledger', async () => {
  expect(await headOf({ seed: 1, moves: [] })).not.toBe(await headOf({ seed: 2, moves: [] }))
})
