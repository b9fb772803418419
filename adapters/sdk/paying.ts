import { z } from 'zod'
import { type HttpRequest, httpSeller } from '../../engine/answers/httpSeller.ts'
import type { CallToolResult, ToolCall, ToolClient } from '../../engine/answers/mcpSeller.ts'
import { BuyOptions } from '../../engine/Engine.ts'
import { localAccount } from '../../engine/localAccount.ts'
import { sha256 } from '../../ledger/chain.ts'
import { refusal } from '../../planner/refusals.ts'
import { InvalidInputError, parse } from '../../schemas/parse.ts'
import { connectEngine } from '../createEngine.ts'
import { sdkError } from './errors.ts'
import { type Connection, Till } from './Till.ts'
import type { PaymentOptions, WalletOptions } from './types.ts'
import type { WalletSettings } from './walletPolicy.ts'

// All that a `SpendingWallet` needs beyond its own file, so that importing the class costs nothing.

export { keyFromHex, keyFromPhrase } from './keys.ts'
export { walletSettings } from './walletPolicy.ts'

export const tillOn = (connection: Connection, settings: WalletSettings): Promise<Till> =>
  Till.open(connection, settings)

/** What `createEngine` takes and a wallet cannot. The engine checks the rest. */
const NotForAWallet = z.object({
  network: z
    .custom((network) => network !== 'sandbox', 'the sandbox has a key of its own; use sandbox.spendingWallet()')
    .optional(),
  policy: z.undefined("a wallet's policy is an argument of its own, such as { maxPerDay: 1 }").optional(),
  account: z.undefined('a wallet signs with the key that it is made from').optional(),
})

export async function openTill(key: Uint8Array, settings: WalletSettings, options: WalletOptions = {}): Promise<Till> {
  const { network = 'mainnet' } = options
  parse('The options', NotForAWallet, options)
  const connection = await connectEngine({ ...options, network, account: localAccount(key), policy: settings.policy })
  return Till.open(connection, settings, key)
}

type Buffered = HttpRequest & { redirect: RequestRedirect; signal?: AbortSignal }

/** A request that can be sent twice. A stream, a form or a `Request` can be read only once, or differently each time. */
async function buffered(input: RequestInfo | URL, init: RequestInit): Promise<Buffered> {
  const signal = init.signal ?? (input instanceof Request ? input.signal : undefined)
  if (!(input instanceof Request) && (init.body === undefined || typeof init.body === 'string')) {
    const { method = 'GET', headers, body, redirect = 'follow' } = init
    return {
      method: method.toUpperCase(),
      url: new URL(input).href,
      headers: headers && new Headers(headers),
      body,
      redirect,
      signal,
    }
  }
  const request = new Request(input, init)
  const { method, url, headers, redirect } = request
  const bytes = request.body ? Buffer.from(await request.arrayBuffer()) : undefined
  return { method, url, headers, body: bytes && withSteadyBoundary(bytes, headers), redirect, signal }
}

/** A form gets a random boundary each time, which would make every retry a new purchase. Changes `headers` to match. */
function withSteadyBoundary(body: Buffer, headers: Headers): Buffer {
  const [, random] = /^multipart\/form-data; boundary=([\w-]+)$/.exec(headers.get('content-type') ?? '') ?? []
  if (!random || headers.has('content-length')) return body
  const parts = body.toString('latin1').split(`--${random}`)
  const steady = sha256(parts.join()).slice(2)
  headers.set('content-type', `multipart/form-data; boundary=${steady}`)
  return Buffer.from(parts.join(`--${steady}`), 'latin1')
}

const MEANT_FOR_US = /^(?:request.?id$|pay.?to|dry.?run|approve|agreed|max.?(?:am|cost|pay|per|price|spend|usd))/i

/** `fetch` takes options that we cannot list, and ignores the rest. One that was meant to restrain a payment must not be lost so. */
function checkNoneMeantForUs(init: RequestInit): void {
  const stray = Object.keys(init).find((name) => MEANT_FOR_US.test(name))
  const problem = 'no such field; a payment takes requestId, maxAmount and payTo'
  if (stray) throw new InvalidInputError('The options', [{ path: [stray], problem }])
}

/** A request goes out as `fetch` would send it. Only a 402 reaches the engine and its ledger. */
export async function payingFetch(
  till: Till,
  input: RequestInfo | URL,
  given?: (RequestInit & PaymentOptions) | null,
): Promise<Response> {
  const { requestId, maxAmount, payTo, ...init } = given ?? {}
  checkNoneMeantForUs(init)
  const { method, url, headers, body, redirect, signal } = await buffered(input, init)
  // Options that a `Request` does not show, such as a dispatcher, still apply.
  const fetch: Till['fetch'] = (to, attempt) => till.fetch(to, { ...init, ...attempt })
  const sellerAt = (url: string) => httpSeller(fetch, { method, url, headers, body }, { streams: true, redirect })

  const unpaid = await sellerAt(url).send(undefined, signal)
  const { response } = unpaid.reply
  if (unpaid.status !== 402) return response
  const paidUrl = response.redirected ? response.url : url
  if (response.redirected && (method !== 'GET' || new URL(paidUrl).origin !== new URL(url).origin)) {
    throw sdkError(refusal('PAYMENT_REDIRECTED', { url: paidUrl.replace(/[?#].*/, '') }))
  }
  const { reply } = await till
    .pay(sellerAt(paidUrl), { requestId, maxAmount, payTo, unpaid, signal })
    .catch((error) => {
      // As `fetch` does, so that a retry loop stops. The payment's outcome has gone to the listeners and the ledger.
      signal?.throwIfAborted()
      throw error
    })
  return reply.response
}

export async function payingCall(
  till: Till,
  client: ToolClient,
  call: ToolCall,
  given: PaymentOptions & { endpoint: string; signal?: AbortSignal },
): Promise<CallToolResult> {
  const { endpoint: url, ...options } = parse('The options', ToolOptions, given)
  const seller = (await import('../../engine/answers/mcpSeller.ts')).mcpSeller(client, url, call)
  const unpaid = await seller.send(undefined, options.signal)
  if (unpaid.status !== 402) return unpaid.reply
  return (await till.pay(seller, { ...options, unpaid, toolName: call.name })).reply
}

const ToolOptions = BuyOptions.pick({ requestId: true, maxAmount: true, payTo: true, signal: true }).extend({
  endpoint: z.url("expected the server's URL, or a name such as mcp://localhost/weather"),
})
