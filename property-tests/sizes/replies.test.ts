import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { afterAll } from 'vitest'
import { serveSandbox } from '../../adapters/serveSandbox.ts'
import { sha256 } from '../../ledger/chain.ts'
import { saved, tryEach } from './trial.ts'

const sandbox = await serveSandbox()
const { network } = sandbox

/** `/<bytes>/<path>` gives what the sandbox gives at that path, with spaces after it up to that length. */
async function padded(request) {
  const [, bytes, path] = /:\d+\/(\d+)(.*)/.exec(request.url)
  const body = request.method === 'POST' ? await request.text() : undefined
  const reply =
    path === '/free' ? new Response('free') : await fetch(network.rpcUrl + path, { method: request.method, body })
  const headers = { 'content-type': 'application/json' }
  // A seller's challenge then goes in the body, where version 1 of x402 has it.
  const challenge = reply.headers.get('payment-required')
  const text = challenge ? asVersion1(JSON.parse(atob(challenge))) : await reply.text()
  return new Response(text.padEnd(Number(bytes)), { status: reply.status, headers })
}

const asVersion1 = ({ accepts }) =>
  JSON.stringify({ x402Version: 1, accepts: accepts.map((offer) => ({ ...offer, maxAmountRequired: offer.amount })) })

const relay = serve({ fetch: padded, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
await once(relay, 'listening')
afterAll(() => Promise.all([sandbox.close(), relay.close()]))
const host = `127.0.0.1:${relay.address().port}`

const doing = (args, env = {}) => ({
  args: [
    'do',
    ...args,
    '--json',
    '--network',
    saved(JSON.stringify(network)),
    '--policy',
    saved(`pay: { hosts: ["${host}"] }`),
  ],
  env: { GAGE_PRIVATE_KEY: sha256('sizes'), GAGE_RPC_URL: network.rpcUrl, GAGE_RATES_URL: network.ratesUrl, ...env },
})
const QUOTE = ['borrow_quote', '--token', 'SPY', '--max-collateral', '0.25 SPY', '--term', '604800']

tryEach([
  {
    name: "bytes of a node's reply",
    accepted: [10 * 2 ** 20],
    refused: 10 * 2 ** 20 + 1,
    command: (bytes) => doing(['wallet'], { GAGE_RPC_URL: `http://${host}/${bytes}/` }),
    prints: '"usdg"',
    says: 'UNAVAILABLE',
    exitCode: 1,
  },
  {
    name: "bytes of a service's reply",
    accepted: [4_000_000],
    refused: 4_000_001,
    command: (bytes) => doing(QUOTE, { GAGE_RATES_URL: `http://${host}/${bytes}/rates` }),
    prints: '"principal"',
    says: 'UPSTREAM_TOO_LARGE',
    exitCode: 1,
  },
  {
    name: "bytes of a seller's challenge",
    accepted: [65_536],
    refused: 65_537,
    command: (bytes) => doing(['pay', '--url', `http://${host}/${bytes}/seller/prices`, '--preview']),
    prints: '"allowed":true',
    says: 'CHALLENGE_INVALID',
    exitCode: 1,
  },
  {
    name: "bytes of a seller's reply that is kept",
    accepted: [4_000_000],
    command: (bytes) => doing(['pay', '--url', `http://${host}/${bytes}/free`, '--yes']),
    prints: '"body":"free',
  },
  {
    name: "bytes of a seller's reply that is dropped",
    accepted: [4_000_001],
    command: (bytes) => doing(['pay', '--url', `http://${host}/${bytes}/free`, '--yes']),
    prints: '"body":null',
  },
])
