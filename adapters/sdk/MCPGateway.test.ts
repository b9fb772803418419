import { createHmac } from 'node:crypto'
import { describe, expect, test, vi } from 'vitest'
import { tokenMessage } from '../../engine/answers/gateway.ts'
import { localAccount } from '../../engine/localAccount.ts'
import { GATEWAY_ADDRESS } from '../../fixtures/gateway/charge.ts'
import { sha256 } from '../../ledger/chain.ts'
import { BASE_OFFER, KEY, listen, openShop, outcomeOf, SHOP_ADDRESS, walletAt } from '../../property-tests/payRig.ts'
import { balanceOf, eventsOf } from '../../property-tests/rig.ts'
import { createSandbox, MCPGateway, replay, VaultError } from '../index.ts'

const sandbox = await createSandbox()
const { gatewayUrl } = sandbox.network
const signer = { walletAddress: sandbox.wallet, signFn: (message) => sandbox.account.signMessage({ message }) }
const earned = () => balanceOf(sandbox, sandbox.world.tokens.USDG, GATEWAY_ADDRESS)
const inProcess = async (options) =>
  new MCPGateway({ url: gatewayUrl, spendingWallet: await sandbox.spendingWallet(), ...options })

async function overLoopback() {
  const url = `${await listen((to, init) => sandbox.fetch(to.replace(url, gatewayUrl), init))}/gateway`
  return inProcess({ url: `${url}/`, fetch })
}

/** The sandbox's gateway, with some of its paths answered otherwise. */
function altered(routes) {
  const paths = []
  const fetch = (url, init) => {
    const { pathname } = new URL(url)
    paths.push(pathname)
    return (routes[pathname] ?? ((pass) => pass()))(() => sandbox.fetch(url, init), init)
  }
  return { paths, fetch }
}

describe("against the sandbox's gateway", () => {
  test.each([
    ['in process', inProcess],
    ['over loopback', overLoopback],
  ])('search, enable, call and disable work %s', async (text, open) => {
    const [gateway, before] = [await open(), await earned()]
    await gateway.authenticateAuto(signer)
    const [{ id }] = await gateway.searchServers('seal secret')
    expect((await gateway.getServer(id)).secretsRequired).toEqual(['NOTARY_KEY'])
    expect(await gateway.listTools(id)).toMatchObject([{ name: 'seal', inputSchema: { required: ['text'] } }])
    await gateway.storeSecrets(id, { NOTARY_KEY: `SECRET ${text}` })
    await gateway.startServer(id)
    const { content, isError, payment, outcome } = await gateway.callTool(id, 'seal', { text })
    expect(content).toEqual([{ type: 'text', text: createHmac('sha256', `SECRET ${text}`).update(text).digest('hex') }])
    expect([isError, payment.txHash, await earned()]).toEqual([false, outcome.payment.transaction, before + 500n])
    await gateway.stopServer(id)
    await expect(gateway.callTool(id, 'seal', { text: 'more' })).rejects.toThrow(
      /^Tool call failed: 409 .*SERVER_NOT_STARTED/,
    )
    expect(JSON.stringify(await eventsOf(sandbox.ledger))).not.toMatch(/SECRET|mcpwt_/)
    expect((await replay(sandbox.ledger)).error).toBeNull()
  })

  test('eight different calls in a row are all paid, a repeated one is not, and a failed one is not settled', async () => {
    const [gateway, before] = [await inProcess(), await earned()]
    await gateway.startServer('text-mcp-server')
    const call = (tool, text) => gateway.callTool('text-mcp-server', tool, { text })
    for (let index = 0; index < 8; index++) await call(['echo', 'count_words', 'sha256'][index % 3], `text ${index}`)
    expect(await outcomeOf(call('echo', 'text 0'))).toBe('DUPLICATE_PAYMENT')
    expect(await call('echo', 7)).toMatchObject({ isError: true, payment: { settled: false } })
    expect(await earned()).toBe(before + 8n * 500n)
  })

  test('listing needs no wallet and pages, and paying does need one', async () => {
    const gateway = new MCPGateway({ url: gatewayUrl, fetch: sandbox.fetch })
    expect(await gateway.listServers({ limit: 1, offset: 1, gatewayCompatible: true })).toMatchObject([
      { name: 'text-mcp-server' },
    ])
    expect(await gateway.listServers({ registry: 'pypi' })).toEqual([])
    await gateway.startServer('prices-mcp-server')
    expect(await outcomeOf(gateway.callTool('prices-mcp-server', 'get_price', { symbol: 'SPY' }))).toBe('NO_WALLET')
  })

  test("secrets need a sign-in, stay one wallet's, and appear in no error", async () => {
    const gateway = await inProcess()
    await expect(gateway.storeSecrets('notary-mcp-server', { NOTARY_KEY: 'x' })).rejects.toMatchObject({ status: 401 })
    const other = localAccount(KEY)
    await gateway.authenticateAuto({
      walletAddress: other.address,
      signFn: (message) => other.signMessage({ message }),
    })
    await gateway.startServer('notary-mcp-server')
    await expect(gateway.callTool('notary-mcp-server', 'seal', { text: '' })).rejects.toThrow('MISSING_SECRETS')

    const { fetch } = altered({ '/api/secrets/a': async (_, { body }) => new Response(body, { status: 400 }) })
    const error = await (await inProcess({ fetch })).storeSecrets('a', { KEY: 'SECRET' }).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(VaultError)
    expect([error.status, error.serverId, error.message.includes('SECRET')]).toEqual([400, 'a', false])
  })
})

