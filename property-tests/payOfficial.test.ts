import { HTTPFacilitatorClient, x402ResourceServer } from '@x402/core/server'
import { ExactEvmScheme as ClientScheme } from '@x402/evm/exact/client'
import { ExactEvmScheme as ServerScheme } from '@x402/evm/exact/server'
import { wrapFetchWithPayment, x402Client } from '@x402/fetch'
import { paymentMiddleware } from '@x402/hono'
import { Hono } from 'hono'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createSandbox } from '../adapters/index.ts'
import { SELLER_ADDRESS } from '../fixtures/world/createSeller.ts'
import { USDG_DOMAIN } from '../fixtures/world/World.ts'
import { SHOP_ADDRESS } from './payRig.ts'
import { balanceOf, engineOn } from './rig.ts'

const sandbox = await createSandbox()
const asset = sandbox.world.tokens.USDG
const network = 'eip155:31337'

test("the official client pays the sandbox's seller", async () => {
  // It dates its payments by the system's clock, and the sandbox keeps its own.
  vi.setSystemTime(sandbox.clock.now() * 1000)
  onTestFinished(vi.useRealTimers)
  const client = x402Client.fromConfig({
    schemes: [{ network, client: new ClientScheme(sandbox.account) }],
    spendControls: { allowedAssets: [{ network, asset }] },
  })
  const response = await wrapFetchWithPayment(sandbox.fetch, client)(sandbox.sellerUrl)
  expect((await response.json()).prices.NVDA).toBe('180')
  expect(await balanceOf(sandbox, asset, SELLER_ADDRESS)).toBe(1000n)
})

test.each([
  ['as an object', () => sandbox.facilitator],
  ['over HTTP', () => new HTTPFacilitatorClient({ url: sandbox.facilitatorUrl })],
])("the official server is paid through the sandbox's facilitator %s", async (_, facilitator) => {
  vi.stubGlobal('fetch', sandbox.fetch)
  onTestFinished(vi.unstubAllGlobals)
  const accepts = { scheme: 'exact', network, payTo: SHOP_ADDRESS, price: { amount: '700', asset, extra: USDG_DOMAIN } }
  const server = new x402ResourceServer(facilitator()).register(network, new ServerScheme())
  const app = new Hono()
    .use(paymentMiddleware({ 'GET /report': { accepts } }, server))
    .get('/report', ({ text }) => text('goods'))
  const before = await balanceOf(sandbox, asset, SHOP_ADDRESS)
  const engine = await engineOn(sandbox, { fetch: async (url, init) => app.request(url, init) })
  expect((await engine.run({ action: 'pay', url: 'http://shop.localhost/report' })).response.body).toBe('goods')
  expect(await balanceOf(sandbox, asset, SHOP_ADDRESS)).toBe(before + 700n)
})

test("the sandbox's facilitator settles nothing that it cannot read", async () => {
  const reply = await sandbox.fetch(`${sandbox.facilitatorUrl}/settle`, { method: 'POST', body: '{}' })
  expect([reply.status, await reply.json()]).toMatchObject([400, { success: false, errorReason: 'invalid_payload' }])
})
