import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { tmpdir } from 'node:os'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { standIn } from '../fixtures/contracts/standIn.ts'
import { CLI, isolated, mcpClient, tallystick } from '../property-tests/cli.ts'
import { aLoan, poke, savedFile, scratchFile } from '../property-tests/rig.ts'
import { replay } from './audit.ts'
import { SpendingWallet } from './index.ts'
import { nodeAt } from './node.ts'

// The whole path of a real network, over real HTTP, against `tallystick sandbox`.

const file = `${tmpdir()}/tallystick-network-${process.pid}.json`
const served = spawn(process.execPath, [CLI, 'sandbox', '--write', file])
await once(served.stdout, 'data')
const network = JSON.parse(readFileSync(file, 'utf8'))
afterAll(async () => {
  rmSync(file)
  served.kill()
  expect(await once(served, 'exit')).toEqual([0, null])
})

const { action, ...loanTerms } = aLoan
/** The network file's own URLs are on loopback already. */
const aHome = (variables = {}) => ({
  ...Object.fromEntries(Object.entries(isolated()).filter(([name]) => !name.endsWith('_URL'))),
  ...variables,
})
const json = async (args, env) => JSON.parse((await tallystick([...args, '--json'], env)).stdout)

test('init makes the key once and funds it; an agent then borrows and pays, within limits that outlive it', async () => {
  const env = aHome({ GAGE_MAX_BORROW_DAY_USDG: '150' })
  const first = await tallystick(['init', '--network', file], env)
  const [, wallet] = /^.* (0x[0-9a-fA-F]{40})\n/.exec(first.stdout)
  expect(first.stdout).toContain('The faucet sent USDG, WETH, SPY, NVDA, GLD, ETH.')
  expect(first.stdout).toMatch(/GAGE_MAX_BORROW_DAY_USDG +150 USDG/)
  expect(first.stdout).toContain('pay: { hosts: [')
  expect(await tallystick(['log', '--network', file], env)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The agent has recorded nothing'),
  })
  const again = await json(['init', '--network', file], env)
  expect(again).toMatchObject({
    wallet,
    isNew: false,
    funding: { sent: [] },
    server: { env: { GAGE_MAX_BORROW_DAY_USDG: '150' } },
  })

  const sellerUrl = `${network.rpcUrl}/seller/prices`
  const agent = await mcpClient(again.server.args.slice(2), env)
  const { loan } = await agent.call('gage_borrow', loanTerms)
  await vi.waitFor(async () => expect((await agent.call('gage_loan', loan)).state).toBe('ACTIVE'), {
    timeout: 20_000,
    interval: 200,
  })
  expect((await agent.call('gage_roll', loan)).status).toBe('done')
  expect((await agent.call('x402_pay', { url: sellerUrl })).error.code).toBe('HOST_NOT_ALLOWED')
  expect(JSON.parse(agent.log())).toMatchObject({
    event: 'ready',
    network: 'sandbox',
    signer: wallet,
    tools: await agent.toolNames(),
  })
  await agent.client.close()

  const policy = savedFile('policy.json', JSON.stringify({ pay: { hosts: [new URL(sellerUrl).host] } }))
  const restarted = await mcpClient(['--network', file, '--policy', policy], env)
  expect((await restarted.call('gage_borrow', loanTerms)).error.code).toBe('SPEND_LIMIT_DAY')
  expect((await restarted.call('x402_pay', { url: sellerUrl })).payment.state).toBe('settled')

  const ledger = `${env.TALLYSTICK_HOME}/${wallet.toLowerCase()}.sqlite`
  expect(await replay(ledger)).toMatchObject({ ok: true, derived: 5 })
  const refused = await tallystick(['log', '--network', file, '--status', 'refused'], env)
  expect(refused.stdout).toMatch(/HOST_NOT_ALLOWED.+"principal":"\d+".+SPEND_LIMIT_DAY/s)
  const report = await json(['doctor', '--network', file], env)
  expect(report.findings.filter(({ status }) => status !== 'ok')).toEqual([])
  const key = readFileSync(`${env.GAGE_HOME}/agent-31337.key`, 'utf8').slice(2, 66)
  const everything = [
    first.stdout,
    agent.log(),
    restarted.log(),
    JSON.stringify(report),
    (await tallystick(['export', '--network', file], env)).stdout,
  ]
  expect(everything.at(-1)).toContain('HOST_NOT_ALLOWED')
  expect(everything.join()).not.toContain(key)
})

test("init's set-up names its homes in full, and it says when a variable's key would go first", async () => {
  const env = aHome({ TALLYSTICK_HOME: 'state', GAGE_PRIVATE_KEY_FILE: 'other.key', GAGE_FAUCET_URL: '' })
  const { stdout, stderr } = await tallystick(['init', '--network', file, '--json'], env)
  expect(JSON.parse(stdout).server.env).toEqual({ GAGE_HOME: env.GAGE_HOME, TALLYSTICK_HOME: `${process.cwd()}/state` })
  expect(stderr).toMatch(/^GAGE_PRIVATE_KEY_FILE is set\./)
})

