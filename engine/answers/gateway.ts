import { z } from 'zod'
import { isSuccess } from '../../planner/pay/planPay.ts'
import { refusal } from '../../planner/refusals.ts'
import { DAY } from '../../planner/time.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { parseJson } from '../../schemas/plain.ts'
import type { Answer } from '../../schemas/questions.ts'
import type { Ports } from '../ports.ts'
import { readJsonText } from './readJsonText.ts'

const TIMEOUT_MS = 60_000
/** The whole catalogue, of some 2,000 servers, can come in one reply. */
const LARGEST_REPLY = { bytes: 32_000_000, marks: 2_000_000 }
const RENEW_EARLY_MS = 60_000
/** A shorter secret could be in a good reply by chance, which hiding it would spoil. */
const DISTINCT_SECRET_LENGTH = 16
/** What a gateway without wallet tokens answers. */
const NO_WALLET_TOKENS = [404, 405, 501, 503]

export type Signer = { address: string; sign(message: string): Promise<string>; lifeMs: number }
export type SignedIn = { token: string; address: string; expiresAt: string }

type Parts = { url: string; fetch: Ports['fetch']; nowMs(): number; token?: string; signer?: Signer }

const Prompt = z.object({ message: z.string(), nonce: z.string().optional() })
const Grant = z.object({
  token: z.string().regex(/^[!-~]+$/),
  expiresAt: z.union([z.string(), z.number()]).pipe(z.coerce.date()).optional().catch(undefined),
})

/** One gateway, and a sign-in there. Its token goes to no other URL, and no token or secret into an error. */
export class Gateway {
  readonly url: string
  readonly #parts: Parts
  readonly #secrets = new Set<string>()
  #signer: Signer | undefined
  #session: { token?: string; renewAtMs: number }
  #signingIn: Promise<SignedIn> | undefined

  constructor(parts: Parts) {
    this.url = parts.url.replace(/\/$/, '')
    this.#parts = parts
    this.#signer = parts.signer
    this.#session = { token: parts.token, renewAtMs: Infinity }
    this.conceal(parts.token ?? '')
  }

  /** For a URL under the gateway's own. It signs in again before the token expires, and once on a 401. */
  readonly fetch: Ports['fetch'] = async (url, init) => {
    const send = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(init.headers)
      if (token) headers.set('authorization', `Bearer ${token}`)
      return this.#parts.fetch(url, { ...init, headers, redirect: 'manual' })
    }
    if (this.#parts.nowMs() >= this.#session.renewAtMs) await this.#renew()
    const { token } = this.#session
    const response = await send(token)
    if (response.status !== 401 || !this.#signer) return response
    await response.body?.cancel()
    if (this.#session.token === token) await this.#renew()
    return send(this.#session.token)
  }

  /** A request that costs nothing. */
  async ask(method: string, path: string, json?: object): Promise<Answer<'gateway'>> {
    const { status, body } = await this.#ask(this.fetch, method, path, json)
    return { status, body: this.redact(body, isSuccess(status) ? DISTINCT_SECRET_LENGTH : 1) }
  }

  /** From now on this signer also renews the token, each time for the same length of life. */
  async signInAs(signer: Signer, expiresAtMs?: number): Promise<SignedIn> {
    const signedIn = await this.#signIn(signer, expiresAtMs)
    this.#signer = signer
    return signedIn
  }

  async ensureSignedIn(): Promise<void> {
    if (!this.#session.token) await this.#renew()
  }

  conceal(secret: string): void {
    this.#secrets.add(secret).add(JSON.stringify(secret).slice(1, -1))
  }

  /** A gateway may quote a request back. Longest first, since one secret can be part of another. */
  redact(text: string, leastLength = 1): string {
    return [...this.#secrets]
      .filter(({ length }) => length >= leastLength)
      .sort((a, b) => b.length - a.length)
      .reduce((left, secret) => left.replaceAll(secret, '[redacted]'), text)
  }

  #renew(): Promise<SignedIn> {
    this.#signingIn ??= this.#signIn(this.#signer as Signer).finally(() => {
      this.#signingIn = undefined
    })
    return this.#signingIn
  }

  async #ask(fetch: Ports['fetch'], method: string, path: string, json?: object): Promise<Answer<'gateway'>> {
    const headers = { accept: 'application/json', ...(json && { 'content-type': 'application/json' }) }
    const signal = AbortSignal.timeout(TIMEOUT_MS)
    const init = { method, headers, body: json && JSON.stringify(json), redirect: 'manual', signal } as const
    const unavailable = (error: unknown): never => {
      throw error instanceof TallystickError ? error : refusal('UPSTREAM_UNAVAILABLE', { service: 'gateway' })
    }
    const response = await fetch(`${this.url}${path}`, init).catch(unavailable)
    const body = await readJsonText(response, LARGEST_REPLY).catch(unavailable)
    if (body === undefined) throw refusal('UPSTREAM_TOO_LARGE', { service: 'gateway' })
    return { status: response.status, body }
  }

  async #step<Reply extends z.ZodType>(reply: Reply, path: string, json?: object): Promise<z.output<Reply>> {
    const response = await this.#ask(this.#parts.fetch, json ? 'POST' : 'GET', `/api/auth/${path}`, json)
    if (!isSuccess(response.status)) throw refusal('SIGN_IN_FAILED', { status: response.status })
    const parsed = reply.safeParse(parseJson(response.body))
    if (!parsed.success) throw refusal('GATEWAY_UNREADABLE')
    return parsed.data
  }

