import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { tallystick } from '../../property-tests/cli.ts'
import { aLoan, scratchFile } from '../../property-tests/rig.ts'

test('a report is private, replaces only a report, and is never made from a damaged ledger', async () => {
  const [ledger, out, lines] = ['ledger.sqlite', 'new/report.html', 'ledger.jsonl'].map(scratchFile)
  const sandbox = await createSandbox({ ledger })
  await sandbox.engine.run(aLoan)
  const { hash: head } = await sandbox.engine.head()
  await sandbox.close()

  const written = await tallystick(['report', ledger, '--out', out, '--json'])
  expect(JSON.parse(written.stdout)).toMatchObject({ ok: true, file: out, intents: 1, head, attention: [] })
  expect(statSync(out).mode & 0o777).toBe(0o600)

  const slip = await tallystick(['report', ledger, '--out', ledger])
  expect(slip).toMatchObject({ code: 2, stderr: expect.stringContaining('exists and is not a report') })

  const page = readFileSync(out, 'utf8')
  const { stdout: exported } = await tallystick(['export', ledger])
  writeFileSync(lines, exported.replace('"principal":"100000000"', '"principal":"1"'))
  expect(await tallystick(['report', lines, '--out', out])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('LEDGER_CORRUPT'),
  })
  expect(readFileSync(out, 'utf8')).toBe(page)
})