test('a bound policy that is shown with no hosts lets no program pay either', async () => {
  const env = aHome()
  const { wallet, keyFile } = await json(['init', '--network', file], env)
  const policy = savedFile('policy.yaml', 'pay: { perDay: 1 USDG }')
  expect((await tallystick(['policy', 'set', policy, '--network', file], env)).stdout).toContain('hosts: []')

  const options = { network: file, ledger: `${env.TALLYSTICK_HOME}/${wallet.toLowerCase()}.sqlite` }
  const program = await SpendingWallet.fromPrivateKey(readFileSync(keyFile, 'utf8').trim(), {}, undefined, options)
  onTestFinished(() => program.destroy())
  await expect(program.fetch(`${network.rpcUrl}/seller/prices`)).rejects.toMatchObject({ code: 'HOST_NOT_ALLOWED' })
})

test('doctor names a paused contract, a wrong address and a dead service, and makes no file', async () => {
  const [usdg, gld] = network.gage.generations
  const node = { provider: nodeAt(network) }
  await poke(node, standIn.RolloverRouter(gld.rolloverRouter).setPaused(true))
  onTestFinished(() => poke(node, standIn.RolloverRouter(gld.rolloverRouter).setPaused(false)))
  const stale = savedFile('stale.json', JSON.stringify(network).replace(usdg.core, `0x${'12'.repeat(20)}`))
  const env = aHome({ GAGE_RATES_URL: 'http://127.0.0.1:9' })

  const { code, stdout } = await tallystick(['doctor', '--network', stale], env)
  expect(code).toBe(1)
  expect(stdout).toMatch(/^warning +key +There is none/m)
  expect(stdout).toMatch(
    /^failed +USDG contracts .* is not the contract that it should be\. .* pass --network FILE\.$/m,
  )
  expect(stdout).toMatch(/^failed +GLD contracts .*its rolloverRouter is paused/m)
  expect(stdout).toMatch(/^failed +rates service +The rates service could not be reached/m)
  expect(readdirSync(env.HOME)).toEqual([])
})

test('doctor fails on a wrong EIP-712 name', async () => {
  const wrong = savedFile('wrong.json', JSON.stringify(network).replace('Global Dollar', 'Wrong Dollar'))
  const { code, stdout } = await tallystick(['doctor', '--network', wrong], aHome())
  expect(code).toBe(1)
  expect(stdout).toMatch(/^failed +USDG domain on 31337 +The EIP-712 name "Wrong Dollar"/m)
})

test('doctor refuses a policy on which the server would not start', async () => {
  const policy = savedFile('policy.yaml', 'tokens: { DOGE: { perDay: 1 DOGE } }')
  expect(await tallystick(['doctor', '--network', file, '--policy', policy], aHome())).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('tokens.DOGE: sandbox has no such token'),
  })
})

test("a development node with a real chain's id never gets the user's key, whatever the ledger", async () => {
  const methods = []
  const fork = createServer(async (incoming, outgoing) => {
    const calls = [await new Response(incoming).json()].flat()
    methods.push(...calls.map(({ method }) => method))
    const results = { eth_chainId: '0x1237', web3_clientVersion: 'anvil/v1.7.1' }
    outgoing.setHeader('content-type', 'application/json')
    outgoing.end(
      JSON.stringify(calls.map(({ id, method }) => ({ jsonrpc: '2.0', id, result: results[method] ?? null }))),
    )
  }).listen(0, '127.0.0.1')
  await once(fork, 'listening')
  onTestFinished(() => void fork.close())
  const env = isolated({
    GAGE_PRIVATE_KEY: `0x${'11'.repeat(32)}`,
    GAGE_RPC_URL: `http://127.0.0.1:${fork.address().port}`,
  })
  const { call } = await mcpClient(['--network', 'mainnet', '--ledger', scratchFile('fork.sqlite')], env)
  expect(methods).toEqual([])
  expect((await call('gage_collect')).error.code).toBe('DEVELOPMENT_NODE')
})

test("the sandbox never reads the user's key", async () => {
  const env = isolated({ GAGE_PRIVATE_KEY_FILE: '/nowhere' })
  expect((await (await mcpClient([], env)).call('gage_wallet')).network).toBe('sandbox')
  const refused = await tallystick(['mcp', '--network', 'mainnet'], env)
  expect([refused.code, JSON.parse(refused.stderr.split('\n')[0])]).toMatchObject([
    1,
    { event: 'refused', code: 'KEY_FILE_UNREADABLE' },
  ])
  expect(existsSync(env.TALLYSTICK_HOME)).toBe(false)
})

test.each([{ origin: 'https://shop.example' }, { host: 'shop.example' }])(
  'the served sandbox turns away a web page (%j)',
  async (headers) => {
    const [response] = await once(
      request(network.rpcUrl, { method: 'POST', headers }).end('{"method":"eth_chainId"}'),
      'response',
    )
    expect(response.resume().statusCode).toBe(403)
  },
)
