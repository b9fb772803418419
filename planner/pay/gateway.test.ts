import { expect, test, vi } from 'vitest'
import { createSandbox, MCPGateway, replay } from '../../adapters/index.ts'
import { engineOn, eventsOf } from '../../property-tests/rig.ts'
import { SpendingReport } from '../../schemas/pay.ts'

const sandbox = await createSandbox()
const { engine, network, account } = sandbox
const server = 'notary-mcp-server'
const seal = { action: 'gateway_call', server, tool: 'seal', arguments: { text: 'hello' } }

test('an agent searches, enables, calls and disables, with secrets that only its owner handled', async () => {
  const owner = new MCPGateway({ url: network.gatewayUrl, spendingWallet: await sandbox.spendingWallet() })
  await owner.authenticateAuto({
    walletAddress: account.address,
    signFn: (message) => account.signMessage({ message }),
  })
  await owner.storeSecrets(server, { NOTARY_KEY: 'SECRET' })

  const found = await engine.read({ action: 'gateway_search', query: 'notary' })
  expect(found.servers).toMatchObject([{ name: server, secretsRequired: ['NOTARY_KEY'] }])
  expect((await engine.read({ action: 'gateway_enable', server })).tools).toMatchObject([{ name: 'seal' }])
  expect(await engine.preview(seal)).toMatchObject({ price: { amount: '500' }, limits: { allowed: true } })
  await sandbox.advanceTime('2 hours')
  const called = await engine.run(seal)
  expect(called).toMatchObject({ action: 'gateway_call', status: 'done', payment: { state: 'settled', amount: '500' } })
  expect(JSON.parse(called.response.body).content[0].text).toMatch(/^[0-9a-f]{64}$/)
  await engine.read({ action: 'gateway_disable', server })
  expect((await engine.run({ ...seal, requestId: 'b' })).error).toMatchObject({
    code: 'SELLER_FAILED',
    details: { status: 409 },
  })

  expect(SpendingReport.parse(await engine.read({ action: 'spending' }))).toEqual({
    perPayment: '10000',
    session: null,
    day: { limit: '5000000', used: '500', left: '4999500' },
    week: { limit: '20000000', used: '500', left: '19999500' },
    total: '500',
    count: 1,
    unknown: [],
    breaker: { failures: 0, trippedUntil: null },
  })
  expect(JSON.stringify([called, await eventsOf(sandbox.ledger)])).not.toMatch(/SECRET|mcpwt_/)
  expect((await replay(sandbox.ledger)).error).toBeNull()
})

test.each([
  ['read', { action: 'gateway_search', query: '' }],
  ['read', { action: 'gateway_enable', server }],
  ['read', { action: 'gateway_disable', server }],
  ['preview', seal],
  ['run', seal],
  ['preview', { action: 'pay', url: sandbox.sellerUrl }],
  ['run', { action: 'pay', url: sandbox.sellerUrl, tool: { name: 'a' } }],
])('to %s %j fetches nothing from a host that the policy does not list', async (mode, intent) => {
  const fetch = vi.fn()
  const guarded = await engineOn(sandbox, { fetch, policy: { pay: { hosts: [] } } })
  await expect(guarded[mode](intent)).rejects.toMatchObject({ code: 'HOST_NOT_ALLOWED' })
  expect(fetch).not.toHaveBeenCalled()
})

test('an unknown server is named by its status alone', async () => {
  await expect(engine.read({ action: 'gateway_enable', server: 'nobody' })).rejects.toThrow(
    "The gateway answered 404. Check the server's id, the sign-in and the server's secrets.",
  )
})

test('a gateway that quotes the sign-in token back does not get it to the agent', async () => {
  const fetch = async (url, init) =>
    url.endsWith('/seal') ? new Response(init.headers.get('authorization')) : sandbox.fetch(url, init)
  const quoted = await engineOn(sandbox, { fetch })
  await quoted.read({ action: 'gateway_enable', server })
  expect((await quoted.run(seal)).response.body).toBe('Bearer [redacted]')
})
