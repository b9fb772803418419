import { writeFileSync } from 'node:fs'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { verify } from '../../adapters/audit.ts'
import { serveSandbox } from '../../adapters/serveSandbox.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { isolated, mcpClient, tallystick } from '../cli.ts'
import { openShop, outcomeOf, SHOP, walletAt } from '../payRig.ts'
import { scratchFile } from '../rig.ts'
import { startServer } from './server.ts'

const server = await startServer()
afterAll(server.stop)

/** Every command's output is searched for the password. */
async function on(url, args, env?) {
  const { code, stdout, stderr } = await tallystick(args, env)
  expect(stdout + stderr).not.toContain(new URL(url).password || 'no password')
  return { code, stdout, stderr, json: () => JSON.parse(stdout) }
}

test('a ledger goes from PostgreSQL to JSON Lines, SQLite and another database with one head', async () => {
  const [url, other] = [await server.newDatabase(), await server.newDatabase()]
  const [lines, file] = [scratchFile('ledger.jsonl'), scratchFile('ledger.sqlite')]
  const { stdout } = await on(url, ['run', 'fixtures/scenarios/tour.yaml', '--ledger', url])
  expect(stdout).toContain(`saved to postgres://${new URL(url).hostname}:`)
  const [, head] = /(0x\w{64}) as run/.exec(stdout)
  writeFileSync(lines, (await on(url, ['export', url])).stdout)
  for (const args of [
    ['verify', url],
    ['import', lines, file],
    ['import', file, other],
    ['replay', other],
  ]) {
    expect((await on(url, [...args, '--json'])).json()).toMatchObject({ ok: true, head })
  }
  expect((await on(url, ['log', other])).stdout).toBe((await on(url, ['log', file])).stdout)
})

test('a wallet that moves from its file to a database keeps its spending', async () => {
  const [file, url] = [scratchFile('ledger.sqlite'), await server.newDatabase()]
  const payFrom = async (ledger, item) =>
    outcomeOf((await walletAt(openShop(), { maxPerDay: 0.001 }, { ledger })).fetch(`${SHOP}?${item}`))
  expect(await payFrom(file, 1)).toBe('paid')
  expect((await on(url, ['import', file, url])).code).toBe(0)
  expect([await payFrom(url, 2), await payFrom(url, 3)]).toEqual(['paid', 'DAILY_LIMIT'])
})

test("doctor and an MCP server find the wallet's own stream among others", async () => {
  const [url, file, env] = [await server.newDatabase(), scratchFile('network.json'), isolated()]
  const { network, close } = await serveSandbox()
  onTestFinished(close)
  writeFileSync(file, JSON.stringify(network))
  const home = { HOME: env.HOME, GAGE_HOME: env.GAGE_HOME, GAGE_NETWORK: file }
  const { wallet } = (await on(url, ['init', '--json'], home)).json()
  await (await createSandbox({ ledger: url })).close()
  const doctor = async () => (await on(url, ['doctor', '--ledger', url], home)).stdout
  expect(await doctor()).toContain('will be made on first use')

  const mcp = await mcpClient(['--ledger', url], home)
  expect(JSON.stringify(await mcp.call('gage_wallet'))).toContain(wallet)
  expect(mcp.log()).not.toContain(new URL(url).password || 'no password')
  const { head } = await verify(`${url}${url.includes('?') ? '&' : '?'}wallet=${wallet}`)
  expect(await doctor()).toContain(head)
  expect(await on(url, ['verify', url])).toMatchObject({ code: 2, stderr: expect.stringContaining('add ?wallet=') })
})