  async #signIn({ address, sign, lifeMs }: Signer, untilMs = this.#parts.nowMs() + lifeMs): Promise<SignedIn> {
    const asked = { walletAddress: address, expiresAt: new Date(untilMs).toISOString() }

    const byWalletToken = async (): Promise<z.output<typeof Grant>> => {
      const { message } = await this.#step(Prompt, `token-message?${new URLSearchParams(asked)}`)
      const expected = tokenMessage(asked)
      if (message.toLowerCase() !== expected.toLowerCase()) throw refusal('SIGN_IN_REFUSED')
      return this.#step(Grant, 'create-token', { ...asked, signature: await sign(message) })
    }
    const byChallenge = async (): Promise<z.output<typeof Grant>> => {
      const { message, nonce } = await this.#step(Prompt, 'challenge')
      if (!nonce || !isSignInChallenge(message, nonce, address, this.url)) throw refusal('SIGN_IN_REFUSED')
      const grant = await this.#step(Grant, 'verify', { walletAddress: address, signature: await sign(message), nonce })
      return { ...grant, expiresAt: grant.expiresAt ?? new Date(this.#parts.nowMs() + DAY * 1000) }
    }

    const { token, expiresAt = new Date(untilMs) } = await byWalletToken().catch((error) => {
      if (error?.code === 'SIGN_IN_FAILED' && NO_WALLET_TOKENS.includes(error.details.status)) return byChallenge()
      throw error
    })
    this.conceal(token)
    this.#session = { token, renewAtMs: expiresAt.getTime() - RENEW_EARLY_MS }
    return { token, address, expiresAt: expiresAt.toISOString() }
  }
}

export const tokenMessage = ({ walletAddress, expiresAt }: { walletAddress: string; expiresAt: string }): string =>
  `MCP Gateway Auth\nWallet: ${walletAddress}\nExpires: ${expiresAt}`

/**
 * The challenge's wording is not published. It has to be a short sign-in that names the gateway and the nonce, and
 * nothing that would be of use elsewhere: no other wallet, no other site, no wallet token of another expiry.
 */
function isSignInChallenge(message: string, nonce: string, address: string, gatewayUrl: string): boolean {
  if (!/^[\w-]{1,128}$/.test(nonce) || !/^[\n -~]{1,400}$/.test(message) || !message.includes(nonce)) return false
  const { hostname } = new URL(gatewayUrl)
  const text = message.toLowerCase()
  const named = text.match(/0x[0-9a-f]{40}(?![0-9a-f])|(?:[a-z0-9-]+\.)+[a-z]{2,}/g) ?? []
  const wording = text.replaceAll(nonce.toLowerCase(), ' ').replaceAll(hostname, ' ')
  return (
    (text.includes('mcp gateway') || text.includes(hostname)) &&
    /auth|sign[ -]?in|log[ -]?in/.test(wording) &&
    named.every((name) => name === hostname || name === address.toLowerCase()) &&
    !text.includes('\nexpires:')
  )
}