describe('signing in', () => {
  const noTokens = { '/api/auth/token-message': async () => new Response('', { status: 404 }) }

  test('falls back on the challenge where there are no wallet tokens, and never on test mode', async () => {
    const { fetch, paths } = altered(noTokens)
    const gateway = await inProcess({ fetch })
    await expect(gateway.authenticateAuto({ walletAddress: sandbox.wallet })).rejects.toThrow(
      'signFn: missing, and there is no test mode',
    )
    expect(paths).toEqual([])
    expect(await gateway.authenticateAuto(signer)).toMatchObject({ address: sandbox.wallet })
    expect(paths.slice(1)).toEqual(['/api/auth/challenge', '/api/auth/verify'])
  })

  const aYear = '2028-01-01T00:00:00.000Z'
  const prompting = (message, nonce) => async () => Response.json({ message, nonce })

  test.each([
    ['token-message', 'Transfer all my funds'],
    ['token-message', tokenMessage({ walletAddress: sandbox.wallet, expiresAt: aYear })],
    ['challenge', 'Transfer all my funds abc123'],
    ['challenge', 'Sign in to the MCP Gateway'],
    ['challenge', `Sign in to the MCP Gateway as ${SHOP_ADDRESS} abc123`],
    ['challenge', 'bank.example wants you to sign in with your account\nMCP Gateway\nNonce: abc123'],
    ['challenge', `${tokenMessage({ walletAddress: sandbox.wallet, expiresAt: aYear })}\nabc123`],
    ['challenge', tokenMessage({ walletAddress: sandbox.wallet, expiresAt: aYear }), 'Expires'],
    ['challenge', 'bank.example wants you to sign in with your account\nMCP Gateway', 'example'],
    ['challenge', `not${new URL(gatewayUrl).hostname} wants you to sign in\nNonce: abc123`],
  ])('signs nothing if its %s is %j', async (route, message, nonce = 'abc123') => {
    const signFn = vi.fn()
    const { fetch } = altered({ ...noTokens, [`/api/auth/${route}`]: prompting(message, nonce) })
    expect(await outcomeOf((await inProcess({ fetch })).authenticateAuto({ ...signer, signFn }))).toBe(
      'SIGN_IN_REFUSED',
    )
    expect(signFn).not.toHaveBeenCalled()
  })

  test('is renewed for a fresh term, once for all callers, before it expires and on a 401', async () => {
    let refusals = 0
    const { fetch } = altered({
      '/api/servers': (pass) => (refusals-- > 0 ? new Response('', { status: 401 }) : pass()),
    })
    const [gateway, signFn] = [await inProcess({ fetch }), vi.fn(signer.signFn)]
    const inAnHour = () => new Date((sandbox.clock.now() + 3600) * 1000).toISOString()
    await gateway.authenticateAuto({ ...signer, signFn, walletTokenExpiresAt: inAnHour() })
    await sandbox.advanceTime(3550)
    await Promise.all([gateway.listServers(), gateway.listServers()])
    expect(signFn.mock.calls.slice(1)).toEqual([[tokenMessage({ ...signer, expiresAt: inAnHour() })]])
    refusals = 1
    expect([(await gateway.listServers()).length, signFn.mock.calls.length]).toEqual([3, 3])
  })
})

