import { createServer } from 'node:http'
import { setTimeout as delay } from 'node:timers/promises'
import { getRequestListener } from '@hono/node-server'
import { Hono } from 'hono'
import { bodyLimit } from 'hono/body-limit'
import { mount } from 'hono/mount'
import { createChain } from '../engine/chain/createChain.ts'
import type { Provider } from '../engine/provider.ts'
import { createServices } from '../fixtures/createServices.ts'
import { createKeeper } from '../fixtures/world/createKeeper.ts'
import { createSeller } from '../fixtures/world/createSeller.ts'
import { deployWorld } from '../fixtures/world/deployWorld.ts'
import { addressOf, type World } from '../fixtures/world/World.ts'
import type { Network } from '../schemas/network.ts'
import { parseJson } from '../schemas/plain.ts'
import { LOOPBACK_NAMES, onlyAt } from './http/hosts.ts'
import { bind } from './http/listen.ts'

/** A payment is signed by the payer's clock, and would be expired on a chain that a burst had taken far ahead of it. */
const MOST_LEAD_SECONDS = 30
const TICK_MS = 250
const MAX_BODY_BYTES = 16_000_000
/** Ten times the largest batch that viem sends. */
const MAX_BATCH = 10_000
const SELLER_PRICE = 1000n

export type ServedSandbox = { network: Network; sellerUrl: string; close(): Promise<void> }

/** The sandbox's chain and services on loopback, on the real clock, for engines in other processes. It keeps nothing. */
export async function serveSandbox(port = 0): Promise<ServedSandbox> {
  const provider = await createChain({ mostLeadSeconds: MOST_LEAD_SECONDS })
  const deployed = await deployWorld({ provider, wallet: addressOf('bystander') })
  const server = createServer()
  const origin = await bind(server, '127.0.0.1', port, '--port')
  const world: World = { ...deployed, network: { ...deployed.network, rpcUrl: origin } }
  const sellerUrl = `${origin}/seller/prices`

  const app = new Hono()
    .use(onlyAt(LOOPBACK_NAMES, 'Only programs on this machine may call the sandbox.'))
    .use(bodyLimit({ maxSize: MAX_BODY_BYTES }))
    .post('/', async ({ req, json }) => json(await answerRpc(provider, parseJson(await req.text()))))
  for (const [name, service] of createServices({ provider, world })) {
    world.network[`${name}Url`] = `${origin}/${name}`
    app.all(`/${name}/*`, mount(service))
  }
  app.all('/seller/prices/*', mount(createSeller({ provider, world, url: sellerUrl, price: SELLER_PRICE })))
  server.on(
    'request',
    getRequestListener((request) => app.fetch(toNativeRequest(request)), { overrideGlobalObjects: false }),
  )

  const stop = new AbortController()
  const ticking = keepTime(provider, world, stop.signal)
  return {
    network: world.network,
    sellerUrl,
    async close() {
      stop.abort()
      server.close().closeAllConnections()
      await ticking
    },
  }
}

/** The listener passes a lookalike of `Request`, which Node's own constructor rejects when a middleware copies it. */
const toNativeRequest = ({ url, method, headers, body, signal }: Request): Request =>
  new Request(url, { method, headers, body, signal, duplex: 'half' } as RequestInit)

/** Deadlines and quotes go by the newest block, so an idle chain has to keep making them. */
async function keepTime(provider: Provider, world: World, signal: AbortSignal): Promise<void> {
  const keeper = createKeeper({ provider, world })
  const timeOf = async (tag: string): Promise<number> =>
    Number(
      ((await provider.request({ method: 'eth_getBlockByNumber', params: [tag, false] })) as { timestamp: string })
        .timestamp,
    )
  while (!signal.aborted) {
    if (await provider.request({ method: 'anvil_getAutomine' })) {
      // Each block takes at least a second, so mining only when behind lets the clock catch up after a burst.
      if ((await timeOf('pending')) > (await timeOf('latest')) + 1) await provider.request({ method: 'evm_mine' })
      await keeper.work().catch(() => {})
    }
    await delay(TICK_MS)
  }
}

async function answerRpc(provider: Provider, message: unknown): Promise<object> {
  if (!Array.isArray(message)) return answerOne(provider, message)
  if (message.length > MAX_BATCH) return invalidRequest(null, `A batch has at most ${MAX_BATCH} requests.`)
  return Promise.all(message.map((one) => answerOne(provider, one)))
}

const invalidRequest = (id: unknown, message: string): object => ({
  jsonrpc: '2.0',
  id,
  error: { code: -32600, message },
})

async function answerOne(provider: Provider, message: unknown): Promise<object> {
  const { id = null, method, params } = Object(message)
  if (typeof method !== 'string') return invalidRequest(id, 'Expected a JSON-RPC request.')
  return provider.request({ method, params }).then(
    (result) => ({ jsonrpc: '2.0', id, result: result ?? null }),
    ({ code, message, data }) => ({
      jsonrpc: '2.0',
      id,
      error: { code: typeof code === 'number' ? code : -32603, message, data },
    }),
  )
}
