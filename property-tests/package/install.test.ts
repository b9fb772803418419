import { execFile } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { isolated } from '../cli.ts'

// The package as a user gets it, in an empty folder outside the checkout. The git form is that of the last commit.

const run = async (cwd, command, ...args) =>
  (
    await promisify(execFile)(command, args, { cwd, maxBuffer: 2 ** 26 }).catch(({ message, stdout }) =>
      expect.fail(message + stdout),
    )
  ).stdout

const SOURCES = {
  async 'npm pack'(folder) {
    await run('.', 'npm', 'pack', '--pack-destination', folder)
    return join(folder, `${manifest.name}-${manifest.version}.tgz`)
  },
  'a git URL': async () => `git+${pathToFileURL(resolve('.'))}#${(await run('.', 'git', 'rev-parse', 'HEAD')).trim()}`,
}

const PROGRAM = `
import { createChain, createSandbox, replay, type TransactionResult } from 'tallystick'
import * as testing from 'tallystick/testing'

const { engine, close } = await createSandbox()
const result: TransactionResult = await engine.run({ action: 'collect' })
const run = await engine.run({ action: 'run_bytecode', bytecode: '0x6001' })
// @ts-expect-error: a borrow needs its terms
const incomplete = () => engine.run({ action: 'borrow' })
// @ts-expect-error: there is no such export
const missing = testing.nothing
const chainId = await (await createChain()).request({ method: 'eth_chainId' })
console.log(result.status, run.gasUsed, chainId, (await replay(engine.ledger)).ok, Object.keys(testing).length > 0)
await close()
`

/** Type-checked only. */
const MCP_PROGRAM = `
import type { Client } from '@modelcontextprotocol/client'
import type { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js'
import type { CallToolResult as ResultV1 } from '@modelcontextprotocol/sdk/types.js'
import type { CallToolResult } from '@modelcontextprotocol/server'
import type { SpendingWallet } from 'tallystick'
import type { Turn } from 'tallystick/testing'

declare const [wallet, client, clientV1, { mcp }]: [SpendingWallet, Client, ClientV1, Turn]
const [call, options] = [{ name: 'weather', arguments: { city: 'Oslo' } }, { endpoint: 'mcp://localhost/weather' }]
await client.connect(await mcp.transport())
await clientV1.connect(await mcp.transport())
const result: CallToolResult = await wallet.callTool(client, call, options)
const resultV1: ResultV1 = await wallet.callTool(clientV1, call, options)
// @ts-expect-error: it is not an MCP client
await wallet.callTool({}, call, options)
`

describe.each(Object.keys(SOURCES))('installed from %s', (source) => {
  const folder = mkdtempSync(join(tmpdir(), 'tallystick-user-'))
  const command = join(folder, 'node_modules/.bin/tallystick')
  afterAll(() => rmSync(folder, { recursive: true, force: true }))
  beforeAll(async () => {
    writeFileSync(join(folder, 'package.json'), '{ "type": "module", "private": true }')
    await run(folder, 'npm', 'install', '--no-audit', await SOURCES[source](folder))
  })

  test('it brings no compiler, Anvil or benchmark peer', () => {
    const installed = readFileSync(join(folder, 'package-lock.json'), 'utf8').match(/"node_modules\/[^"]+"/g)
    expect(installed).toContain('"node_modules/secp256k1"')
    expect(
      installed.filter((name) =>
        /solc|anvil|foundry|edr|uniswap|x402|rolldown|typescript|vitest|protocol\/sdk/.test(name),
      ),
    ).toEqual([])
  })

  test('the command runs the example and writes its report', async () => {
    const tour = 'node_modules/tallystick/fixtures/scenarios/tour.yaml'
    expect(await run(folder, command, 'run', tour, '--ledger', 'tour.sqlite')).toContain('The hashes match.')
    await run(folder, command, 'report', 'tour.sqlite', '--out', 'tour.html')
    expect(readdirSync(folder)).toContain('tour.html')
  })

  test('the command serves MCP', async () => {
    const client = new Client({ name: 'user', version: '1' })
    await client.connect(new StdioClientTransport({ command, args: ['mcp'], env: isolated(), stderr: 'ignore' }))
    const { structuredContent } = await client.callTool({ name: 'gage_wallet' }).finally(() => client.close())
    expect(structuredContent).toMatchObject({ network: 'sandbox', usdg: '1000000000' })
  })

  async function compileProgram(fileName, sourceText) {
    writeFileSync(join(folder, fileName), sourceText)
    const nodeTypes = ['--typeRoots', resolve('node_modules/@types'), '--types', 'node']
    const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2022', ...nodeTypes]
    await run(folder, resolve('node_modules/.bin/tsc'), fileName, ...options)
  }

  test('its types accept clients of both MCP SDK versions', async () => {
    const sdkPath = 'node_modules/@modelcontextprotocol/sdk'
    symlinkSync(resolve(sdkPath), join(folder, sdkPath))
    await compileProgram('mcp.ts', MCP_PROGRAM)
  })

  test('both entries import, with types that hold', async () => {
    await compileProgram('program.ts', PROGRAM)
    expect(await run(folder, process.execPath, 'program.js')).toBe('nothing_to_do 3 0x7a69 true true\n')
  })
})
