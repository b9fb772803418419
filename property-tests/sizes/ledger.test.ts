import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { EMPTY, link, sha256 } from '../../ledger/chain.ts'
import { sqliteStore } from '../../ledger/sqliteStore.ts'
import { scratchFile } from '../rig.ts'
import { times, tryEach } from './trial.ts'

const folder = mkdtempSync(join(tmpdir(), 'tallystick-'))
afterAll(() => rmSync(folder, { recursive: true }))

/** A sandbox's ledger that goes on with large events. With one euro sign, each character takes two bytes of heap. */
async function ledgerOf(events) {
  const path = join(folder, 'large.sqlite')
  const { engine, ledger, close } = await createSandbox({ ledger: path })
  let last = await engine.head()
  for (let event = 0; event < events; event++) {
    last = link({ type: 'Stored', kind: 'json', digest: last.hash, value: '€'.padEnd(1_400_000) }, last, 0)
    ledger.append([last])
  }
  await close()
  return path
}
const large = await ledgerOf(200)

tryEach(
  [
    ['verify', () => [large], 'The hash chain holds for all 202 events'],
    ['import', () => [large, scratchFile('copy.sqlite')], 'Imported 202 events'],
    ['do', () => ['history', '--ledger', large], 'next: null'],
  ].map(([command, args, prints]) => ({
    name: `events that together outweigh the heap, under ${command}`,
    accepted: [200],
    command: () => ({ args: [command, ...args()] }),
    prints,
  })),
)

test.each([
  [5000, 10],
  [16, 1_000_000],
])('opening checks the newest %i events of %i characters, and no more', (checked, characters) => {
  function openingWithDamageBehind(sound) {
    const store = sqliteStore(scratchFile('ledger.sqlite'))
    const body = '{}'.padEnd(characters)
    const rows = times(sound + 1, (index) => ({
      seq: index + 1,
      key: null,
      body,
      hash: index ? sha256(body) : EMPTY.hash,
    }))
    try {
      store.append(rows)
      store.checkpoints.load()
    } finally {
      store.close()
    }
  }
  expect(() => openingWithDamageBehind(checked - 1)).toThrow('Event 1 does not match its hash')
  expect(() => openingWithDamageBehind(checked)).not.toThrow()
})
