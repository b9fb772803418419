import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { x402Facilitator } from '@x402/core/facilitator'
import { x402ResourceServer } from '@x402/core/server'
import { toFacilitatorEvmSigner } from '@x402/evm'
import { ExactEvmScheme as FacilitatorScheme } from '@x402/evm/exact/facilitator'
import { ExactEvmScheme as ServerScheme } from '@x402/evm/exact/server'
import { paymentMiddleware } from '@x402/hono'
import { Hono } from 'hono'
import { createWalletClient, defineChain, http, nonceManager, publicActions } from 'viem'
import { privateKeyToAccount } from 'viem/accounts'
import { afterAll, expect, test } from 'vitest'
import { replay, SpendingWallet } from '../../adapters/index.ts'
import { localAccount } from '../../engine/localAccount.ts'
import { deployWorld } from '../../fixtures/world/deployWorld.ts'
import { USDG_DOMAIN } from '../../fixtures/world/World.ts'
import { sha256 } from '../../ledger/chain.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { KEY, SHOP_ADDRESS } from '../payRig.ts'
import { balanceOf } from '../rig.ts'
import { startAnvil } from './anvil.ts'

// Anvil stands in for Base, as one of the wallet's other payment chains, with the stand-in dollar as its token.
const chainId = 8453
const network = `eip155:${chainId}`
const anvil = await startAnvil({ chainId })
const world = await deployWorld({ provider: anvil.provider, wallet: localAccount(KEY).address })
const asset = world.tokens.USDG
const earned = () => balanceOf(anvil, asset, SHOP_ADDRESS)

const account = privateKeyToAccount(sha256('a throw-away key for a facilitator'), { nonceManager })
await anvil.provider.request({ method: 'anvil_setBalance', params: [account.address, '0xde0b6b3a7640000'] })
const nativeCurrency = { name: 'Ether', symbol: 'ETH', decimals: 18 }
const chain = defineChain({ id: chainId, name: 'anvil', nativeCurrency, rpcUrls: { default: { http: [anvil.url] } } })
const client = createWalletClient({ account, chain, transport: http(anvil.url), pollingInterval: 20 }).extend(
  publicActions,
)
const facilitator = new x402Facilitator().register(
  network,
  new FacilitatorScheme(toFacilitatorEvmSigner({ ...client, address: account.address })),
)
const resourceServer = new x402ResourceServer({
  verify: (...args) => facilitator.verify(...args),
  settle: (...args) => facilitator.settle(...args),
  getSupported: async () => facilitator.getSupported(),
}).register(network, new ServerScheme())

const accepts = { scheme: 'exact', network, payTo: SHOP_ADDRESS, price: { amount: '500', asset, extra: USDG_DOMAIN } }
const app = new Hono()
  .use('/shop/rude', async (context, next) => {
    await next()
    if (context.res.ok) context.res = new Response('', { status: 500 })
  })
  .use(paymentMiddleware({ '/shop/*': { accepts } }, resourceServer))
  .all('/shop/broken', ({ text }) => text('', 500))
  .all('/shop/*', async ({ req, text }) => text(`goods for ${await req.text()}`))
const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
await once(server, 'listening')
const shop = `http://127.0.0.1:${server.address().port}/shop`

const ledger = memoryStore()
const paymentChains = [{ chainId, blockTimeMs: 2000, tokens: world.network.tokens }]
const options = {
  ledger,
  network: { ...world.network, chainId: 31337, paymentChains },
  rpcUrls: { 31337: anvil.url, [chainId]: anvil.url },
}
const open = () => SpendingWallet.fromPrivateKey(KEY, {}, undefined, options)
const wallet = await open()
const outcomes = []
wallet.on('payment:outcome', (outcome) => outcomes.push(outcome))

afterAll(async () => {
  server.close().closeAllConnections()
  await anvil.stop()
  expect((await replay(ledger)).error).toBeNull()
})

test('the official server is paid, and its facilitator settles on Anvil', async () => {
  const response = await wallet.fetch(`${shop}/report`, { method: 'POST', body: 'me' })
  expect([await response.text(), await earned()]).toEqual(['goods for me', 500n])
  expect((await client.getTransactionReceipt({ hash: outcomes.at(-1).payment.transaction })).status).toBe('success')
})

test('a payment that it settles and then answers with 500 is found on the chain', async () => {
  const before = await earned()
  expect((await wallet.fetch(`${shop}/rude`)).status).toBe(500)
  expect(outcomes.at(-1)).toMatchObject({
    error: { code: 'PAID_WITHOUT_REPLY' },
    payment: { state: 'settled', transaction: expect.any(String) },
  })
  expect(await earned()).toBe(before + 500n)
})

test('a payment that it never settles is held until a block at its expiry, and no sooner', async () => {
  const { callCount } = wallet.getSpending()
  await wallet.fetch(`${shop}/broken`)
  const { validBefore } = outcomes.at(-1).payment
  const countAt = async (time) => {
    await anvil.provider.request({ method: 'evm_mine', params: [time] })
    return (await open()).getSpending().callCount
  }
  expect([await countAt(validBefore - 1), await countAt(validBefore)]).toEqual([callCount + 1, callCount])
})
