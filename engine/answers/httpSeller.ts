import { isUtf8 } from 'node:buffer'
import { sha256 } from '../../ledger/chain.ts'
import type { Reply } from '../../schemas/pay.ts'
import { parseJson } from '../../schemas/plain.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { decodeHeader, encodeHeader } from '../../schemas/x402.ts'
import type { Ports } from '../ports.ts'
import { type Demand, type Envelope, MAX_CHALLENGE_BYTES, readChallenge } from './challenge.ts'
import type { Seller } from './purchase.ts'
import { readBody } from './readBody.ts'

const PAYMENT_HEADERS = { v1: ['x-payment'], v2: ['payment-signature'], gateway: ['payment-signature', 'x-payment'] }

export type HttpRequest = Pick<Seller<unknown>, 'method' | 'url' | 'body'> & { headers?: HeadersInit }

/** `bytes` is the body, if it was read and arrived whole. */
export type HttpReply = { response: Response; bytes?: Buffer }

type Manner = {
  /** Leave the body of anything but a challenge for the caller to read. It is then not part of the reply's hash. */
  streams?: boolean
  /** For the unpaid request alone. A redirect would carry a signed payment to another host. */
  redirect?: RequestRedirect
  /** The gateway wants its own envelope, wherever it puts its challenge. */
  isGateway?: boolean
}

export function addPayment(headers: Headers, payment: Envelope | undefined): Headers {
  const value = payment && encodeHeader(payment.message)
  for (const name of payment ? PAYMENT_HEADERS[payment.dialect] : []) headers.set(name, value as string)
  return headers
}

/** Every attempt sends the same bytes and headers. */
export function httpSeller(fetch: Ports['fetch'], request: HttpRequest, manner: Manner = {}): Seller<HttpReply> {
  const { method, url, body } = request
  return {
    method,
    url,
    body,
    hasNoTimeout: manner.streams,
    async send(payment, signal) {
      const headers = addPayment(new Headers(request.headers), payment)
      const redirect = (!payment && manner.redirect) || 'manual'
      const response = await fetch(url, { method, headers, body: body as BodyInit, redirect, signal })
      const { status } = response
      const isChallenge = status === 402 && !payment
      // The status alone settles a payment, so a body that is lost or too large is no failure.
      const bytes = manner.streams && !isChallenge ? undefined : await readBody(response).catch(() => undefined)
      const report = payment && (response.headers.get('payment-response') ?? response.headers.get('x-payment-response'))
      return {
        status,
        demand: isChallenge ? demandIn(response, bytes, manner) : undefined,
        settlement: report && decodeHeader(report),
        requestHash: hashOf(url, headers, body),
        replyHash: hashOf('', response.headers, bytes),
        reply: { response, bytes },
      }
    },
  }
}

/** No URL or header holds a line break, so the parts cannot run together. */
function hashOf(url: string, headers: Headers, body: string | Uint8Array | undefined): Hex {
  let text = `${url}\n${body === undefined ? '' : sha256(body)}`
  for (const [name, value] of headers) text += `\n${name}:${value}`
  return sha256(text)
}

/** Version 2 puts its challenge in a header; version 1 and the gateway put theirs in the body. */
function demandIn({ headers }: Response, body: Buffer | undefined, { isGateway }: Manner): Demand | undefined {
  const header = headers.get('payment-required')
  if (((header ?? body)?.length ?? 0) > MAX_CHALLENGE_BYTES) return undefined
  if (header === null) return readChallenge(parseJson(`${body}`), 'gateway')
  return readChallenge(decodeHeader(header), isGateway ? 'gateway' : 'v2')
}

export function describeReply({ response: { status, headers }, bytes }: HttpReply): Reply {
  const encoding = bytes && !isUtf8(bytes) ? 'base64' : 'utf8'
  return { status, contentType: headers.get('content-type'), body: bytes?.toString(encoding) ?? null, encoding }
}
