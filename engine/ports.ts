import type { LocalAccount } from 'viem'
import type { Hex } from '../schemas/primitives.ts'
import type { About, Answer } from '../schemas/questions.ts'
import type { Provider } from './provider.ts'

export type Clock = {
  /** Unix seconds. Limits and leases go by this; a loan's deadlines go by the chain. */
  now(): number
  /** Time that callers have spent waiting, from any origin. It never steps back. */
  elapsedMs(): number
  sleep(ms: number): Promise<void>
  /** For a virtual clock: calls `callback` as time passes, until the result is called. Default: a system timer. */
  startTimer?(callback: () => Promise<void>, intervalMs: number): () => void
}

/** The only ways out of the engine, beside its ledger store. */
export type Ports = {
  provider: Provider
  /** The nodes of the network's other payment chains, by chain id. */
  providers?: Record<number, Provider>
  fetch(url: string, init: RequestInit): Promise<Response>
  clock: Clock
  /** 32 unpredictable bytes. */
  entropy(): Hex
  /** What another program has counted against the same limits. */
  outsideHolds?(about: About<'outsideHolds'>): Promise<Answer<'outsideHolds'>>
  /** Left out, the engine only reads and previews. */
  account?: LocalAccount
}
