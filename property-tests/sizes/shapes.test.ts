import { once } from 'node:events'
import { createServer } from 'node:http'
import { afterAll } from 'vitest'
import { serveSandbox } from '../../adapters/serveSandbox.ts'
import { tokenMessage } from '../../engine/answers/gateway.ts'
import { sha256 } from '../../ledger/chain.ts'
import { saved, times, tryEach } from './trial.ts'

// Replies that are within their bytes, and costly for their shape.

let body = ''
const sandbox = await serveSandbox()
const mock = createServer(({ url }, response) => {
  const asked = Object.fromEntries(new URL(url, 'http://localhost').searchParams)
  const signIn = JSON.stringify({ message: tokenMessage(asked), token: 'token' })
  response.setHeader('content-type', 'application/json').end(url.startsWith('/api/auth/') ? signIn : body)
})
await once(mock.listen(0, '127.0.0.1'), 'listening')
afterAll(() => Promise.all([sandbox.close(), mock.close()]))
const host = `127.0.0.1:${mock.address().port}`

/** The action, on a network where the mock stands at `field` and gives this reply to everything. */
function replying(field, reply, ...action) {
  body = reply
  const network = { ...sandbox.network, [field]: `http://${host}` }
  const files = ['--network', saved(JSON.stringify(network)), '--policy', saved(`pay: { hosts: ["${host}"] }`)]
  const urls = ['RPC', 'RATES', 'INDEXER'].map((name) => [`GAGE_${name}_URL`, network[`${name.toLowerCase()}Url`]])
  const env = { ...Object.fromEntries(urls), GAGE_PRIVATE_KEY: sha256('sizes') }
  return { args: ['do', ...action, '--json', ...files], env }
}

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth)
const empties = (count) => `[${'{},'.repeat(count - 1)}{}]`
const searching = (reply) => replying('gatewayUrl', reply, 'gateway_search', '--query', 'a')
const enabling = (reply) => replying('gatewayUrl', reply, 'gateway_enable', '--server', 'a')
const listing = (reply) => replying('indexerUrl', reply, 'earn_vaults')
const catalogue = JSON.stringify({ servers: times(20_000, (n) => ({ id: `${n}`, name: 'a', description: 'a' })) })

const TRIALS = [
  {
    name: "bytes of the gateway's listing",
    accepted: [32_000_000],
    refused: 32_000_001,
    command: (bytes) => searching(catalogue.padEnd(bytes)),
    prints: '"id":"9"',
    says: 'UPSTREAM_TOO_LARGE',
  },
  {
    name: "levels of a gateway's tool schema",
    accepted: [64],
    refused: 65,
    command: (depth) => enabling(`{"tools":[{"name":"a","inputSchema":${nested(depth - 3)}}]}`),
    prints: '"enabled":true',
    says: 'UPSTREAM_TOO_LARGE',
  },
  {
    name: "commas and brackets of a gateway's tools",
    accepted: [2_000_000],
    refused: 2_000_001,
    command: (marks) => enabling(`{"tools":[{"name":"a","inputSchema":[${'0,'.repeat(marks - 5)}0]}]}`),
    prints: '"enabled":true',
    says: 'UPSTREAM_TOO_LARGE',
  },
  {
    name: "commas and brackets of a service's reply",
    accepted: [250_000],
    refused: 250_001,
    command: (marks) => listing(`{"items":[],"more":[${'0,'.repeat(marks - 4)}0]}`),
    prints: '"vaults":[]',
    says: 'UPSTREAM_TOO_LARGE',
  },
  ...[
    ["levels of a gateway's reply", 1_000_000, (depth) => searching(nested(depth)), 'UPSTREAM_TOO_LARGE'],
    ['empty servers', 999_999, (count) => searching(`{"servers":${empties(count)}}`), 'GATEWAY_UNREADABLE'],
    ['empty servers', 10_000_000, (count) => searching(`{"servers":${empties(count)}}`), 'UPSTREAM_TOO_LARGE'],
    ['empty vaults', 124_999, (count) => listing(`{"items":${empties(count)}}`), 'UPSTREAM_INVALID'],
    ['empty answers of a node', 3_400_000, (count) => replying('rpcUrl', empties(count), 'wallet'), 'UNAVAILABLE'],
    [
      "levels of a node's error",
      1_000_000,
      (depth) => replying('rpcUrl', `[{"error":${nested(depth)}}]`, 'wallet'),
      'UNAVAILABLE',
    ],
  ].map(([name, refused, command, says]) => ({ name, accepted: [], refused, command, prints: '', says })),
]

tryEach(TRIALS.map((trial) => ({ ...trial, exitCode: 1 })))
