import { z } from 'zod'
import { Gateway, type SignedIn } from '../../engine/answers/gateway.ts'
import { type HttpReply, httpSeller } from '../../engine/answers/httpSeller.ts'
import type { Exchange, Seller } from '../../engine/answers/purchase.ts'
import { BuyConditions } from '../../engine/Engine.ts'
import type { Ports } from '../../engine/ports.ts'
import { sha256 } from '../../ledger/chain.ts'
import { createMutex } from '../../ledger/mutex.ts'
import { PathSegment, searchQuery, serverPath } from '../../planner/pay/gateway.ts'
import { isSuccess } from '../../planner/pay/planPay.ts'
import { refusal } from '../../planner/refusals.ts'
import { DAY } from '../../planner/time.ts'
import { aFunction } from '../../schemas/code.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { Network } from '../../schemas/network.ts'
import { parse } from '../../schemas/parse.ts'
import { isRecord, parseJson } from '../../schemas/plain.ts'
import { Address } from '../../schemas/primitives.ts'
import { MCPGatewayError, type PaymentOutcome, VaultError } from './errors.ts'
import type { Till } from './Till.ts'
import type { AuthenticateOptions, GatewayConfig, ListOptions, PaymentOptions, ToolResult } from './types.ts'

const TOOL_TIMEOUT_MS = 60_000
const MOST_QUOTED_CHARACTERS = 500

const HeaderValue = z
  .string()
  .regex(/^[!-~]+$/, 'expected printable ASCII')
  .optional()

const Config = z.strictObject({
  url: Network.shape.gatewayUrl.unwrap(),
  spendingWallet: z.unknown().optional(),
  token: HeaderValue,
  auth: z.strictObject({ token: HeaderValue, runtimeScopeId: HeaderValue }).optional(),
  fetch: aFunction<typeof fetch>().optional(),
  teeMode: z.literal(false, 'requests go to url alone, so give the TEE host as url').optional(),
})

const NO_TEST_MODE = 'missing, and there is no test mode to fall back on'

const SignIn = z.strictObject({
  signFn: aFunction<NonNullable<AuthenticateOptions['signFn']>>(NO_TEST_MODE),
  walletAddress: z.string(NO_TEST_MODE).refine((text) => Address.safeParse(text).success, 'expected an address'),
  walletTokenExpiresAt: z.iso.datetime({ offset: true }).optional(),
  walletTokenTtlMs: z
    .int()
    .positive()
    .max(3650 * DAY * 1000)
    .default(30 * DAY * 1000),
})

const Names = z.object({ serverId: PathSegment, toolName: PathSegment.optional() })

/** What is behind an `MCPGateway`. */
export class GatewayClient {
  readonly #gateway: Gateway
  readonly #till: Till | undefined
  readonly #nowMs: () => number
  readonly #oneAtATime = createMutex()
  #recipient: Address | undefined

  constructor(config: GatewayConfig, till: Till | undefined) {
    const {
      url,
      auth,
      token = auth?.token,
      fetch = till?.fetch ?? globalThis.fetch,
    } = parse('The options', Config, config)
    const scoped: Ports['fetch'] = (to, init) => {
      const headers = new Headers(init.headers)
      if (auth?.runtimeScopeId) headers.set('x-runtime-scope-id', auth.runtimeScopeId)
      return fetch(to, { ...init, headers })
    }
    this.#till = till
    this.#nowMs = () => till?.nowMs() ?? Date.now()
    this.#gateway = new Gateway({ url, token, fetch: scoped, nowMs: this.#nowMs })
  }

  async authenticate(options: AuthenticateOptions = {}): Promise<SignedIn> {
    const { signFn, walletAddress, walletTokenExpiresAt, walletTokenTtlMs } = parse('The options', SignIn, options)
    const untilMs = walletTokenExpiresAt ? Date.parse(walletTokenExpiresAt) : undefined
    const lifeMs = untilMs ? untilMs - this.#nowMs() : walletTokenTtlMs
    parse('The options', z.object({ walletTokenExpiresAt: z.number().positive('expected a time to come') }), {
      walletTokenExpiresAt: lifeMs,
    })
    return this.#gateway.signInAs({ address: walletAddress, sign: async (message) => signFn(message), lifeMs }, untilMs)
  }

