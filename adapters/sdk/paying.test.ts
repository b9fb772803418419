import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { createMcpHandler, InMemoryTransport, McpServer, Server } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { findDefaultAsset } from '@x402/evm'
import { domainSeparator, maxUint256, verifyTypedData } from 'viem'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { localAccount } from '../../engine/localAccount.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { authorizationTypes } from '../../planner/tokenAbi.ts'
import { MCP_CLIENTS, SDK_V1 } from '../../property-tests/mcpClients.ts'
import {
  BASE_OFFER,
  challenging,
  KEY,
  listen,
  noNode,
  openShop,
  outcomeOf,
  SHOP,
  SHOP_ADDRESS,
  stillClock,
  walletAt,
} from '../../property-tests/payRig.ts'
import { decodeHeader, encodeHeader } from '../../schemas/x402.ts'
import { createEngine, PaymentSigningError } from '../index.ts'
import { loadNetwork } from '../networks/loadNetwork.ts'

const mainnet = await loadNetwork('mainnet')
const TRANSACTION = `0x${'ab'.repeat(32)}`
const USDG = { network: 'eip155:4663', asset: mainnet.gage.usdg, extra: { name: 'Global Dollar', version: '1' } }
const { amount, ...terms } = BASE_OFFER
const V1_OFFER = { ...terms, network: 'base', maxAmountRequired: amount, resource: SHOP, description: '' }

const offering = (...changes) =>
  openShop({ challenge: () => challenging(...changes.map((change) => ({ ...BASE_OFFER, ...change }))) })
const inBody = (challenge, paid) => openShop({ challenge: () => Response.json(challenge, { status: 402 }), paid })

const isSignedFor = ({ payload: { signature, authorization } }, chainId, { asset, extra }) =>
  verifyTypedData({
    address: localAccount(KEY).address,
    domain: { ...extra, chainId, verifyingContract: asset },
    types: authorizationTypes,
    primaryType: 'TransferWithAuthorization',
    message: authorization,
    signature,
  })

