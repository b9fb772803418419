import { afterEach, expect, test, vi } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { toJsonLines } from '../ledger/jsonLines.ts'
import { savedFile } from '../property-tests/rig.ts'
import { Policy } from '../schemas/policy.ts'
import { verify } from './audit.ts'
import { findKey } from './gageHome/keys.ts'
import { loadNetwork } from './networks/loadNetwork.ts'
import { readPolicy } from './settings.ts'

// Files as people really type and save them: each is read as it was meant, or refused with its cause.

afterEach(() => vi.unstubAllEnvs())

const saved = (content) => savedFile('saved', content)

const HARMLESS = [
  ['a byte-order mark', (text) => `\uFEFF${text}`],
  ['Windows line ends', (text) => text.replaceAll('\n', '\r\n')],
  ['old Mac line ends', (text) => text.replaceAll('\n', '\r')],
  ['trailing spaces and blank lines', (text) => `${text.replaceAll('\n', '  \n')}\n \n`],
  ['no last line end', (text) => text.trimEnd()],
]

const POLICY = 'borrow:\n  perDay: 1.5 USDG\n  perAction: 0\n  maxCostBps: 300.0\ngas:\n  maxTip: 0.5 gwei\n'

test.each(HARMLESS)('a policy with %s sets the same limits', async (_, change) => {
  expect(Policy.parse(await readPolicy(saved(change(POLICY))))).toMatchObject({
    borrow: { perDay: '1500000', perAction: '0', maxCostBps: 300 },
    gas: { maxTip: '500000000' },
  })
})

const daily = (limit) => `borrow:\n  perDay: ${limit}\n`
const NO_AMOUNT = 'line 2: borrow.perDay: expected an amount'

test.each([
  ['borrow:\n  perday: 1 USDG', 'line 2: borrow.perday: no such field'],
  ['borrow:\nperDay: 1 USDG', 'line 2: perDay: no such field'],
  ['borrow:\n  perDay: 1 USDG\n  perDay: 9 USDG', 'line 3: this key is given twice'],
  ['{"borrow": {"perDay": "1 USDG"}, "borrow": {}}', 'line 1: this key is given twice'],
  ['borrow:\n  &key perDay: 1 USDG\n  *key : 9 USDG', 'line 3: a key must be plain text'],
  ['borrow: !!omap [perDay: 1 USDG]', 'line 1: Unresolved tag'],
  ['&all { borrow: *all }', 'line 1: this alias has no anchor that ends before it'],
  [`pay: {}\n---\n${daily('1 USDG')}`, 'line 2: a second document begins'],
  [daily('100'), `${NO_AMOUNT} with its unit, like "100 USDG"`],
  [daily('"100"'), `${NO_AMOUNT} with its unit, like "100 USDG"`],
  ['tokens:\n  NVDA: { atRisk: 2 }', 'line 2: tokens.NVDA.atRisk: expected an amount with its unit, like "2 NVDA"'],
  ['gas: { maxTip: 2 }', 'like "2 gwei"'],
  [daily('2.500 USDG'), 'line 2: borrow.perDay: expected either 2.5 or 2500'],
  ...['1,000 USDG', '1e3', '0.5', '$5', 'no', 'false', ''].map((limit) => [daily(limit), NO_AMOUNT]),
  [daily('“1 USDG”'), 'it has the character U+201C'],
  [daily('1\u00a0USDG'), 'it has the character U+00A0'],
  ['borrow:\n\tperDay: 1 USDG', 'line 2: Tabs are not allowed'],
  ['pay:\n  duplicateWindowSeconds: 3.000', 'line 2: pay.duplicateWindowSeconds'],
  ['pay:\n  dryRun: yes', 'line 2: pay.dryRun'],
  ['pay:\n  hosts:\n  # - a.example', 'line 2: pay.hosts'],
  ['```yaml\npay: {}\n```', 'line 1: a code fence'],
  ['', 'it is empty'],
  ['# borrow: {}', 'it is empty'],
])('the policy %j is refused, and never read as something else', async (text, message) => {
  await expect(readPolicy(saved(text))).rejects.toThrow(message)
})

test.each(['\uFEFF', ''])('UTF-16 is refused by that name, whether or not it is marked', async (mark) => {
  await expect(readPolicy(saved(Buffer.from(mark + POLICY, 'utf16le')))).rejects.toThrow('Save it as UTF-8')
})

test.each(['{\n"rpcUrl": "https://n.example/SECRET" "name": "x"}', '{}\n"https://n.example/SECRET"'])(
  'a slip in a network file does not print the credential on its line',
  async (text) => {
    const { message } = await loadNetwork(saved(text)).catch((error) => error)
    expect(message).toMatch(/line 2: .* at column \d+/)
    expect(message).not.toContain('SECRET')
  },
)

test.each(HARMLESS)('a key file with %s gives the same wallet', async (_, change) => {
  vi.stubEnv('GAGE_PRIVATE_KEY_FILE', saved(change(`0x${'ab'.repeat(32)}\n`)))
  expect((await findKey(1)).account.address).toBe('0xe239cdc5fbe977a8a141B72194D3CF8c41bC5BC6')
})

const { engine } = await createSandbox()
// JSON leaves a line separator unescaped, and some readers end a line there.
await engine.read({ action: 'run_bytecode', bytecode: '0x00', abi: [{ type: 'error', name: 'a\u2028b', inputs: [] }] })
let exported = ''
for await (const line of toJsonLines(engine.ledger)) exported += line

test.each(HARMLESS)('an export with %s has the same head', async (_, change) => {
  expect(exported.includes('\u2028')).toBe(true)
  expect(await verify(saved(change(exported)))).toMatchObject({ ok: true, head: (await engine.head()).hash })
})

test('an intent that nests too deep is refused by its field, and so is one that holds itself', async () => {
  const cycle = {}
  cycle.self = cycle
  for (const given of [cycle, { list: JSON.parse('['.repeat(10_000) + ']'.repeat(10_000)) }]) {
    const intent = { action: 'pay', url: 'http://seller.sandbox.localhost', tool: { name: 'a', arguments: given } }
    await expect(engine.run(intent)).rejects.toThrow('tool: nests deeper than 64 levels')
  }
})
