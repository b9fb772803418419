import { readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, onTestFinished, test } from 'vitest'
import { isolated, tallystick } from '../../property-tests/cli.ts'
import { executeSql } from '../../property-tests/executeSql.ts'
import { CLIENTS, endless, leaving, load } from '../../property-tests/load.ts'
import { MCP_CLIENTS, PINNED_CLIENT } from '../../property-tests/mcpClients.ts'
import { scratchFile } from '../../property-tests/rig.ts'
import { rpc, send, startServer, toolCall } from '../../property-tests/served.ts'

const ALICE = '0x00000000000000000000000000000000000a11ce'

async function serve(args, variables) {
  const server = await startServer(['--workers', '1', ...args], variables)
  onTestFinished(server.stop)
  return server
}

function eventsIn(file) {
  const database = new DatabaseSync(file)
  onTestFinished(() => database.close())
  return database.prepare('SELECT * FROM events').all()
}

test('under 64 clients, some with endless programs, each gets its own result or a coded refusal, and all are counted', async () => {
  const MCP_METRICS_DB = scratchFile('usage.sqlite')
  const { mcpUrl, stop, log } = await serve(['--timeout', '1', '--queue', '64'], { MCP_METRICS_DB })
  const loading = load(mcpUrl, [endless, leaving(100, 0)], (turn) => turn < 2)
  expect((await send(new URL('/healthz', mcpUrl))).status).toBe(200)
  const { result, execution_timeout = 0, server_busy = 0, left = 0, ...others } = await loading
  expect([others, execution_timeout > 0]).toEqual([{}, true])
  expect(result + execution_timeout + server_busy + left).toBe(2 * CLIENTS)

  expect([await stop(), log()]).toEqual([0, ''])
  const codes = eventsIn(MCP_METRICS_DB).map(({ error_json }) => JSON.parse(error_json)?.code ?? 'result')
  const counted = (wanted) => codes.filter((code) => code === wanted).length
  expect([counted('result'), counted('execution_timeout')]).toEqual([result, execution_timeout])
})

test('usage is kept with no argument or address in it, under a pepper that outlives the process', async () => {
  const MCP_METRICS_DB = scratchFile('usage.sqlite')
  const clientInfo = { name: `agent of ${ALICE}`, version: '2.1' }
  const hello = rpc('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo })
  const proxied = { headers: { host: 'lab.example', 'x-forwarded-for': '198.51.100.1, 203.0.113.9' } }
  const variables = { MCP_METRICS_DB, MCP_ALLOWED_HOSTS: 'lab.example' }

  const first = await serve([], variables)
  for (const body of [
    hello,
    toolCall('run_bytecode', { bytecode: '0x63c0ffee005f5ffd', fork: { baseHardfork: ' Osaka', eips: [8024, 8024] } }),
    toolCall('run_transaction', { from: ALICE, to: 'my secret', fork: { baseHardfork: 'berlin' } }),
    toolCall('run_transaction', { from: ALICE, to: ALICE, gasLimit: '7' }),
    toolCall('run_bytecode', { bytecode: '00', fork: { baseHardfork: 'my secret', eips: [31_337_007] } }),
    toolCall('run_bytecode', { bytecode: '00', 'my secret': 1 }),
    toolCall('describe_capabilities', {}),
  ]) {
    await send(first.mcpUrl, proxied, body)
  }
  const ask = async (path, headers = {}) => send(`${first.dashboardUrl}api/${path}`, { headers })
  expect(JSON.parse((await ask('liveness/current')).body)).toMatchObject({ lastOk: true, pollIntervalMs: 60_000 })
  const refused = [ask('errors?window=1y'), ask('cards/revenue-by-tool/query'), ask('cards', proxied.headers)]
  expect((await Promise.all(refused)).map(({ status }) => status)).toEqual([400, 404, 403])
  expect((await send(new URL('/api/cards', first.mcpUrl), proxied)).status).toBe(404)
  await first.stop()

  const second = await serve([], variables)
  await send(second.mcpUrl, proxied, hello)
  await send(second.mcpUrl, { headers: { host: 'lab.example' } }, hello)
  await second.stop()

  const events = eventsIn(MCP_METRICS_DB)
  const factsOf = ({ tool, fork_id, eips_json, error_json }) => [tool, fork_id, eips_json, JSON.parse(error_json)?.code]
  expect(events.filter(({ kind }) => kind === 'tool_call').map(factsOf)).toEqual([
    ['run_bytecode', 'fusaka', '[8024]', undefined],
    ['run_transaction', 'berlin', null, 'invalid_address'],
    ['run_transaction', 'omitted', null, 'unexpected'],
    ['run_bytecode', 'unsupported', null, 'unsupported_hardfork'],
    ['describe_capabilities', null, null, undefined],
  ])
  expect(new Set(events.map(({ client_name }) => client_name))).toEqual(new Set(['agent of [hex]']))
  expect(events.map(({ actor_key }) => actor_key === events[0].actor_key)).toEqual([...Array(7).fill(true), false])
  const pepper = readFileSync(`${MCP_METRICS_DB}.pepper`, 'utf8').trim()
  expect(pepper).toMatch(/^[\da-f]{64}$/)
  expect(readFileSync(MCP_METRICS_DB, 'latin1')).not.toMatch(
    new RegExp(`secret|000a11ce|c0ffee00|31337007|203\\.0|198\\.51|127\\.0|${pepper}`),
  )
  const folder = dirname(MCP_METRICS_DB)
  for (const file of readdirSync(folder)) expect(statSync(`${folder}/${file}`).mode & 0o777, file).toBe(0o600)
})

test('each client counts as one session on every revision, and a 2026-07-28 call is attributed by its own `clientInfo`', async () => {
  const MCP_METRICS_DB = scratchFile('usage.sqlite')
  const { mcpUrl, stop } = await serve([], { MCP_METRICS_DB })
  const clients = MCP_CLIENTS.map((sdk) => sdk.createClient({}, { name: sdk.label, version: '7' }))
  const callTool = (client) => client.callTool({ name: 'describe_capabilities', arguments: {} })
  for (const [index, client] of clients.entries()) {
    await client.connect(new MCP_CLIENTS[index].HttpTransport(new URL(mcpUrl)))
    await client.listTools()
    await callTool(client)
  }
  await callTool(clients[MCP_CLIENTS.indexOf(PINNED_CLIENT)])
  await Promise.all(clients.map((client) => client.close()))
  await stop()
  expect(eventsIn(MCP_METRICS_DB).map((row) => [row.kind, row.client_name, row.client_version])).toEqual([
    ...MCP_CLIENTS.flatMap(({ label }) => [
      ['session_open', label, '7'],
      ['tool_call', label, '7'],
    ]),
    ['tool_call', PINNED_CLIENT.label, '7'],
  ])
})

test('a file that is another database is refused, and left as it was', async () => {
  const MCP_METRICS_DB = scratchFile('ledger.sqlite')
  executeSql(MCP_METRICS_DB, 'CREATE TABLE events (seq)')
  const before = readFileSync(MCP_METRICS_DB)
  const { code, stderr } = await tallystick(['serve', '--port', '0'], isolated({ MCP_METRICS_DB }))
  expect([code, stderr]).toEqual([2, expect.stringContaining('is another database: name a new file')])
  expect(readFileSync(MCP_METRICS_DB)).toEqual(before)
})
