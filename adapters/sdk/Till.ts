import { EventEmitter } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'
import { formatEther } from 'viem'
import type { Exchange, Seller } from '../../engine/answers/purchase.ts'
import type { Bought, Engine } from '../../engine/Engine.ts'
import type { Ports } from '../../engine/ports.ts'
import type { Provider } from '../../engine/provider.ts'
import { APPROVAL_SECONDS } from '../../planner/books.ts'
import { paymentChainsOf } from '../../planner/pay/chains.ts'
import { explain, refusal } from '../../planner/refusals.ts'
import { erc20At } from '../../planner/steps.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { parse } from '../../schemas/parse.ts'
import { type Payment, Period, type SpendingReport } from '../../schemas/pay.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { PaymentToApprove } from '../../schemas/questions.ts'
import { nodeAt } from '../node.ts'
import { MCPGatewayError, type PaymentOutcome, SpendingPolicyError, sdkError } from './errors.ts'
import type { PaymentOptions, SpendingSummary, WalletEvents } from './types.ts'
import { dollars, type WalletSettings } from './walletPolicy.ts'

const BASE_CHAIN_ID = 8453
const WARNING_PERCENT = 80
/** A payment's caller waits no longer than this for a slow node's word on the balance. */
const BALANCE_PATIENCE_MS = 1000

type About = { endpoint: string; toolName?: string }

export type Connection = { engine: Engine; ports: Ports }
export type Purchasing<Reply> = PaymentOptions & { unpaid: Exchange<Reply>; toolName?: string; signal?: AbortSignal }

/** What is behind a `SpendingWallet`. It decides nothing: it hands purchases to an engine and tells what came of them. */
export class Till {
  readonly events = new EventEmitter().setMaxListeners(0)
  readonly address: Address
  readonly #engine: Engine
  readonly #ports: Ports
  readonly #settings: WalletSettings
  readonly #key: Uint8Array | undefined
  readonly #buying = new Set<Promise<unknown>>()
  #report: SpendingReport
  #closing: Promise<void> | undefined

  /** `key` is overwritten when it closes. */
  static async open(connection: Connection, settings: WalletSettings, key?: Uint8Array): Promise<Till> {
    return new Till(connection, settings, await connection.engine.spending(), key)
  }

  private constructor(
    { engine, ports }: Connection,
    settings: WalletSettings,
    report: SpendingReport,
    key?: Uint8Array,
  ) {
    this.address = engine.wallet as Address
    this.#engine = engine
    this.#ports = ports
    this.#settings = settings
    this.#report = report
    this.#key = key
  }

  readonly fetch: Ports['fetch'] = (url, init) => this.#ports.fetch(url, init)

  nowMs(): number {
    return this.#ports.clock.now() * 1000
  }

  summary(): SpendingSummary {
    const { total, count, session, day, week } = this.#report
    return {
      totalSpent: dollars(total),
      sessionSpent: dollars(session?.used ?? 0n),
      daySpent: dollars(day.used),
      weekSpent: dollars(week.used),
      callCount: count,
    }
  }

  remaining(period: Period): number {
    const left = this.#report[parse('The period', Period, period)]?.left
    return left ? dollars(left) : Infinity
  }