  list({ query, limit, offset, ...filters }: ListOptions & { query?: string }): Promise<Record<string, unknown>> {
    const given = {
      ...filters,
      limit: limit || undefined,
      offset: offset || undefined,
      ...(query !== undefined && searchQuery(query)),
    }
    const search = new URLSearchParams(
      Object.entries(given).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])),
    )
    return this.#json(`/api/servers${search.size ? `?${search}` : ''}`)
  }

  read(serverId: string, ...rest: string[]): Promise<Record<string, unknown>> {
    return this.#json(pathOf(serverId, ...rest))
  }

  async command(serverId: string, verb: 'start' | 'stop'): Promise<void> {
    const { status, body } = await this.#gateway.ask('POST', pathOf(serverId, verb))
    if (!isSuccess(status)) throw failure(`Failed to ${verb} server`, status, body)
  }

  async storeSecrets(serverId: string, secrets: Record<string, string>): Promise<void> {
    parse('The input', Names.extend({ secrets: z.record(z.string(), z.string()) }), { serverId, secrets })
    for (const secret of Object.values(secrets)) this.#gateway.conceal(secret)
    const { status } = await this.#gateway.ask('POST', `/api/secrets/${encodeURIComponent(serverId)}`, { secrets })
    // The reply is left out, since it may quote the secrets.
    if (!isSuccess(status)) throw new VaultError(failure('Failed to store secrets', status, ''), serverId)
  }

  async callTool(serverId: string, toolName: string, given: object, options: PaymentOptions): Promise<ToolResult> {
    parse('The options', BuyConditions, options)
    const url = `${this.#gateway.url}${pathOf(serverId, 'tools', toolName)}`
    const request = {
      method: 'POST',
      url,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(given),
    }
    const seller = httpSeller(this.#gateway.fetch, request, { isGateway: true })
    const unpaid = await seller.send(undefined, AbortSignal.timeout(TOOL_TIMEOUT_MS)).catch((error) => {
      throw error instanceof TallystickError ? error : refusal('UPSTREAM_UNAVAILABLE', { service: 'gateway' })
    })
    const { reply, outcome } =
      unpaid.status === 402
        ? await this.#pay(seller, unpaid, { ...options, toolName })
        : { ...unpaid, outcome: undefined }

    const { response, bytes } = reply
    const text = `${bytes ?? ''}`
    if (!response.ok) {
      throw new MCPGatewayError(
        failure('Tool call failed', response.status, this.#gateway.redact(text), outcome),
        outcome,
      )
    }
    if (!bytes) throw new MCPGatewayError(refusal('REPLY_LOST'), outcome)
    const body = parseJson(text) ?? text
    const fields = isRecord(body) ? body : {}
    return {
      ...fields,
      content: fields.content ?? fields.result ?? body,
      isError: fields.isError === true,
      outcome,
      execution: {
        reply: body,
        proof: proofIn(fields),
        verified: false,
        requestHash: sha256(request.body),
        replyHash: sha256(bytes),
      },
    }
  }

  /** The recipient is the one that the gateway publishes, or else the first that was paid. A change is refused. */
  async #pay(seller: Seller<HttpReply>, unpaid: Exchange<HttpReply>, options: PaymentOptions & { toolName: string }) {
    const till = this.#till
    if (!till) throw refusal('NO_WALLET')
    const pay = () => till.pay(seller, { ...options, unpaid, payTo: options.payTo ?? this.#recipient })
    const payFirst = async () => {
      this.#recipient ??= await this.#publishedRecipient()
      if (this.#recipient) return undefined
      const paid = await pay().catch((error) => {
        this.#recipient = error?.outcome?.payment?.payTo
        throw error
      })
      this.#recipient = paid.outcome.payment?.payTo
      return paid
    }
    // Until the recipient is known, calls made together could each pay a different one.
    return (!options.payTo && !this.#recipient && (await this.#oneAtATime(payFirst))) || pay()
  }

  /** Only a gateway that has no such page is taken to publish none. */
  async #publishedRecipient(): Promise<Address | undefined> {
    const config = await this.#json('/api/payments/config').catch((error) => {
      if (error?.details?.status !== 404) throw error
    })
    return Address.safeParse(config?.recipientAddress).data
  }

  async #json(path: string): Promise<Record<string, unknown>> {
    const { status, body } = await this.#gateway.ask('GET', path)
    if (!isSuccess(status)) throw failure('Gateway request failed', status, body)
    const message = parseJson(body)
    if (typeof message !== 'object' || !message) throw refusal('GATEWAY_UNREADABLE')
    return message as Record<string, unknown>
  }
}

function pathOf(serverId: string, ...rest: string[]): string {
  parse('The input', Names, { serverId, toolName: rest.at(-1) })
  return serverPath(serverId, ...rest)
}

/** No source says under which key a proof comes. */
function proofIn(reply: Record<string, unknown>): unknown {
  const entries = [reply, Object(reply._meta)].flatMap(Object.entries)
  return entries.find(([key]) => /proof/i.test(key))?.[1] ?? reply.execution
}

/** rickydata's wording, which callers match on. */
function failure(what: string, status: number, body: string, outcome?: PaymentOutcome): TallystickError {
  const { code, next, details, retryable } = refusal('GATEWAY_FAILED', { status })
  const happened = `${what}: ${status} ${body.slice(0, MOST_QUOTED_CHARACTERS)}`.trim()
  return new TallystickError(code, happened, {
    next: outcome?.error?.message ?? next,
    details,
    retryable: retryable && outcome?.payment?.state !== 'settled',
  })
}
