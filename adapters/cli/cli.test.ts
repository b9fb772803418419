import { readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { isolated, tallystick } from '../../property-tests/cli.ts'
import { executeSql } from '../../property-tests/executeSql.ts'
import { savedFile, scratchFile } from '../../property-tests/rig.ts'

const TOUR = 'fixtures/scenarios/tour.yaml'
const json = async (args, env) => JSON.parse((await tallystick([...args, '--json'], env)).stdout)

test('the tour prints each step with its balance changes, and matching hashes', async () => {
  const { code, stdout } = await tallystick(['run', TOUR])
  expect(code).toBe(0)
  const [head] = /0x[0-9a-f]{64}/.exec(stdout)
  await expect(stdout.replaceAll(head, '<head>').replace(/\d+ events/, '<n> events')).toMatchFileSnapshot('tour.txt')
})

test('two processes give the same head, which verify, replay and an export all agree on', async () => {
  const ledger = scratchFile('tour.sqlite')
  const [saved, elsewhere, reseeded] = await Promise.all([
    json(['run', TOUR, '--ledger', ledger]),
    json(['run', TOUR], isolated({ TZ: 'Asia/Kathmandu', LC_ALL: 'de_DE.UTF-8' })),
    json(['run', TOUR, '--seed', '1']),
  ])
  expect(elsewhere).toMatchObject({ ok: true, head: saved.head })
  expect(reseeded.head).not.toBe(saved.head)

  writeFileSync(`${ledger}.jsonl`, (await tallystick(['export', ledger])).stdout)
  for (const args of [
    ['verify', ledger],
    ['replay', `${ledger}.jsonl`],
  ])
    expect(await json(args)).toMatchObject({ ok: true, head: saved.head })

  const log = await json(['log', ledger, '--events'])
  expect(log.at(-1).hash).toBe(saved.head)
  expect((await tallystick(['log', ledger, '--events'])).stdout).toMatch(
    /Refused +auto:5 +borrow: SPEND_LIMIT_DAY: To borrow 300 USDG/,
  )
  const { payment } = readFileSync(`${ledger}.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map(JSON.parse)
    .find(({ type }) => type === 'Authorized')
  expect(JSON.stringify(log)).not.toContain(payment.signature)

  const { seq } = log.find(({ type }) => type === 'Planned')
  executeSql(ledger, `UPDATE events SET body = replace(body, '"status":200', '"status":201') WHERE seq = ${seq}`)
  for (const command of ['verify', 'replay']) {
    const stderr = expect.stringContaining(`Event ${seq} does not match its hash`)
    expect(await tallystick([command, ledger])).toEqual({ code: 1, stdout: '', stderr })
  }
})

test('a failed expectation exits 1 and names its line', async () => {
  const file = savedFile('wrong.yaml', 'steps:\n  - action: wallet\n    expect:\n      usdg: 5\n  - action: collect\n')
  const { code, stdout } = await tallystick(['run', file])
  expect(code).toBe(1)
  expect(stdout).toContain('FAILED at line 4: expect.usdg: expected "5", got "1000000000"')
  expect(stdout).toContain('The scenario failed at step 1 of 2.')
})

test.each([
  [['run', 'missing.yaml'], 'missing.yaml: no such file. Check the path.'],
  [['run', TOUR, '--ledger', 'out.jsonl'], 'JSON Lines is only for export'],
  [['verify', 'missing.sqlite'], 'missing.sqlite does not exist'],
  [['mcp', '--toolsets', 'everything'], '--toolsets is not valid'],
  [['frobnicate'], "unknown command 'frobnicate'"],
])('%j is bad usage, and exits 2', async (args, message) => {
  expect(await tallystick(args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) })
})