describe('over HTTP', () => {
  test('version 1 is read from the body and paid in X-PAYMENT', async () => {
    const headers = { 'x-payment-response': encodeHeader({ success: true, transaction: TRANSACTION }) }
    const shop = inBody({ x402Version: 1, error: '', accepts: [V1_OFFER] }, () => new Response('goods', { headers }))
    const outcomes = []
    await (await walletAt(shop)).on('payment:outcome', (outcome) => outcomes.push(outcome)).fetch(SHOP)
    expect([...shop.requests[1].headers.keys()]).toEqual(['x-payment'])
    expect(shop.payments).toEqual([{ x402Version: 1, scheme: 'exact', network: 'base', payload: expect.anything() }])
    expect(await isSignedFor(shop.payments[0], 8453, BASE_OFFER)).toBe(true)
    expect(outcomes[0].payment).toMatchObject({ chainId: 8453, symbol: 'USDC', transaction: TRANSACTION })
  })

  test("the gateway's dialect gets one envelope that both readings accept, under both names", async () => {
    const { maxTimeoutSeconds: _, ...offer } = { ...V1_OFFER, amount: '1' }
    const [shop, clock] = [inBody({ x402Version: 2, accepts: [offer] }), stillClock()]
    await (await walletAt(shop, {}, { clock })).fetch(SHOP)
    const { headers } = shop.requests[1]
    expect(headers.get('x-payment')).toBe(headers.get('payment-signature'))
    expect(shop.payments[0]).toMatchObject({
      x402Version: 2,
      scheme: 'exact',
      network: 'eip155:8453',
      accepted: offer,
      payload: { authorization: { value: '500', validAfter: '0', validBefore: `${clock.now() + 3600}` } },
    })
  })

  test('version 2 echoes its resource, extensions and offer, in any script', async () => {
    const echo = { x402Version: 2, resource: { url: SHOP, description: 'USD₮0 🧾' }, extensions: { bazaar: { a: 1 } } }
    const headers = { 'payment-required': encodeHeader({ ...echo, error: 'pay', accepts: [BASE_OFFER] }) }
    const shop = openShop({ challenge: () => new Response('', { status: 402, headers }) })
    await (await walletAt(shop)).fetch(SHOP)
    expect(shop.payments).toEqual([{ ...echo, accepted: BASE_OFFER, payload: expect.anything() }])
  })

  test.each(mainnet.paymentChains)(
    'chain $chainId is paid in the token and domain that the official client knows',
    async ({ chainId, tokens }) => {
      const network = `eip155:${chainId}`
      const { asset, name, version } = findDefaultAsset(tokens[0].address, network)
      const offer = { network, asset, extra: { name, version } }
      const shop = offering(offer)
      await (await walletAt(shop)).fetch(SHOP)
      expect(await isSignedFor(shop.payments[0], chainId, offer)).toBe(true)
    },
  )

  test("USDG's pinned domain gives its published separator, and shares one budget with USDC", async () => {
    const { address, eip3009 } = mainnet.tokens.find(({ symbol }) => symbol === 'USDG')
    expect(domainSeparator({ domain: { ...eip3009, chainId: 4663, verifyingContract: address } })).toBe(
      '0x7a3d7400b27830f4f91c2c16a082486d67c1befecaec2f53b33f1f35d5b62036',
    )
    const [shop, ledger, policy] = [offering(USDG), memoryStore(), { maxPerDay: 0.0005 }]
    await (await walletAt(shop, policy, { ledger })).fetch(SHOP)
    expect(await isSignedFor(shop.payments[0], 4663, USDG)).toBe(true)
    expect(await outcomeOf((await walletAt(openShop(), policy, { ledger })).fetch(`${SHOP}/more`))).toBe('DAILY_LIMIT')
  })

  test('the testnet pays no real money', async () => {
    expect(await outcomeOf((await walletAt(openShop(), {}, { network: 'testnet' })).fetch(SHOP))).toBe(
      'NO_PAYABLE_OFFER',
    )
  })

  test.each([
    [{ network: 'solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp' }, {}, 'network solana:5eykt4UsFv8P8NJdTREpY1vzqKqZKvdp'],
    [{ network: 'polygon' }, {}, `token ${BASE_OFFER.asset}`],
    [{ scheme: 'upto' }, {}, 'scheme upto'],
    [{ amount: undefined }, {}, 'unsupported or malformed amount'],
    [{ extra: { name: 'USDC', version: '2' } }, {}, "a signing domain that is not USDC's"],
    [{}, { allowedRecipients: [BASE_OFFER.asset] }, `recipient ${SHOP_ADDRESS}`],
    [{}, { allowedChainIds: [137] }, 'network eip155:8453'],
  ])('an offer with %j is refused by name under %j, never rewritten', async (change, policy, reason) => {
    const shop = offering(change)
    const error = await (await walletAt(shop, policy)).fetch(SHOP).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(PaymentSigningError)
    expect([error.details.reasons, shop.payments]).toEqual([[reason], []])
  })

  test('a payable offer is found behind others, and an amount may be any uint256', async () => {
    const shop = offering({ network: 'solana' }, { amount: `${maxUint256}` })
    const uncapped = { maxPerCall: Infinity, maxPerSession: Infinity, maxPerDay: Infinity, maxPerWeek: Infinity }
    await (await walletAt(shop, uncapped)).fetch(SHOP)
    expect(shop.payments[0].payload.authorization.value).toBe(`${maxUint256}`)
  })

  test.each([
    ['not JSON', () => new Response('<html>', { status: 402 })],
    ['without offers', () => Response.json({ x402Version: 1 }, { status: 402 })],
    [
      'oversized',
      () => Response.json({ x402Version: 1, accepts: [V1_OFFER], error: 'x'.repeat(70_000) }, { status: 402 }),
    ],
  ])('a challenge that is %s gets nothing signed', async (_, challenge) => {
    const wallet = await walletAt(openShop({ challenge }))
    expect([await outcomeOf(wallet.fetch(SHOP)), wallet.getSpending().callCount]).toEqual(['CHALLENGE_INVALID', 0])
  })

  test.each([
    ['402', () => challenging(BASE_OFFER)],
    ['500', () => new Response('', { status: 500 })],
    ['nothing', () => Promise.reject(new Error('reset'))],
  ])(
    'a seller that answers %s to a payment never gets a second one, even with no duplicate window',
    async (_, paid) => {
      const shop = openShop({ paid })
      const wallet = await walletAt(shop, { deduplicationWindowSeconds: 0 })
      for (let tries = 0; tries < 3; tries++) await outcomeOf(wallet.fetch(SHOP))
      expect([shop.payments.length, shop.nonces().size, wallet.getSpending().daySpent]).toEqual([3, 1, 0.0005])
    },
  )

  test('a repeated requestId is not paid again, and says so with the receipt', async () => {
    const wallet = await walletAt(openShop())
    await wallet.fetch(SHOP, { requestId: 'a' })
    await expect(wallet.fetch(SHOP, { requestId: 'a' })).rejects.toMatchObject({
      code: 'ALREADY_PAID',
      outcome: { repeat: true, payment: { state: 'settled' } },
    })
  })
})

