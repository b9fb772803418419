import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import * as fc from 'fast-check'
import { afterAll, describe, expect, test } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { executeSql } from '../property-tests/executeSql.ts'
import { aLoan, engineOn, nonceOf, scratchFile } from '../property-tests/rig.ts'
import { assertProperty } from '../property-tests/seeded.ts'
import { link } from './chain.ts'
import { readStore } from './openStore.ts'
import { sqliteStore } from './sqliteStore.ts'
import { verifyStore } from './verify.ts'

// A wallet has used up its day: one loan before the ledger's checkpoint, and one after.

const sandbox = await createSandbox()
const policy = { borrow: { perDay: '200 USDG' } }
const open = (ledger) => engineOn(sandbox, { ledger, policy })
const saved = mkdtempSync(join(tmpdir(), 'tallystick-'))
afterAll(() => rmSync(saved, { recursive: true }))

const store = sqliteStore(`${saved}/closed/ledger.sqlite`)
const engine = await open(store)
await engine.run({ ...aLoan, requestId: 'early' })
const padding = []
for (let tip = await engine.head(); padding.length < 500; tip = padding.at(-1)) {
  padding.push(link({ type: 'Queued', chainId: 1 }, tip, 0))
}
await store.append(padding)
await engine.run({ ...aLoan, requestId: 'late' })
// The files of an open ledger are what a kill -9 leaves.
cpSync(`${saved}/closed`, `${saved}/killed`, { recursive: true })
await store.close()

function copyOf(state) {
  const path = scratchFile('ledger.sqlite')
  cpSync(`${saved}/${state}`, dirname(path), { recursive: true })
  return path
}

function flip(file, where, bit = 0) {
  const bytes = readFileSync(file)
  // Pages keep stale copies of rows that have moved, so every match is changed.
  const places =
    where instanceof RegExp
      ? [...bytes.toString('latin1').matchAll(where)].map(({ index }) => index)
      : [where % bytes.length]
  for (const at of places) bytes[at] ^= 1 << bit
  writeFileSync(file, bytes)
}
const cutBy = (file, bytes) => truncateSync(file, statSync(file).size - bytes)

/** `intact` if it still knows both requests and the spent budget; else the code that stopped it. */
async function stateOf(path) {
  let engine
  try {
    engine = await open(path)
    for (const requestId of ['early', 'late']) expect((await engine.run({ ...aLoan, requestId })).repeat).toBe(true)
    return await engine.run(aLoan).then(() => 'overspent')
  } catch (error) {
    if (!error.code) throw error
    return error.code === 'SPEND_LIMIT_DAY' ? 'intact' : error.code
  } finally {
    await engine?.close()
    expect(await nonceOf(sandbox)).toBe(4)
  }
}

describe('a damaged ledger', () => {
  test.each([
    ['cut to nothing', 'closed', (path) => truncateSync(path, 0)],
    ['cut to nothing beside its WAL', 'killed', (path) => truncateSync(path, 0)],
    ['cut in half', 'closed', (path) => cutBy(path, statSync(path).size / 2)],
    ['cut by a page', 'closed', (path) => cutBy(path, 4096)],
    ['cut by a few bytes', 'closed', (path) => cutBy(path, 20)],
    ['with a bit flipped before its checkpoint', 'closed', (path) => flip(path, /early","input"/g)],
    ['with a bit flipped after its checkpoint', 'closed', (path) => flip(path, /late","input"/g)],
    ['with a bit flipped in its index', 'closed', (path) => flip(path, /(?<=done:)early(?!\{)/g)],
    ['whose WAL is lost', 'killed', (path) => rmSync(`${path}-wal`)],
    ['whose WAL is cut', 'killed', (path) => cutBy(`${path}-wal`, 100)],
    ['whose WAL has a bit flipped', 'killed', (path) => flip(`${path}-wal`, 5000)],
    ['of which only the WAL is left', 'killed', (path) => rmSync(path)],
  ])('%s signs nothing, however often it is opened', async (_, state, damage) => {
    const path = copyOf(state)
    damage(path)
    expect([await stateOf(path), await stateOf(path)]).toEqual(['LEDGER_CORRUPT', 'LEDGER_CORRUPT'])
  })

  test('that has lost its WAL fails verification too', async () => {
    const path = copyOf('killed')
    rmSync(`${path}-wal`)
    expect((await readStore(path, verifyStore)).error.message).toMatch(/^Event 1 is missing/)
  })

  test('forgets no spending and no request, whichever bit is flipped', async () => {
    const file = fc.constantFrom(['closed', ''], ['killed', '-wal'])
    await assertProperty(
      fc.property(file, fc.noBias(fc.nat()), fc.nat(7), async ([state, suffix], place, bit) => {
        const path = copyOf(state)
        flip(path + suffix, place, bit)
        expect(['intact', 'LEDGER_CORRUPT', 'LEDGER_UNAVAILABLE']).toContain(await stateOf(path))
      }),
      { numRuns: 20 },
    )
  })
})

test.each(['closed', 'killed'])('a ledger that was %s in good order opens, and closes as one file', async (state) => {
  const path = copyOf(state)
  expect(await stateOf(path)).toBe('intact')
  expect(readdirSync(dirname(path))).toEqual(['ledger.sqlite'])
})

test('a length above 2^53 is damage', async () => {
  const path = copyOf('closed')
  executeSql(path, 'UPDATE head SET seq = 9007199254740999')
  expect(await stateOf(path)).toBe('LEDGER_CORRUPT')
})