  /** Gives the seller's reply, whatever its status. With none to give, it throws. */
  async pay<Reply>(
    seller: Seller<Reply>,
    options: Purchasing<Reply>,
  ): Promise<{ reply: Reply; outcome: PaymentOutcome }> {
    const { breaker } = this.#report
    const buying = this.#buy(seller, options)
    this.#buying.add(buying)
    const { result: outcome, reply } = await buying
      .finally(() => this.#buying.delete(buying))
      .catch((thrown) => {
        const error = sdkError(thrown)
        if (error instanceof SpendingPolicyError && error.violation !== 'DRY_RUN') {
          this.#emit('payment:rejected', { reason: error.violation, message: error.message })
        }
        throw error
      })
    if (outcome.payment) await this.#announce(outcome, breaker)
    // A payment that is resumed may end before anything new is sent, with only the challenge in hand.
    if (reply !== undefined && reply !== options.unpaid.reply) return { reply, outcome }
    throw new MCPGatewayError(
      outcome.error ? explain(outcome.error) : refusal('ALREADY_PAID', { id: outcome.id }),
      outcome,
    )
  }

  async #buy<Reply>(seller: Seller<Reply>, options: Purchasing<Reply>): Promise<Bought<Reply>> {
    const { requestId, maxAmount, payTo, unpaid, signal, toolName } = options
    if (this.#closing) throw refusal('WALLET_DESTROYED')
    const { protocol, host } = new URL(seller.url)
    const about = { endpoint: `${protocol}//${host}`, toolName }
    try {
      return await this.#engine.buy(seller, {
        requestId,
        maxAmount,
        payTo,
        unpaid,
        signal,
        timeoutMs: APPROVAL_SECONDS * 1000,
        approve: ({ payment }) => this.#approve(payment as PaymentToApprove, about),
        onAuthorized: (payment) => this.#announceSigned(payment, about),
      })
    } finally {
      await this.#refresh()
    }
  }

  async #approve({ amount, chainId, payTo, spent }: PaymentToApprove, about: About): Promise<boolean | null> {
    // The threshold may be the owner's, from the ledger.
    if (!this.#settings.approvalCallback) return null
    const details = {
      ...about,
      amountUsd: dollars(amount),
      chainId,
      payTo,
      dailySpending: dollars(spent.day),
      weeklySpending: dollars(spent.week),
      sessionSpending: dollars(spent.session),
    }
    return (await this.#settings.approvalCallback(details)) === true && !this.#closing
  }

  /** A report that cannot be read must not hide what became of a payment. */
  async #refresh(): Promise<void> {
    this.#report = await this.#engine.spending().catch(() => this.#report)
  }

  async #announceSigned({ terms, authorization, signature }: Payment, about: About): Promise<void> {
    if (this.events.listenerCount('payment:signed') === 0) return
    await this.#refresh()
    const { from, to, nonce, value } = authorization
    const amounts = { amountUsd: dollars(value), amountBaseUnits: value }
    const signed = { chainId: terms.chainId, from, to, nonce, signature, success: true } as const
    this.#emit('payment:signed', { timestamp: this.nowMs(), ...amounts, ...signed, ...about })
  }

  async #announce(outcome: PaymentOutcome, before: SpendingReport['breaker']): Promise<void> {
    this.#emit('payment:outcome', outcome)
    const { failures, trippedUntil } = this.#report.breaker
    // After a cooldown the count starts again, so a new trip may have no more failures than the last.
    if (trippedUntil && (failures > before.failures || trippedUntil !== before.trippedUntil)) {
      const threshold = this.#engine.policy.pay.breaker?.failures ?? failures
      this.#emit('circuit-breaker:tripped', { failureCount: failures, threshold })
    }
    if (outcome.repeat) return
    for (const period of Period.options) {
      const { limit, used = '0' } = this.#report[period] ?? {}
      const percentUsed = limit ? (100 * Number(used)) / Number(limit) : 0
      if (limit && percentUsed >= WARNING_PERCENT) {
        this.#emit('spending:warning', { period, percentUsed, spent: dollars(used), limit: dollars(limit) })
      }
    }
    // Paying needs no node, so one is asked only for someone who listens.
    if (this.events.listenerCount('balance:low') === 0) return
    const reading = this.#dollarBalance(outcome.payment?.chainId).catch(() => {})
    await Promise.race([reading, delay(BALANCE_PATIENCE_MS, null, { ref: false })])
  }

  /** On Base, as rickydata's is, or else on the network's own chain. */
  async balance(rpcUrl: string | undefined, chainId?: number): Promise<{ usdc: number; eth: number }> {
    const { node } = this.#chain(chainId, rpcUrl)
    try {
      const [usdc, wei] = await Promise.all([
        this.#dollarBalance(chainId, rpcUrl),
        node.request({ method: 'eth_getBalance', params: [this.address, 'latest'] }),
      ])
      return { usdc, eth: Number(formatEther(BigInt(wei as Hex))) }
    } catch (error) {
      // A library's error can quote the RPC URL, credentials and all.
      throw sdkError(error instanceof TallystickError ? error : refusal('UNAVAILABLE'))
    }
  }

  async #dollarBalance(chainId?: number, rpcUrl?: string): Promise<number> {
    const { node, token } = this.#chain(chainId, rpcUrl)
    const { to, data, decode } = erc20At(token).balanceOf(this.address)
    const balance = dollars(
      decode((await node.request({ method: 'eth_call', params: [{ to, data }, 'latest'] })) as Hex),
    )
    const threshold = this.#settings.lowBalance
    if (balance < threshold) this.#emit('balance:low', { balance, threshold })
    return balance
  }

  #chain(chainId: number | undefined, rpcUrl: string | undefined): { node: Provider; token: Address } {
    const { network } = this.#engine
    const chain = paymentChainsOf(network).find((known) => known.chainId === (chainId ?? BASE_CHAIN_ID))
    const { tokens, chainId: id } = chain ?? network
    const token = tokens.find(({ eip3009 }) => eip3009)?.address
    const own = id === network.chainId ? this.#ports.provider : this.#ports.providers?.[id]
    const node = rpcUrl ? nodeAt({ rpcUrl }) : own
    if (node && token && (chain || chainId === undefined)) return { node, token }
    throw sdkError(refusal('NO_BALANCE', { chainId: chainId ?? id }))
  }

  /** A listener that fails is its owner's fault, and must not leave a payment counted but unsent. */
  #emit<Name extends keyof WalletEvents>(name: Name, payload: WalletEvents[Name]): void {
    for (const listener of this.events.rawListeners(name)) {
      const call = async (): Promise<unknown> => listener(payload)
      call().catch(() => process.emitWarning(`A listener for ${name} failed.`, 'SpendingWalletWarning'))
    }
  }

  /** Signing ends at once. The ledger closes when the payments in progress have ended and been counted. */
  close(): Promise<void> {
    this.#key?.fill(0)
    this.events.removeAllListeners()
    this.#closing ??= Promise.allSettled(this.#buying).then(() => this.#engine.close())
    return this.#closing
  }
}
