import { fetchFrom } from '../../fixtures/createServices.ts'
import { createFaults } from '../../fixtures/faults/createFaults.ts'
import { send } from '../../fixtures/world/calls.ts'
import { createFacilitator, type Payment } from '../../fixtures/world/createFacilitator.ts'
import { createKeeper } from '../../fixtures/world/createKeeper.ts'
import { createSeller } from '../../fixtures/world/createSeller.ts'
import { OPERATOR, type Service, type World } from '../../fixtures/world/World.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import type { Row } from '../../ledger/store.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import type { Address, Hex } from '../../schemas/primitives.ts'
import { ExactOffer } from '../../schemas/x402.ts'
import { LiveChain } from './liveChain.ts'
import { SHOP } from './requests.ts'
import { type Stage, setQuirk } from './stage.ts'
import { sleep } from './time.ts'
import type { Mishap, Quirk, Trial } from './trial.ts'

export type Promised = 'P2' | 'P4' | 'P5' | 'P6' | 'P7' | 'P8' | 'liveness'

/** `rule` is the same for every trial that breaks the promise in the same way. */
export type Violation = { promise: Promised; rule: string; detail: string }

/** One trial's world, outside the agents' processes, and what an onlooker has seen happen in it. */
export class Scene {
  readonly trial: Trial
  readonly world: World
  readonly firstBlock: number
  readonly chain: LiveChain
  readonly fetch: typeof fetch
  readonly ledger = memoryStore()
  readonly faults = createFaults()
  readonly violations: Violation[] = []
  /** Signatures that have left a process. Anyone may hold them, whatever became of the request. */
  readonly escaped = { transactions: new Set<Hex>(), payments: new Map<Hex, { url: string; payment: Payment }>() }
  /** The terms that a person has said yes to. */
  readonly consents: unknown[] = []
  readonly quirks = new Set<{ token: Address; quirk: Quirk; isMet?: true }>()
  /** How far the agents' clocks have been from the true time, in seconds. */
  readonly clockError = { least: 0, most: 0 }
  readonly #fired: Record<string, number> = {}
  #markup = 1n

  constructor({ chain, world, firstBlock }: Stage, trial: Trial) {
    this.trial = trial
    this.world = world
    this.firstBlock = firstBlock
    this.chain = new LiveChain(chain, trial.confirmations, (kind) => this.count(kind))
    this.fetch = fetchFrom({ provider: this.chain, world }, (url) =>
      url.origin === SHOP ? this.#seller(url) : undefined,
    )
  }

  get fired(): Record<string, number> {
    return { ...this.faults.fired, ...this.#fired }
  }

  get rows(): Row[] {
    return this.ledger.read(0, Infinity) as Row[]
  }

  get events(): LedgerEvent[] {
    return this.rows.map(({ body }) => JSON.parse(body))
  }

  expect(holds: unknown, promise: Promised, rule: string, detail = ''): void {
    if (!holds) this.violations.push({ promise, rule, detail })
  }

  async suffer(mishap: Mishap): Promise<void> {
    if (mishap.kind === 'resurface') return sleep(mishap.seconds * 1000).then(() => this.resurface())
    if (mishap.kind === 'price-rise') this.#markup = BigInt(mishap.times)
    else if (mishap.kind !== 'quirk') this.chain.arm(mishap)
    else {
      const entry = { token: this.world.tokens[mishap.token], quirk: mishap.quirk }
      this.quirks.add(entry)
      await this.setQuirk(entry, true)
      sleep(mishap.seconds * 1000).then(() => this.quirks.delete(entry) && this.setQuirk(entry, false))
    }
  }

  setQuirk({ token, quirk }: { token: Address; quirk: Quirk }, value: boolean): Promise<unknown> {
    return send(this.chain, OPERATOR, setQuirk(token, quirk, value))
  }

  /** A quirk has fired once a rehearsal has run its token. */
  noteRehearsed(address: unknown): void {
    for (const entry of this.quirks) {
      if (entry.isMet || entry.token.toLowerCase() !== address) continue
      entry.isMet = true
      this.count(entry.quirk)
    }
  }

  /** Submits every signature that ever left a process. */
  async resurface(): Promise<void> {
    for (const raw of this.escaped.transactions) {
      const sending = this.chain.request({ method: 'eth_sendRawTransaction', params: [raw] })
      await sending.then(() => this.count('resurface')).catch(() => {})
    }
    const facilitator = createFacilitator({ provider: this.chain, world: this.world })
    for (const { payment } of this.escaped.payments.values()) {
      if ((await facilitator.settle(payment, ExactOffer.parse(payment.accepted))).success) this.count('resurface')
    }
  }

  /** gage's keeper is best effort, and an awkward token can stop it. */
  async letKeeperWork(): Promise<void> {
    await createKeeper({ provider: this.chain, world: this.world })
      .work()
      .catch(() => {})
  }

  count(kind: string): void {
    this.#fired[kind] = (this.#fired[kind] ?? 0) + 1
  }

  /** Its path is its usual price. */
  #seller({ origin, pathname }: URL): Service {
    if (this.#markup > 1n) this.count('price-rise')
    const price = BigInt(pathname.slice(1)) * this.#markup
    const handler = (): Response => new Response('goods')
    return createSeller({ provider: this.chain, world: this.world, url: origin + pathname, price, handler })
  }
}
