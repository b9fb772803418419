import type { CallToolResult, ToolCall, ToolClient } from '../../engine/answers/mcpSeller.ts'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import type { Address } from '../../schemas/primitives.ts'
import type * as Paying from './paying.ts'
import type { Till } from './Till.ts'
import type {
  PaymentOptions,
  Period,
  SpendingPolicyConfig,
  SpendingSummary,
  WalletEvents,
  WalletOptions,
} from './types.ts'

type Settings = [policy?: SpendingPolicyConfig, lowThreshold?: number, options?: WalletOptions]

const tills = new WeakMap<SpendingWallet, Till>()

/** For `MCPGateway`, which pays through it. */
export const tillOf = (wallet: SpendingWallet): Till | undefined => tills.get(wallet)

/**
 * A key that pays by x402 within limits. They are kept in the wallet's ledger, so they hold across restarts and
 * across every process that shares it.
 *
 * @example
 * const wallet = await SpendingWallet.fromPrivateKey(key, { maxPerDay: 1 })
 * const response = await wallet.fetch('https://api.example.com/report')
 */
export class SpendingWallet {
  readonly address: Address
  readonly isHD: boolean
  readonly #till: Till
  readonly #paying: typeof Paying

  static async fromPrivateKey(key: string, ...settings: Settings): Promise<SpendingWallet> {
    return SpendingWallet.#open(({ keyFromHex }) => keyFromHex(key), false, settings)
  }

  /** The key at `m/44'/60'/8453'/0/{index}`, which is not the phrase's main wallet. */
  static async fromSeedPhrase(phrase: string, index = 0, ...settings: Settings): Promise<SpendingWallet> {
    return SpendingWallet.#open(({ keyFromPhrase }) => keyFromPhrase(phrase, index), true, settings)
  }

  /** The sandbox's own wallet, on its ledger. It reaches nothing outside the sandbox. */
  static async inSandbox(
    { connect }: Pick<Sandbox, 'connect'>,
    policy?: SpendingPolicyConfig,
    lowThreshold?: number,
  ): Promise<SpendingWallet> {
    const paying = await import('./paying.ts')
    const settings = paying.walletSettings(policy, lowThreshold)
    return new SpendingWallet(await paying.tillOn(await connect(settings.policy), settings), false, paying)
  }

  static async #open(
    keyOf: (paying: typeof Paying) => Uint8Array | Promise<Uint8Array>,
    isHD: boolean,
    [policy, lowThreshold, options]: Settings,
  ): Promise<SpendingWallet> {
    const paying = await import('./paying.ts')
    const settings = paying.walletSettings(policy, lowThreshold)
    return new SpendingWallet(await paying.openTill(await keyOf(paying), settings, options), isHD, paying)
  }

  private constructor(till: Till, isHD: boolean, paying: typeof Paying) {
    this.address = till.address
    this.isHD = isHD
    this.#till = till
    this.#paying = paying
    tills.set(this, till)
  }

  /** `fetch`, which pays once when it is answered with 402. It can be passed around unbound. */
  readonly fetch = (input: RequestInfo | URL, init?: RequestInit & PaymentOptions): Promise<Response> =>
    this.#paying.payingFetch(this.#till, input, init)

  /** Calls a tool through a connected MCP client, and pays once if it asks. `endpoint` is that server's URL. */
  callTool(
    client: ToolClient,
    call: ToolCall,
    options: PaymentOptions & { endpoint: string; signal?: AbortSignal },
  ): Promise<CallToolResult> {
    return this.#paying.payingCall(this.#till, client, call, { ...options })
  }

  /** As of this object's last payment or refusal. */
  getSpending(): SpendingSummary {
    return this.#till.summary()
  }

  getRemainingBudget(period: Period): number {
    return this.#till.remaining(period)
  }

  /** In whole tokens, on Base or the chain that is named. `usdc` is that chain's payment token. */
  getBalance(rpcUrl?: string, chainId?: number): Promise<{ usdc: number; eth: number }> {
    return this.#till.balance(rpcUrl, chainId)
  }

  on<Name extends keyof WalletEvents>(event: Name, listener: (payload: WalletEvents[Name]) => unknown): this {
    this.#till.events.on(event, listener)
    return this
  }

  off<Name extends keyof WalletEvents>(event: Name, listener: (payload: WalletEvents[Name]) => unknown): this {
    this.#till.events.off(event, listener)
    return this
  }

  /** Overwrites the key's bytes and drops all listeners at once. Totals stay readable. */
  destroy(): void {
    this.#till.close().catch(() => {})
  }
}
