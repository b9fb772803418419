import { addAbortListener } from 'node:events'
import {
  type CallToolRequest,
  Client,
  type CallToolResult as SdkCallToolResult,
  StreamableHTTPClientTransport,
  specTypeSchemas,
  type VersionNegotiationMode,
} from '@modelcontextprotocol/client'
import { canonical, sha256 } from '../../ledger/chain.ts'
import { MAX_BODY_BYTES, type PayInput, type Reply } from '../../schemas/pay.ts'
import { parseJson } from '../../schemas/plain.ts'
import type { Ports } from '../ports.ts'
import { type Demand, MAX_CHALLENGE_BYTES, readChallenge } from './challenge.ts'
import { addPayment } from './httpSeller.ts'
import type { Exchange, Seller } from './purchase.ts'

export type ToolCall = CallToolRequest['params']
/** Assignable to the `CallToolResult` of both SDK versions. Version 2 types `structuredContent` as `unknown`. */
export type CallToolResult = SdkCallToolResult & { structuredContent?: Record<string, unknown> }
/** A `Client` of version 1 or 2 of the MCP SDK. Each version has its own type for `resultSchema`. */
export type ToolClient = {
  request(request: CallToolRequest, resultSchema: never, options: { signal?: AbortSignal }): Promise<unknown>
  getProtocolEra?: Client['getProtocolEra']
}

/**
 * No result is validated against the tool's `outputSchema`: that would discard a challenge, or a result that was paid
 * for. On revision 2026-07-28 only `callTool` sends the `Mcp-Param-*` headers that a tool can require, so it is given
 * the tool's definition without that schema.
 */
async function callTool(client: ToolClient, params: ToolCall, signal?: AbortSignal): Promise<CallToolResult> {
  if (client.getProtocolEra?.() !== 'modern') {
    const request = { method: 'tools/call', params } as const
    return client.request(request, specTypeSchemas.CallToolResult as never, { signal }) as Promise<CallToolResult>
  }
  const { name } = params
  const listing = await (client as Client).listTools(undefined, { signal }).catch(() => undefined)
  const inputSchema = listing?.tools.find((tool) => tool.name === name)?.inputSchema ?? { type: 'object' }
  return (client as Client).callTool(params, {
    signal,
    toolDefinition: { name, inputSchema },
  }) as Promise<CallToolResult>
}

const contentOf = ({ name, arguments: given = {} }: ToolCall): Pick<Seller<unknown>, 'method' | 'body'> => ({
  method: 'tools/call',
  body: canonical([name, given]),
})

/** A tool of an MCP client that is already connected. `url` names its server. */
export const mcpSeller = (client: ToolClient, url: string, call: ToolCall): Seller<CallToolResult> => ({
  ...contentOf(call),
  url,
  async send(payment, signal) {
    const params = payment ? { ...call, _meta: { ...call._meta, 'x402/payment': payment.message } } : call
    const result = await callTool(client, params, signal)
    const settlement = result._meta?.['x402/payment-response']
    const challenge = challengeIn(result)
    const isServed = !result.isError || Object(settlement).success === true
    return {
      status: challenge ? 402 : isServed ? 200 : 502,
      demand: challenge?.demand,
      settlement,
      requestHash: sha256(JSON.stringify(params)),
      replyHash: sha256(JSON.stringify(result)),
      reply: result,
    }
  },
})

/** A challenge that cannot be read is still one, and comes without its demand. */
function challengeIn({
  isError,
  structuredContent,
  content: [first],
}: CallToolResult): { demand?: Demand } | undefined {
  if (!isError) return undefined
  const text = Object(first?.type === 'text' ? parseJson(first.text) : undefined)
  const read = (message: unknown, dialect: 'v2' | 'gateway'): { demand?: Demand } =>
    JSON.stringify(message).length > MAX_CHALLENGE_BYTES ? {} : { demand: readChallenge(message, dialect) }
  const standard = [structuredContent, text, text['x402/error']?.data].find((message) => message?.x402Version)
  if (standard) return read(standard, 'v2')
  if (text.error !== 'PAYMENT_REQUIRED') return undefined
  return read({ x402Version: 2, accepts: [{ scheme: 'exact', ...text.paymentRequirements }] }, 'gateway')
}

/** An event stream need never end, so it is cut off as it is read. */
function bounded(response: Response, hangUp: () => Promise<void>): Response {
  let bytes = 0
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    async transform(chunk, stream) {
      bytes += chunk.length
      if (bytes <= MAX_BODY_BYTES) return stream.enqueue(chunk)
      stream.terminate()
      await hangUp()
    },
  })
  return response.body ? new Response(response.body.pipeThrough(meter), response) : response
}

/** A tool of the MCP server at a URL. Each attempt has a connection of its own, so none is left open. */
export const remoteToolSeller = (fetch: Ports['fetch'], { url, headers }: PayInput, call: ToolCall): Seller<Reply> => ({
  ...contentOf(call),
  url,
  async send(payment, signal): Promise<Exchange<Reply>> {
    async function connectClient(mode: VersionNegotiationMode): Promise<Client> {
      const transport = new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers },
        async fetch(to, init) {
          // The gateway looks for a payment in the HTTP headers, and not in the call.
          const isPaying = payment?.dialect === 'gateway' && `${init?.body}`.includes('"x402/payment"')
          const sent = addPayment(new Headers(init?.headers), isPaying ? payment : undefined)
          return bounded(await fetch(`${to}`, { ...init, headers: sent, redirect: 'manual' }), () => transport.close())
        },
      })
      const client = new Client({ name: 'tallystick', version: '1' }, { versionNegotiation: { mode } })
      signal?.throwIfAborted()
      // The SDK's `server/discover` request ignores the `signal` option of `connect`.
      using _abortListener = signal && addAbortListener(signal, () => void transport.close())
      await client.connect(transport)
      return client
    }

    // `initialize` goes first: mode 'auto' fails on an earlier-revision server that answers `server/discover` with 5xx.
    const client = await connectClient('legacy').catch(() => connectClient('auto'))
    try {
      const exchange = await mcpSeller(client, url, call).send(payment, signal)
      const body = JSON.stringify(exchange.reply)
      return {
        ...exchange,
        reply: { status: exchange.status, contentType: 'application/json', body, encoding: 'utf8' },
      }
    } finally {
      await client.close()
    }
  },
})
