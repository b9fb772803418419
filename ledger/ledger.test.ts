import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { executeSql } from '../property-tests/executeSql.ts'
import { scratchFile } from '../property-tests/rig.ts'
import { append, counting, queued, storeContract } from '../property-tests/storeContract.ts'
import { toJsonLines } from './jsonLines.ts'
import { openLedger } from './ledger.ts'
import { memoryStore } from './memoryStore.ts'
import { openStore, readStore } from './openStore.ts'
import { sqliteStore } from './sqliteStore.ts'
import { verifyStore } from './verify.ts'

async function savedLedger(events = 5) {
  const path = scratchFile('ledger.sqlite')
  const ledger = await openLedger(sqliteStore(path), counting())
  await append(ledger, ...Array.from({ length: events - 1 }, (_, index) => queued(index)))
  await append(ledger, queued(0))
  await ledger.store.close()
  return path
}

const verify = (path) => readStore(path, verifyStore)

describe('in memory', () => storeContract(async () => memoryStore()))
describe('in SQLite', () => storeContract(async () => scratchFile('ledger.sqlite')))

test('only its owner can read a ledger file', async () => {
  const path = scratchFile('ledger.sqlite')
  const ledger = await openLedger(sqliteStore(path), counting())
  await append(ledger, queued(1))
  expect([path, `${path}-wal`].map((file) => statSync(file).mode & 0o777)).toEqual([0o600, 0o600])
  await ledger.store.close()
})

test('a long ledger opens from its checkpoint, unless that is damaged or of another version', async () => {
  const path = await savedLedger(700)
  const foldsToOpen = async (reducer) => {
    const ledger = await openLedger(sqliteStore(path), reducer)
    expect((await ledger.current()).state).toBe(700)
    await ledger.store.close()
    return reducer.folds
  }
  expect(await foldsToOpen(counting())).toBe(1)
  expect(await foldsToOpen(counting(2))).toBe(700)
  executeSql(path, "UPDATE checkpoint SET state = '0'")
  expect(await foldsToOpen(counting())).toBe(700)
})

test.each([
  ['an edit', `UPDATE events SET body = replace(body, '"chainId":2', '"chainId":9')`, 3, 'does not match its hash'],
  [
    'an edit to the last event',
    `UPDATE events SET body = replace(body, '"at":1', '"at":2') WHERE seq = 5`,
    5,
    'does not match its hash',
  ],
  ['a gap', 'DELETE FROM events WHERE seq = 2', 2, 'is missing'],
  ['a lost tail', 'DELETE FROM events WHERE seq > 3', 4, 'is missing'],
  ['a changed index', "UPDATE events SET key = 'done:x' WHERE seq = 4", 4, 'is indexed under the wrong key'],
])('%s fails verification, names the event, and stops the ledger from opening', async (_, sql, seq, problem) => {
  const path = await savedLedger()
  executeSql(path, sql)
  const { ok, error } = await verify(path)
  expect({ ok, ...error }).toMatchObject({ ok: false, code: 'LEDGER_CORRUPT', details: { seq } })
  expect(error.message).toContain(`Event ${seq} ${problem}`)
  await expect(readStore(path, (store) => openLedger(store, counting()))).rejects.toMatchObject({
    code: 'LEDGER_CORRUPT',
  })
})

test.each([0, 100, 5000])('a file cut to %i bytes is never taken for a new ledger', async (bytes) => {
  const path = await savedLedger()
  truncateSync(path, bytes)
  await expect(openStore(path).then((store) => openLedger(store, counting()))).rejects.toMatchObject({
    code: 'LEDGER_CORRUPT',
  })
  expect(statSync(path).size).toBe(bytes)
})

test('a file that is not a ledger is left as it is', async () => {
  const path = scratchFile('notes.txt')
  writeFileSync(path, 'not a ledger')
  await expect(openStore(path)).rejects.toThrow(`${path} is empty, damaged or not a tallystick ledger.`)
  expect(readFileSync(path, 'utf8')).toBe('not a ledger')
})

describe('an export', () => {
  async function exported() {
    const path = await savedLedger()
    const lines = []
    await readStore(path, async (store) => {
      for await (const line of toJsonLines(store)) lines.push(line.trim())
    })
    const verifyAs = (text) => {
      writeFileSync(`${path}.jsonl`, text)
      return verify(`${path}.jsonl`)
    }
    return { lines, verifyAs, original: await verify(path) }
  }

  test('has the same head however an editor saves it', async () => {
    const { lines, verifyAs, original } = await exported()
    expect(await verifyAs(lines.join('\n'))).toEqual(original)
    expect(await verifyAs(`\uFEFF${lines.join(' \r\n\r\n')}\r\n`)).toEqual(original)
  })

  test('has the same head with its fields in another order', async () => {
    const { lines, verifyAs, original } = await exported()
    const reordered = lines.map((line) =>
      JSON.stringify(Object.fromEntries(Object.entries(JSON.parse(line)).reverse())),
    )
    expect(await verifyAs(reordered.join('\n'))).toEqual(original)
  })

  test('that was wrapped in something says so, and is not called edited', async () => {
    const { lines, verifyAs } = await exported()
    for (const wrapped of [
      `[${lines}]`,
      `[\n${lines.join(',\n')}\n]`,
      `# ours\n${lines.join('\n')}`,
      lines.join(',\n'),
    ]) {
      expect((await verifyAs(wrapped)).error.message).toContain('Event 1 is cut short or is not a JSON object.')
    }
  })

  test('names a line that was changed, cut or removed', async () => {
    const { lines, verifyAs } = await exported()
    for (const damaged of [
      lines.with(2, lines[2].replace('"at":1', '"at":2')),
      lines.with(2, lines[2].slice(0, 90)),
      lines.toSpliced(2, 1),
    ]) {
      expect(await verifyAs(damaged.join('\n'))).toMatchObject({ ok: false, events: 2, error: { details: { seq: 3 } } })
    }
  })
})

test('an event that could not be read back is never written', async () => {
  const ledger = await openLedger(memoryStore(), counting())
  await expect(append(ledger, queued(1), queued(1.5))).rejects.toThrow('Event 2 is not a valid event, at "chainId"')
  expect(await ledger.store.length()).toBe(0)
})
