import { formatUnits } from 'viem'
import { isEnding } from '../../engine/conduct/run.ts'
import { SHARES } from '../../planner/gage/earn/shareMath.ts'
import { paymentChainsOf } from '../../planner/pay/chains.ts'
import { tokenAt } from '../../planner/tokens.ts'
import { type LedgerEvent, placeOf } from '../../schemas/events.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import type { Changes, Charge } from '../../schemas/plan.ts'
import { DOLLAR_DECIMALS, type Policy } from '../../schemas/policy.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import type { Answer, Head, Kind } from '../../schemas/questions.ts'
import type { TokenRef } from '../../schemas/results.ts'
import type { Witness } from '../../schemas/witness.ts'
import type { Amount } from './model.ts'

/** A run in progress: its setting, and the block and state that it last read. */
export type RunScene = { network: NetworkFacts; policy: Policy; head?: Head; witness?: Witness }

export const amountOf = (raw: bigint | string, unit: Omit<TokenRef, 'token'>, chainId: number): Amount => ({
  value: formatUnits(BigInt(raw), unit.decimals),
  symbol: unit.symbol,
  chainId,
})

/** The answers of one kind that came with an event. */
export const answersIn = <K extends Kind>({ answers = [] }: LedgerEvent, kind: K): Answer<K>[] =>
  answers.filter((recorded) => recorded.kind === kind && !recorded.fault).map(({ answer }) => answer as Answer<K>)

/** What it takes to make sense of an event: the stored values, the runs in progress, and the names of things. */
export class Scene {
  wallet: Address | null = null
  from = 0
  lastEventAt = 0
  /** When the owner last bound a policy, or lifted one. */
  boundAt: number | undefined
  /** The name of each chain that anything was tried or paid on. */
  readonly chains: Record<number, string> = {}
  readonly vaultNames = new Map<Address, string>()
  readonly now: number
  readonly #stored = new Map<Hex, unknown>()
  readonly #networks = new Map<number, NetworkFacts>()
  readonly #runs = new Map<number | undefined, RunScene>()

  constructor(now: number) {
    this.now = now
  }

  /** To be called for each event before anything else sees it. */
  take(event: LedgerEvent): RunScene | undefined {
    this.from ||= event.at
    this.lastEventAt = event.at
    if (event.type === 'Opened') this.wallet ??= event.wallet
    if (event.type === 'PolicyBound') this.boundAt = event.at
    if (event.type === 'Stored') this.#stored.set(event.digest, event.value)
    if (event.type === 'Started' || event.type === 'TurnedAway') {
      const network = this.#stored.get(event.network) as NetworkFacts
      this.#networks.set(event.chainId, network)
      this.chains[event.chainId] = network.name
      if (event.type === 'Started')
        this.#runs.set(placeOf(event), { network, policy: this.stored(event.policy) as Policy })
    }
    const run = this.#runs.get(event.type === 'Started' ? placeOf(event) : event.run)
    if (!run) return undefined
    if (isEnding(event)) this.#runs.delete(event.run)
    run.head = answersIn(event, 'head').at(-1) ?? run.head
    run.witness = (answersIn(event, 'rehearse').at(-1) as Witness | undefined) ?? run.witness
    if (event.type === 'Planned') {
      const { vault, name } = event.plan.view
      if (typeof vault === 'string' && typeof name === 'string') this.vaultNames.set(vault as Address, name)
    }
    if (event.type === 'Authorized') {
      const { chainId } = event.payment.terms
      const chain = paymentChainsOf(run.network).find((each) => each.chainId === chainId)
      this.chains[chainId] ??= chain?.alias ?? `chain ${chainId}`
    }
    return run
  }

  stored = (digest: Hex): unknown => this.#stored.get(digest)

  network = (chainId: number): NetworkFacts => this.#networks.get(chainId) as NetworkFacts

  amount(raw: bigint | string, token: Address, chainId: number): Amount {
    return amountOf(raw, this.vaultNames.has(token) ? SHARES : tokenAt(this.network(chainId), token), chainId)
  }

  amounts(byToken: Changes, chainId: number): Amount[] {
    return Object.entries(byToken).map(([token, raw]) => this.amount(raw, token as Address, chainId))
  }

  /** Payments share one budget in dollars, wherever they settle, so it belongs to no chain. */
  charged({ budget, token, amount }: Charge, chainId: number): Amount {
    if (budget === 'pay') return amountOf(amount, { symbol: 'USD', decimals: DOLLAR_DECIMALS }, 0)
    return this.amount(amount, token ?? this.network(chainId).gage.usdg, chainId)
  }

  /** What to call the addresses of a chain, keyed in lower case. */
  namesOn(chainId: number): Map<string, string> {
    const { tokens, gage } = this.network(chainId)
    const contracts = gage.generations
      .flatMap((set) => Object.entries(set))
      .filter(([, value]) => `${value}`.startsWith('0x'))
      .map(([field, address]) => [address, `gage ${field.replace(/[A-Z]/g, ' $&').toLowerCase()}`])
    const named = [
      ...contracts,
      ...this.vaultNames,
      ...tokens.map(({ address, symbol }) => [address, symbol]),
      [this.wallet, 'wallet'],
    ]
    return new Map(named.map(([address, name]) => [`${address}`.toLowerCase(), `${name}`]))
  }
}
