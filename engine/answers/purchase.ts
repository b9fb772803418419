import { sha256 } from '../../ledger/chain.ts'
import { parseAmount } from '../../planner/amount.ts'
import type { PayRequest } from '../../planner/pay/planPay.ts'
import { refusal } from '../../planner/refusals.ts'
import { compiled } from '../../schemas/compiled.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { PayInput } from '../../schemas/pay.ts'
import { DOLLAR_DECIMALS } from '../../schemas/policy.ts'
import { Bytes32, type Hex } from '../../schemas/primitives.ts'
import type { About, Answer } from '../../schemas/questions.ts'
import type { Authorization } from '../../schemas/x402.ts'
import { type Demand, type Envelope, envelopeFor } from './challenge.ts'

const SELLER_TIMEOUT_MS = { least: 1000, most: 60_000 }

/** One request and its reply. Whatever the transport, `status` is 402 for a challenge and 2xx for goods. */
export type Exchange<Reply> = {
  status: number
  demand?: Demand
  /** The seller's own report of settling. */
  settlement?: unknown
  requestHash: Hex
  replyHash: Hex
  reply: Reply
}

/** A request that can be sent again and again, with a payment or without: over HTTP, or as an MCP tool call. */
export type Seller<Reply> = {
  method: string
  url: string
  body: string | Uint8Array | undefined
  /** It is waited for as `fetch` would wait: until the caller aborts or the connection fails. */
  hasNoTimeout?: boolean
  send(payment: Envelope | undefined, signal?: AbortSignal): Promise<Exchange<Reply>>
}

/** As the caller wrote them. The planner's `Conditions` are in base units. */
type Stated = Pick<PayInput, 'maxAmount' | 'payTo'>

function requestOf({ method, url, body = '' }: Seller<unknown>, { maxAmount, payTo }: Stated): PayRequest {
  const { protocol, host, pathname, search } = new URL(url)
  const dollars = { symbol: /USD[CG]?$/i.exec(maxAmount ?? '')?.[0] ?? 'USDG', decimals: DOLLAR_DECIMALS }
  return {
    method,
    url: `${protocol}//${host}${pathname}`,
    queryAndBodyHash: sha256(`${search}\n${sha256(body)}`),
    maxAmount: maxAmount && `${parseAmount(maxAmount, dollars, { name: 'maxAmount' })}`,
    payTo,
  }
}

/** One caller's dealings with a seller. The request and the replies stay here, out of the ledger's reach. */
export class Purchase<Reply = unknown> {
  /** The seller's last reply, for the caller. */
  reply: Reply | undefined
  /** What the ledger keeps of it. */
  readonly request: PayRequest
  readonly #seller: Seller<Reply>
  #unpaid: Exchange<Reply> | undefined

  /** `unpaid` spares a request, if the caller has just been challenged. */
  constructor(seller: Seller<Reply>, conditions: Stated, unpaid?: Exchange<Reply>) {
    this.request = requestOf(seller, conditions)
    this.#seller = seller
    this.#unpaid = unpaid
  }

  async send({ payment }: About<'seller'>, msLeft: number, signal?: AbortSignal): Promise<Answer<'seller'>> {
    this.reply = undefined
    if (payment) this.#checkWanted(payment.payload.authorization)
    const envelope = payment && envelopeFor(this.#unpaid?.demand as Demand, payment)
    const exchange = (!payment && this.#unpaid) || (await this.#exchange(envelope, msLeft, signal))
    if (!payment) this.#unpaid = exchange
    const { status, demand, settlement, requestHash, replyHash, reply } = exchange
    this.reply = reply
    const { success, txHash, transaction = txHash } = Object(settlement)
    return {
      status,
      offers: payment ? undefined : demand?.offers,
      transaction: success === true ? compiled(Bytes32).safeParse(transaction).data : undefined,
      requestHash,
      replyHash,
    }
  }

  /** A retry finds its payment signed already, perhaps for a caller who allowed more than this one does. */
  #checkWanted({ to, value }: Authorization): void {
    const { maxAmount = value, payTo = to } = this.request
    if (BigInt(value) > BigInt(maxAmount)) throw refusal('TERMS_CHANGED', { term: 'price' })
    if (to !== payTo) throw refusal('TERMS_CHANGED', { term: 'payTo' })
  }

  async #exchange(payment: Envelope | undefined, msLeft: number, signal?: AbortSignal): Promise<Exchange<Reply>> {
    const { least, most } = SELLER_TIMEOUT_MS
    const timeout = this.#seller.hasNoTimeout ? undefined : new AbortController()
    const timer = timeout && setTimeout(() => timeout.abort(), Math.max(least, Math.min(most, msLeft)))
    try {
      const either = signal && timeout ? AbortSignal.any([signal, timeout.signal]) : (signal ?? timeout?.signal)
      return await this.#seller.send(payment, either)
    } catch (error) {
      throw error instanceof TallystickError ? error : refusal('UPSTREAM_UNAVAILABLE', { service: 'seller' })
    } finally {
      clearTimeout(timer)
    }
  }
}
