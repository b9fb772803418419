import { once } from 'node:events'
import type { Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { serve } from '@hono/node-server'
import { expect, onTestFinished } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { SpendingWallet } from '../adapters/sdk/SpendingWallet.ts'
import type { SpendingPolicyConfig, WalletOptions } from '../adapters/sdk/types.ts'
import type { Provider } from '../engine/provider.ts'
import { sha256 } from '../ledger/chain.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { decodeHeader, encodeHeader } from '../schemas/x402.ts'

// What the tests of payments on real networks share. Nothing here leaves the machine.

export const KEY = sha256('a throw-away key for payments')
export const SHOP = 'https://shop.example/goods'
export const SHOP_ADDRESS = '0x2c241F8509BB6a7b672a440DFebd332cB0B258DE'

export const BASE_OFFER = {
  scheme: 'exact',
  network: 'eip155:8453',
  amount: '500',
  asset: '0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913',
  payTo: SHOP_ADDRESS,
  maxTimeoutSeconds: 300,
  extra: { name: 'USD Coin', version: '2' },
}

export const noNode: Provider = { request: () => Promise.reject(new Error('down')) }

export const challenging = (...accepts: object[]): Response =>
  new Response('{}', { status: 402, headers: { 'payment-required': encodeHeader({ x402Version: 2, accepts }) } })

type Behaviour = {
  challenge?(request: Request): Response | Promise<Response>
  paid?(request: Request): Response | Promise<Response>
}

/** A seller that takes any payment at its word, and keeps what it was sent. */
export function openShop({
  challenge = () => challenging(BASE_OFFER),
  paid = () => new Response('goods'),
}: Behaviour = {}) {
  const requests: Request[] = []
  const payments: ReturnType<typeof Object>[] = []
  const fetch: typeof globalThis.fetch = async (input, init) => {
    const request = new Request(input, init)
    requests.push(request.clone())
    const header = request.headers.get('payment-signature') ?? request.headers.get('x-payment')
    if (header === null) return challenge(request)
    payments.push(decodeHeader(header))
    return paid(request)
  }
  const nonces = (): Set<string> => new Set(payments.map(({ payload }) => payload.authorization.nonce))
  return { fetch, requests, payments, nonces }
}

/** Serves a `fetch` on loopback until the test ends, and gives its origin. */
export async function listen(
  handler: (url: string, init: RequestInit) => Response | Promise<Response>,
): Promise<string> {
  const fetch = (request: Request) => handler(request.url, request)
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false }) as Server
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** A clock that moves only when it is told to, or slept on. */
export function stillClock() {
  let ms = 1_800_000_000_000
  const pass = (seconds: number): void => {
    ms += seconds * 1000
  }
  return {
    now: () => Math.floor(ms / 1000),
    elapsedMs: () => ms,
    sleep: async (wait: number) => pass(wait / 1000),
    pass,
  }
}

/** In place of the default node of each chain that mainnet pays on. */
export const noNodes = Object.fromEntries(
  [1, 137, 8453, 42161, 43114, 84532, 421614].map((chainId) => [chainId, noNode]),
)

/** A wallet on mainnet with every node down. Its ledger is replayed when the test ends. */
export async function walletAt(
  shop: Pick<WalletOptions, 'fetch'>,
  policy: SpendingPolicyConfig = {},
  { ledger = memoryStore(), providers, ...options }: WalletOptions = {},
): Promise<SpendingWallet> {
  const nodes = { ...noNodes, ...providers }
  const ports = { fetch: shop.fetch, provider: noNode, providers: nodes }
  const wallet = await SpendingWallet.fromPrivateKey(KEY, policy, undefined, { ledger, ...ports, ...options })
  onTestFinished(async () => {
    wallet.destroy()
    expect((await replay(ledger)).error).toBeNull()
  })
  return wallet
}

/** For each of several calls, `paid` or what stopped it. */
export const outcomeOf = (call: Promise<unknown>): Promise<string> =>
  call.then(
    () => 'paid',
    ({ violation, code }) => violation ?? code,
  )