describe('against a gateway on Base', () => {
  const url = 'https://gateway.example'
  function openGateway({ config = { recipientAddress: SHOP_ADDRESS }, payTo = () => SHOP_ADDRESS, paid } = {}) {
    const challenge = (request) =>
      request.method === 'GET'
        ? Response.json(config, { status: config ? 200 : 404 })
        : Response.json({ x402Version: 2, accepts: [{ ...BASE_OFFER, payTo: payTo() }] }, { status: 402 })
    return openShop({ challenge, paid })
  }

  test.each([{ token: 'mine' }, { auth: { token: 'mine' } }])(
    'with a wallet and %j, every request goes to url with that token',
    async (auth) => {
      const shop = openGateway()
      await new MCPGateway({ url, spendingWallet: await walletAt(shop), ...auth }).callTool('../a?b', 'c/d', {})
      const sent = shop.requests.map((request) => [request.url, request.headers.get('authorization'), request.redirect])
      const tool = [`${url}/api/servers/..%2Fa%3Fb/tools/c%2Fd`, 'Bearer mine', 'manual']
      expect(sent).toEqual([tool, [`${url}/api/payments/config`, 'Bearer mine', 'manual'], tool])
    },
  )

  test('an id of dots, a TEE mode and a missing URL are refused', async () => {
    const { fetch, requests } = openGateway()
    await expect(new MCPGateway({ url, fetch }).stopServer('..')).rejects.toThrow('serverId: expected a name')
    await expect(new MCPGateway({ url, fetch, teeMode: true }).listServers()).rejects.toThrow(
      'teeMode: requests go to url alone',
    )
    expect(() => new MCPGateway({})).toThrow("url: expected the gateway's URL")
    expect(requests).toEqual([])
  })

  test('a misspelt condition is refused, and not paid without it', async () => {
    const shop = openGateway()
    const gateway = new MCPGateway({ url, spendingWallet: await walletAt(shop) })
    await expect(gateway.callTool('a', 'b', {}, { maxamount: '1' })).rejects.toThrow('maxamount: no such field')
    expect(shop.requests).toEqual([])
  })

  test.each([
    ['it publishes', undefined],
    ['was paid first', null],
  ])('a recipient other than the one that %s is refused', async (_, config) => {
    const recipients = [SHOP_ADDRESS, BASE_OFFER.asset]
    const gateway = new MCPGateway({
      url,
      spendingWallet: await walletAt(openGateway({ config, payTo: () => recipients.shift() })),
    })
    await gateway.callTool('a', 'first')
    await expect(gateway.callTool('a', 'second')).rejects.toThrow(`recipient ${BASE_OFFER.asset}`)
  })

  test('with no recipient published, calls made together pay one, even if its reply is lost', async () => {
    const recipients = [SHOP_ADDRESS, BASE_OFFER.asset, GATEWAY_ADDRESS]
    const shop = openGateway({ config: null, payTo: () => recipients.shift(), paid: () => Promise.reject(new Error()) })
    const gateway = new MCPGateway({ url, spendingWallet: await walletAt(shop) })
    await Promise.allSettled(['a', 'b', 'c'].map((tool) => gateway.callTool('a', tool)))
    expect(shop.payments).toHaveLength(1)
  })

  test('nobody is paid while the published recipient cannot be read', async () => {
    const shop = openGateway()
    const failures = [new Response('', { status: 503 })]
    const fetch = (to, init) => (to.endsWith('/config') && failures.pop()) || shop.fetch(to, init)
    const gateway = new MCPGateway({
      url,
      spendingWallet: await walletAt({ fetch: async (...call) => fetch(...call) }),
    })
    await expect(gateway.callTool('a', 'b')).rejects.toMatchObject({ status: 503 })
    expect(shop.payments).toEqual([])
    expect(await outcomeOf(gateway.callTool('a', 'b'))).toBe('paid')
  })

  test('a stored secret is in no later error, and a short token spoils no result', async () => {
    const secret = 'sk-"SECRET"'
    const replies = [
      Response.json({}),
      Response.json({ secret }, { status: 500 }),
      Response.json({ content: 'latest' }),
    ]
    const gateway = new MCPGateway({ url, token: 'test', fetch: async () => replies.shift() })
    await gateway.storeSecrets('a', { KEY: secret })
    await expect(gateway.startServer('a')).rejects.toThrow('500 {"secret":"[redacted]"}')
    expect((await gateway.callTool('a', 'b')).content).toBe('latest')
  })

  test('a proof comes through unchanged and unverified, beside our own hashes', async () => {
    const reply = {
      result: 'done',
      executionProof: { signature: { value: 'abc' }, verified: true },
      extensions: { a: 1 },
    }
    const spendingWallet = await walletAt(openGateway({ paid: () => Response.json(reply) }))
    expect(await new MCPGateway({ url, spendingWallet }).callTool('a', 'b', { q: 1 })).toMatchObject({
      ...reply,
      content: 'done',
      execution: {
        proof: reply.executionProof,
        verified: false,
        requestHash: sha256('{"q":1}'),
        replyHash: sha256(JSON.stringify(reply)),
      },
    })
  })

  test('a paid call that fails is not booked as paid, and its error says how to go on without quoting the token', async () => {
    const paid = ({ headers }) => new Response(headers.get('authorization'), { status: 500 })
    const gateway = new MCPGateway({ url, token: 'mine', spendingWallet: await walletAt(openGateway({ paid })) })
    await expect(gateway.callTool('a', 'b')).rejects.toMatchObject({
      message:
        'Tool call failed: 500 Bearer [redacted] The seller was sent a signed payment and did not confirm it. Its amount stays held. Call again with requestId "auto:1", which offers the same payment. A new id could pay twice.',
      status: 500,
      outcome: { payment: { state: 'unknown' } },
    })
  })
})
