import { type Books, budgetsOf } from '../../planner/books.ts'
import { used } from '../../planner/budget.ts'
import type { Rules } from '../../planner/policy.ts'
import { DAY } from '../../planner/time.ts'
import { tokenAt } from '../../planner/tokens.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import type { Charge } from '../../schemas/plan.ts'
import type { Amount, Budget } from './model.ts'
import type { RunScene, Scene } from './Scene.ts'
import { Series, sliceSeconds } from './Series.ts'

const WINDOWS = { perDay: { seconds: DAY, name: '24 h' }, perWeek: { seconds: 7 * DAY, name: '7 days' } }
const TITLES = { borrow: 'Borrowing', deposit: 'Deposits', pay: 'Payments' }
/** Nothing else changes what is used, but time. */
const MOVES = ['Held', 'Resolved', 'Released', 'Finished', 'Refused']

type Window = keyof typeof WINDOWS
type Track = { charge: Charge; chainId: number; window: Window; limit?: string; used: Series; limits: Series }

function limitIn(policy: Rules, { budget, token }: Charge, window: Window): string | undefined {
  const limits: Partial<Record<Window, string>> =
    (budget === 'token' ? policy.tokens?.[token ?? ''] : policy[budget]) ?? {}
  return limits[window]
}

/** The use of each budget that was ever drawn on, by the very sums that hold an intent to its limits. */
export class Budgets {
  readonly #scene: Scene
  readonly #tracks = new Map<string, Track>()
  #sampledAt = 0

  constructor(scene: Scene) {
    this.#scene = scene
  }

  take(event: LedgerEvent, run: RunScene | undefined, books: { before: Books; after: Books }): void {
    this.#passTime(books.before, event.at)
    if (event.type === 'Held' && run) for (const charge of event.charges) this.#follow(charge, run, event.at)
    if (event.type === 'Started' && run) {
      for (const track of this.#tracks.values()) {
        // Programs that share a wallet each bring a policy, which counts only for what that program does.
        const applies = track.charge.budget === 'pay' ? !event.lease : event.lease && track.chainId === event.chainId
        if (applies) this.#setLimit(track, run.policy, event.at)
      }
    }
    if (event.type === 'PolicyBound') {
      // What it leaves unsaid falls back to a network's default, which the next intent shows.
      const rules = (event.rules ?? {}) as Rules
      for (const track of this.#tracks.values()) {
        if (limitIn(rules, track.charge, track.window) !== undefined) this.#setLimit(track, rules, event.at)
      }
    }
    if (MOVES.includes(event.type)) this.#sample(books.after, event.at)
  }

  list(books: Books): Budget[] {
    const { now, network } = this.#scene
    this.#passTime(books, now)
    this.#sample(books, now)
    return [...this.#tracks.values()].map((track) => {
      const { budget, token } = track.charge
      const what = budget === 'token' ? token && `${tokenAt(network(track.chainId), token).symbol} out` : TITLES[budget]
      return {
        title: `${what}, ${WINDOWS[track.window].name}`,
        used: this.#used(track, books, now),
        limit: this.#limit(track),
        points: track.used.points(),
        limits: track.limits.points(),
      }
    })
  }

  #follow(charge: Charge, { network: { chainId }, policy }: RunScene, at: number): void {
    for (const window of Object.keys(WINDOWS) as Window[]) {
      const key = [charge.budget, window, charge.budget !== 'pay' && chainId, charge.token].join()
      if (this.#tracks.has(key) || limitIn(policy, charge, window) === undefined) continue
      const track = { charge, chainId, window, used: new Series(this.#scene), limits: new Series(this.#scene) }
      this.#tracks.set(key, track)
      this.#setLimit(track, policy, at)
    }
  }

  #setLimit(track: Track, policy: Rules, at: number): void {
    track.limit = limitIn(policy, track.charge, track.window)
    const limit = this.#limit(track)
    track.limits.add(at, limit && Number(limit.value))
  }

  #limit({ charge, chainId, limit = 'off' }: Track): Amount | null {
    return limit === 'off' ? null : this.#scene.charged({ ...charge, amount: limit }, chainId)
  }

  #used({ charge, chainId, window }: Track, books: Books, at: number): Amount {
    const amount = `${used(budgetsOf(books), charge, chainId, at - WINDOWS[window].seconds)}`
    return this.#scene.charged({ ...charge, amount }, chainId)
  }

  /** Spending leaves its window between events too. */
  #passTime(books: Books, until: number): void {
    const step = sliceSeconds(this.#scene)
    const end = Math.min(until, this.#scene.now)
    for (let at = Math.max(this.#sampledAt, this.#scene.from) + step; at < end; at += step) {
      this.#sample(books, Math.round(at))
    }
  }

  #sample(books: Books, at: number): void {
    this.#sampledAt = Math.max(this.#sampledAt, at)
    for (const track of this.#tracks.values()) track.used.add(at, Number(this.#used(track, books, at).value))
  }
}
