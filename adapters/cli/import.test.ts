import { existsSync, writeFileSync } from 'node:fs'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { toJsonLines } from '../../ledger/jsonLines.ts'
import { tallystick } from '../../property-tests/cli.ts'
import { executeSql } from '../../property-tests/executeSql.ts'
import { scratchFile } from '../../property-tests/rig.ts'
import { importLedger } from '../index.ts'

const sandbox = await createSandbox()
await sandbox.engine.run({ action: 'pay', url: sandbox.sellerUrl })
const exported = await text(toJsonLines(sandbox.ledger))
const { seq, hash } = await sandbox.engine.head()

async function importing(lines, ...flags) {
  const [source, ledger] = [scratchFile('ledger.jsonl'), scratchFile('ledger.sqlite')]
  writeFileSync(source, lines)
  return { ...(await tallystick(['import', source, ledger, ...flags])), isMade: existsSync(ledger) }
}

test('import gives the head of what was exported', async () => {
  const stdout = `Imported ${seq} events. The ledger now holds ${seq}.\nHead ${hash}\n`
  expect(await importing(exported, '--head', hash)).toEqual({ code: 0, stdout, stderr: '', isMade: true })
})

test.each([
  ['damaged', exported.slice(0, -20), 1, `Event ${seq} `],
  [
    'cut at the end of a line',
    exported.slice(0, exported.lastIndexOf('\n', exported.length - 2)),
    2,
    `The source ends at event ${seq - 1} `,
  ],
])('an export that is %s makes no ledger', async (_, lines, code, said) => {
  expect(await importing(lines, '--head', hash)).toMatchObject({
    code,
    stderr: expect.stringContaining(said),
    isMade: false,
  })
})

test('what an export printed before it failed is not taken for a shorter ledger', async () => {
  const ledger = scratchFile('ledger.sqlite')
  await importLedger(sandbox.ledger, ledger)
  executeSql(ledger, 'DELETE FROM events WHERE seq = 5')
  const { code, stdout } = await tallystick(['export', ledger])
  expect(code).toBe(1)
  expect(await importing(stdout)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Event 4 is cut short'),
    isMade: false,
  })
})

test("a usage error does not repeat a database's password", async () => {
  const { stderr } = await tallystick(['import', 'a', 'b', '--ledger=postgres://agent:s3cret@127.0.0.1:9/books'])
  expect(stderr).toBe("error: unknown option '--ledger=postgres://...'\n")
})