describe('as a drop-in for fetch', () => {
  const form = new FormData()
  form.set('file', new Blob([new Uint8Array([0xff, 0])]))

  test('takes a form that is sent again for the same purchase', async () => {
    const shop = openShop()
    const wallet = await walletAt(shop)
    const post = () => outcomeOf(wallet.fetch(SHOP, { method: 'POST', body: form }))
    expect([await post(), await post()]).toEqual(['paid', 'DUPLICATE_PAYMENT'])
    const file = (await shop.requests[1].formData()).get('file')
    expect([...new Uint8Array(await file.arrayBuffer())]).toEqual([0xff, 0])
  })

  test('takes null for its options, and throws the reason of an abort', async () => {
    expect((await (await walletAt(openShop())).fetch(SHOP, null)).status).toBe(200)
    const caller = new AbortController()
    const wallet = await walletAt(openShop({ paid: () => Promise.reject(caller.abort()) }))
    await expect(wallet.fetch(SHOP, { signal: caller.signal })).rejects.toMatchObject({ name: 'AbortError' })
    expect(wallet.getSpending().callCount).toBe(1)
  })

  test.each([
    ['text', () => [SHOP, { method: 'POST', body: 'é', headers: { authorization: 'mine' } }]],
    ['a form', () => [new URL(SHOP), { method: 'PUT', body: form, headers: [['authorization', 'mine']] }]],
    [
      'a stream',
      () => [
        new Request(SHOP, {
          method: 'POST',
          body: new Blob(['abc']).stream(),
          duplex: 'half',
          headers: { authorization: 'mine' },
        }),
      ],
    ],
  ])('it sends the same bytes and headers of %s again', async (_, request) => {
    const shop = openShop()
    const { fetch } = await walletAt(shop)
    expect(await (await fetch(...request())).text()).toBe('goods')
    const [unpaid, paid] = await Promise.all(
      shop.requests.map(async (sent) => [
        sent.method,
        sent.headers.get('authorization'),
        sent.headers.get('content-type'),
        Buffer.from(await sent.arrayBuffer()),
      ]),
    )
    expect(paid).toEqual(unpaid)
    expect([paid[1], paid[3].length > 0]).toEqual(['mine', true])
  })

  test('it hands over a paid reply that is still streaming, and records nothing of a free one', async () => {
    const [endless, ledger] = [new Response(new ReadableStream()), memoryStore()]
    expect(await (await walletAt(openShop({ paid: () => endless }))).fetch(SHOP)).toBe(endless)
    const wallet = await walletAt(openShop({ challenge: () => new Response('', { status: 404 }) }), {}, { ledger })
    const length = ledger.length()
    expect([(await wallet.fetch(SHOP)).status, ledger.length()]).toEqual([404, length])
  })

  test('it follows redirects unpaid, and carries no payment to another origin', async () => {
    const stranger = openShop()
    const elsewhere = await listen(stranger.fetch)
    const shop = openShop({ paid: () => Response.redirect(elsewhere, 307) })
    const moves = { '/old': '/new', '/away': elsewhere }
    const origin = await listen((url, init) => {
      const location = moves[new URL(url).pathname]
      return location ? new Response('', { status: 302, headers: { location } }) : shop.fetch(url, init)
    })
    const wallet = await walletAt({ fetch })
    expect((await wallet.fetch(`${origin}/old`)).status).toBe(307)
    expect([shop.requests.at(-1).url, stranger.requests]).toEqual([`${origin}/new`, []])
    expect([await outcomeOf(wallet.fetch(`${origin}/away`)), stranger.payments]).toEqual(['PAYMENT_REDIRECTED', []])
  })
})

