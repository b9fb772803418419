import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { catalogue } from '../../engine/catalogue.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { tallystick } from '../cli.ts'
import { listen } from '../payRig.ts'
import { nonceOf, poke, scratchFile } from '../rig.ts'
import { BORROW, ownerOf } from './owner.ts'
import { servedSandbox } from './servedSandbox.ts'

const { network, provider, newWallet } = await servedSandbox()
const anOwner = async () => ownerOf(await newWallet())

test('do lists every action, and an action its flags', async () => {
  const { stdout, code } = await tallystick(['do'])
  expect([code, catalogue.filter(({ action }) => !stdout.includes(`\n  ${action} `))]).toEqual([0, []])
  expect((await tallystick(['do', 'borrow', '--help'])).stdout).toMatch(/--term <integer> +\(required\) Seconds/)
})

test.each([
  [['do', 'borow'], 'Did you mean borrow?'],
  [[...BORROW, '--dry-run'], "unknown option '--dry-run'"],
  [[...BORROW, '--cap', '200 USDG'], 'cap: given twice'],
  [['do', 'run_block', '--transactions', '[{'], '--transactions, line 1'],
])('bad input exits with 2: %j', async (args, message) => {
  expect(await tallystick(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})

test('nested input comes inline or from a file, with no number rounded', async () => {
  const [file, value] = [scratchFile('input.yaml'), '123456789012345678901234567890']
  writeFileSync(file, `bytecode: 0x00\nvalue: ${value}`)
  const echoValue = ['--bytecode', '0x345f5260205ff3', '--fork', '{ baseHardfork: dencun }']
  const { stdout } = await tallystick(['do', 'run_bytecode', '--input', file, ...echoValue, '--json'])
  expect(stdout).toContain(BigInt(value).toString(16))
  expect(JSON.parse(stdout).provenance.forkConfig.baseHardfork).toBe('dencun')
})

test('with no terminal it signs only with --yes, and a repeated id signs nothing', async () => {
  const { run, json, wallet } = await anOwner()
  const refused = await run(BORROW)
  expect(refused).toMatchObject({ code: 1, stdout: expect.stringContaining('Repay      101 USDG') })
  expect(refused.stderr).toContain('NOT_CONFIRMED')
  expect((await json([...BORROW, '--yes', '--preview'])).status).toBe('approval_required')
  expect(await nonceOf({ provider, wallet })).toBe(0)
  expect(await json([...BORROW, '--yes', '--request-id', 'one'])).toMatchObject({ status: 'done', repeat: false })
  expect(await json([...BORROW, '--request-id', 'one'])).toMatchObject({ status: 'done', repeat: true })
  expect(await nonceOf({ provider, wallet })).toBe(2)
})

test.runIf(process.platform === 'linux')('at a terminal only a yes signs, and only what was shown', async () => {
  const { answering, wallet, ledger } = await anOwner()
  const registry = standIn.Registry(network.gage.generations[0].registry)
  for (const keys of ['\r', 'no\r', '\x03', '\x04'])
    expect(await answering(BORROW, keys)).toMatch(/^1 .*NOT_CONFIRMED/s)
  expect(await answering(BORROW, 'y\r', () => poke({ provider }, registry.setFeeBps(150)))).toMatch(
    /^1 .*TERMS_CHANGED/s,
  )
  expect(await nonceOf({ provider, wallet })).toBe(0)
  expect(await answering(BORROW, 'y\r')).toMatch(/^0 .*Receive +98\.5 USDG.*Done\./s)
  expect(await replay(ledger)).toMatchObject({ ok: true, derived: 2 })
})

test('a POST that turns out to be free is sent once', async () => {
  const methods = []
  const host = await listen((_, { method }) => new Response(`${methods.push(method)}`))
  const policy = scratchFile('policy.yaml')
  writeFileSync(policy, `pay: { hosts: ["${host}"] }`)
  const { run } = await anOwner()
  expect((await run(['do', 'pay', '--url', host, '--body', 'order', '--policy', policy, '--yes'])).code).toBe(0)
  expect(methods).toEqual(['POST'])
})
