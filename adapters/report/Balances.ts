import { ETH } from '../../planner/tokens.ts'
import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { Terms } from '../../schemas/pay.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { GasQuote } from '../../schemas/questions.ts'
import type { Balance, Stake } from './model.ts'
import { answersIn, type RunScene, type Scene } from './Scene.ts'
import { Series } from './Series.ts'

type Place = { chainId: number; token: Address }
/** The last reading of a balance, moved on by what the ledger has seen since. */
type Account = Place & { raw: bigint; series: Series; read: { seq: number; at: number; block: number } }

const keyOf = ({ chainId, token }: Place): string => `${chainId} ${token}`

/** The wallet's balances. A token that was never read has none: its changes alone would give a wrong one. */
export class Balances {
  readonly #scene: Scene
  readonly #accounts = new Map<string, Account>()
  readonly #stakes = new Map<string, Place & { shares: bigint; paidIn: bigint; asset?: Address }>()
  readonly #unsettled = new Map<Hex, Terms & { seq: number }>()

  constructor(scene: Scene) {
    this.#scene = scene
  }

  take(event: LedgerEvent, run: RunScene | undefined): void {
    const quote = answersIn(event, 'gas').at(-1)
    if (quote && run) this.#read(quote, event, run)
    if (event.type === 'Authorized') {
      this.#unsettled.set(event.payment.authorization.nonce, { ...event.payment.terms, seq: event.seq })
    }
    if (event.type === 'Settled' || event.type === 'Released' || event.type === 'Lapsed') {
      const payment = this.#unsettled.get(event.nonce)
      this.#unsettled.delete(event.nonce)
      if (!payment || event.type !== 'Settled') return
      const account = this.#accounts.get(keyOf(payment))
      // Sellers settle at once, so a reading made after the signing is taken to show it already.
      if (account && account.read.seq < payment.seq) this.#set(account, account.raw - BigInt(payment.amount), event.at)
    }
  }

  /** To be called once for each transaction. */
  land({ chainId, resolution, at }: EventOf<'Resolved'>): void {
    const { changes = {}, feeWei = '0', block } = resolution
    const moves = Object.entries(changes) as [Address, string][]
    for (const [token, change] of [...moves, [ETH.token, `-${feeWei}`] as const]) {
      const account = this.#accounts.get(keyOf({ chainId, token }))
      if (account && account.read.block < block) this.#set(account, account.raw + BigInt(change), at)
    }
    const [vault, shares] = moves.find(([token]) => this.#scene.vaultNames.has(token)) ?? []
    if (!vault || !shares) return
    const place = { chainId, token: vault }
    const stake = this.#stakes.get(keyOf(place)) ?? { ...place, shares: 0n, paidIn: 0n, asset: undefined }
    const [asset = stake.asset, change = '0'] = moves.find(([token]) => token !== vault) ?? []
    const sums = { shares: stake.shares + BigInt(shares), paidIn: stake.paidIn - BigInt(change) }
    this.#stakes.set(keyOf(place), { ...place, ...sums, asset })
  }

  /** The dollar token first, and ETH, which only pays for gas, last. */
  list(): Balance[] {
    const scene = this.#scene
    const rank = ({ chainId, token }: Place): number =>
      Number(token === ETH.token) - Number(token === scene.network(chainId).gage.usdg)
    // A network lists many tokens that this wallet has never had.
    return [...this.#accounts.values()]
      .filter((account) => rank(account) !== 0 || account.series.points().some(([, value]) => value))
      .sort((a, b) => rank(a) - rank(b))
      .map(({ chainId, token, raw, series, read }) => ({
        amount: scene.amount(raw, token, chainId),
        isKnown: raw >= 0n,
        name: scene.network(chainId).tokens.find(({ address }) => address === token)?.name,
        readAt: read.at,
        points: series.points(),
      }))
  }

  stakes(): Stake[] {
    const scene = this.#scene
    return [...this.#stakes.values()]
      .filter(({ shares }) => shares > 0n)
      .map(({ chainId, token, shares, paidIn, asset = scene.network(chainId).gage.usdg }) => ({
        name: scene.vaultNames.get(token) ?? token,
        shares: scene.amount(shares, token, chainId),
        paidIn: scene.amount(paidIn, asset, chainId),
      }))
  }

  #read({ balance, tokens }: GasQuote, { seq, at }: LedgerEvent, { network, head }: RunScene): void {
    const { chainId } = network
    const read = { seq, at, block: head?.number ?? 0 }
    const found = tokens ? network.tokens.map(({ address }) => [address, tokens[address]] as const) : []
    for (const [token, raw = '0'] of [...found, [ETH.token, balance] as const]) {
      const key = keyOf({ chainId, token })
      if (raw === null) continue
      const known = this.#accounts.get(key)
      const account = known ?? { chainId, token, raw: 0n, series: new Series(this.#scene), read }
      account.read = read
      this.#accounts.set(key, account)
      if (known?.raw !== BigInt(raw)) this.#set(account, BigInt(raw), at)
    }
  }

  #set(account: Account, raw: bigint, at: number): void {
    account.raw = raw
    const { value } = this.#scene.amount(raw, account.token, account.chainId)
    account.series.add(at, raw < 0n ? null : Number(value))
  }
}