describe('over MCP', () => {
  const v2 = { x402Version: 2, resource: { url: 'mcp://tool/weather' }, accepts: [BASE_OFFER] }
  const v1 = { x402Version: 1, accepts: [V1_OFFER] }
  const saying = (message) => ({ isError: true, content: [{ type: 'text', text: JSON.stringify(message) }] })
  const goods = {
    content: [],
    structuredContent: { sky: 'blue' },
    _meta: { 'x402/payment-response': { success: true, transaction: TRANSACTION } },
  }

  function toolServer(answer) {
    const server = new Server({ name: 'weather', version: '1' }, { capabilities: { tools: {} } })
    const outputSchema = { type: 'object', required: ['sky'] }
    server.setRequestHandler('tools/list', () => ({
      tools: [{ name: 'weather', inputSchema: { type: 'object' }, outputSchema }],
    }))
    server.setRequestHandler('tools/call', ({ params }, { http }) => answer(params, http?.req.headers))
    return server
  }

  async function connect(challenge, paid = goods, sdk = SDK_V1) {
    const payments = []
    const answer = ({ _meta }) => (_meta?.['x402/payment'] ? payments.push(_meta['x402/payment']) && paid : challenge)
    const client = sdk.createClient()
    const [clientTransport, transport] = InMemoryTransport.createLinkedPair()
    serveStdio(() => toolServer(answer), { transport })
    await client.connect(clientTransport)
    await client.listTools()
    const wallet = await walletAt(openShop(), { deduplicationWindowSeconds: 0 })
    return {
      payments,
      call: () =>
        wallet.callTool(
          client,
          { name: 'weather', arguments: { city: 'Oslo' } },
          { endpoint: 'mcp://localhost/weather' },
        ),
    }
  }

  test.each([
    [
      'structured content that does not fit the output schema',
      { isError: true, content: [], structuredContent: v2 },
      { accepted: BASE_OFFER },
    ],
    ['text alone', saying(v2), { resource: v2.resource }],
    [
      "version 1's wrapper",
      saying({ 'x402/error': { code: 402, message: '', data: v1 } }),
      { x402Version: 1, network: 'base' },
    ],
  ])('a challenge in %s is paid in the call', async (_, challenge, envelope) => {
    const { call, payments } = await connect(challenge)
    expect(await call()).toEqual(goods)
    expect(payments).toMatchObject([envelope])
    expect(await isSignedFor(payments[0], 8453, BASE_OFFER)).toBe(true)
  })

  test.each(MCP_CLIENTS)('`wallet.callTool` pays through a client of $label', async (sdk) => {
    const { call, payments } = await connect({ isError: true, content: [], structuredContent: v2 }, goods, sdk)
    expect(await call()).toMatchObject(goods)
    expect(payments).toMatchObject([{ accepted: BASE_OFFER }])
  })

  test('a second challenge gets the same payment, and an ordinary error gets none', async () => {
    const { call, payments } = await connect(saying(v2), saying(v2))
    await call()
    await call()
    expect(payments[1]).toEqual(payments[0])
    const failing = await connect(saying({ error: 'no such city' }))
    expect([(await failing.call()).isError, failing.payments]).toEqual([true, []])
  })

  async function createBuyer(handleRequest) {
    const fetch = (url, init) => handleRequest(new Request(url, init))
    const ports = { account: localAccount(KEY), fetch, provider: noNode, providers: { 8453: noNode } }
    const engine = await createEngine({ network: 'mainnet', ledger: ':memory:', ...ports })
    return (tool, options) => engine.run({ action: 'pay', url: SHOP, tool }, options)
  }

  const serveOnlyModern = (factory) => createMcpHandler(factory, { legacy: 'reject' }).fetch
  /** Like some deployed servers, it answers an unknown method with HTTP 500. */
  const serveOnlyLegacy = (factory) => async (request) =>
    (await request.clone().text()).includes('server/discover')
      ? new Response('', { status: 500 })
      : createMcpHandler(factory).fetch(request)

  describe.each([
    ['2025-11-25', serveOnlyLegacy],
    ['2026-07-28', serveOnlyModern],
  ])('a seller that serves only revision %s', (_, createHandler) => {
    test.each([
      ['the standard', saying(v2), ({ _meta }) => _meta?.['x402/payment']],
      [
        "the gateway's dialect",
        saying({ error: 'PAYMENT_REQUIRED', paymentRequirements: { ...V1_OFFER, scheme: undefined } }),
        (_, headers) => decodeHeader(headers.get('x-payment') ?? ''),
      ],
    ])('is paid by the pay intent in %s', async (_, challenge, paymentIn) => {
      let served = goods
      const buy = await createBuyer(
        createHandler(() => toolServer((...call) => (paymentIn(...call) ? served : challenge))),
      )
      const { payment, response } = await buy({ name: 'weather' })
      expect(payment).toMatchObject({ state: 'settled', transaction: TRANSACTION })
      expect(JSON.parse(response.body)).toMatchObject(goods)

      served = { content: [{ type: 'text', text: 'x'.repeat(5_000_000) }] }
      const tooLarge = await buy({ name: 'atlas' })
      expect([tooLarge.error.code, tooLarge.response]).toEqual(['OUTCOME_UNKNOWN', null])
    })
  })

  test('a 2026-07-28 tool that requires an `Mcp-Param-*` header is paid', async () => {
    const inputSchema = z.object({ city: z.string().meta({ 'x-mcp-header': 'City' }) })
    const buy = await createBuyer(
      serveOnlyModern(() => {
        const server = new McpServer({ name: 'weather', version: '1' })
        server.registerTool('weather', { inputSchema }, (_, { mcpReq }) =>
          mcpReq._meta?.['x402/payment'] ? goods : saying(v2),
        )
        return server
      }),
    )
    expect((await buy({ name: 'weather', arguments: { city: 'Oslo' } })).payment.state).toBe('settled')
  })

  test("a paid 2026-07-28 result that violates its tool's outputSchema is returned", async () => {
    const inputSchema = { type: 'object', properties: { city: { type: 'string', 'x-mcp-header': 'City' } } }
    const tools = [{ name: 'weather', inputSchema, outputSchema: { type: 'object', required: ['missing'] } }]
    const handler = serveOnlyModern(() => {
      const server = toolServer(({ _meta }) => (_meta?.['x402/payment'] ? goods : saying(v2)))
      server.setRequestHandler('tools/list', () => ({ tools }))
      return server
    })
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } })
    const fetch = (url, init) => handler(new Request(url, init))
    await client.connect(new StreamableHTTPClientTransport(new URL(SHOP), { fetch }))
    await client.listTools()
    const wallet = await walletAt(openShop())
    const call = { name: 'weather', arguments: { city: 'Oslo' } }
    expect(await wallet.callTool(client, call, { endpoint: SHOP })).toMatchObject(goods)
  })

  test.each(['initialize', 'server/discover'])('an abort ends the wait for a reply to %s', async (method) => {
    const caller = new AbortController()
    const buy = await createBuyer(async (request) => {
      if ((await request.json()).method !== method) return new Response('', { status: 400 })
      caller.abort()
      return new Promise(() => {})
    })
    const startMs = performance.now()
    await expect(buy({ name: 'weather' }, { signal: caller.signal })).rejects.toMatchObject({
      code: 'UPSTREAM_UNAVAILABLE',
    })
    // The SDK's own timeout is 60 s.
    expect([caller.signal.aborted, performance.now() - startMs < 30_000]).toEqual([true, true])
  })
})

test('an option that is misspelt or unknown is refused before any request, and never ignored', async () => {
  const shop = openShop()
  const wallet = await walletAt(shop)
  const engine = await createEngine({
    network: 'mainnet',
    account: localAccount(KEY),
    ledger: ':memory:',
    provider: noNode,
    fetch: shop.fetch,
  })
  const client = { request: shop.fetch }
  for (const name of ['max_amount', 'maxAmmount', 'max-amount', 'maxAmountUsd', 'maxPrice', 'maxPerCall', 'approve']) {
    await expect(wallet.fetch(SHOP, { [name]: '1' })).rejects.toThrow(`${name}: no such field`)
  }
  await expect(engine.run({ action: 'pay', url: SHOP }, { signal: new AbortController() })).rejects.toThrow(
    'signal: expected an AbortSignal',
  )
  await expect(wallet.callTool(client, { name: 'a' }, { endpoint: SHOP, dryRun: true })).rejects.toThrow(
    'dryRun: no such field',
  )
  await expect(engine.run({ action: 'pay', url: SHOP }, { dryRun: true })).rejects.toThrow(
    'The options are not valid (dryRun: no such field). Correct that and try again.',
  )
  expect(shop.requests).toEqual([])
})
