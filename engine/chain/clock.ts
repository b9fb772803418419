import { max } from './fees.ts'
import { invalid } from './params.ts'

/** What the time methods have left behind. Plain data, so that a snapshot can hold it. */
export type TimeShift = {
  readonly offset: bigint
  /** Set for the next block alone. */
  readonly next?: bigint
  /** Set to space blocks evenly, whatever the clock says. */
  readonly interval?: bigint
}

function refusePast(timestamp: bigint, parent: bigint): void {
  if (timestamp < parent) throw invalid('timestamp', `it is before the latest block's, ${parent}`)
}

/** Decides block timestamps. `parent` is always the timestamp of the latest block. */
export class Clock {
  shift: TimeShift = { offset: 0n }
  readonly #now: () => number
  readonly #mostLead: number

  constructor(now: () => number, mostLeadSeconds = Infinity) {
    this.#mostLead = mostLeadSeconds
    this.#now = now
  }

  now(): bigint {
    const seconds = Math.floor(this.#now())
    if (!Number.isSafeInteger(seconds) || seconds < 0) throw invalid('now', 'it must return Unix seconds')
    return BigInt(seconds)
  }

  nextTimestamp(parent: bigint): bigint {
    const { offset, next, interval } = this.shift
    if (next !== undefined) return next
    if (interval !== undefined) return parent + interval
    const time = this.now() + offset
    return parent - time >= this.#mostLead ? parent : max(parent + 1n, time)
  }

  /** Time runs on from a timestamp that was set by hand. */
  onMined(): void {
    const { next, interval } = this.shift
    if (next !== undefined) this.shift = { offset: next - this.now(), interval }
  }

  /** Quick mining takes the chain ahead of the clock, so a jump counts from whichever of the two is later. */
  increase(seconds: bigint, parent: bigint): void {
    const { offset, next, interval } = this.shift
    const lead = parent - this.now()
    const from = next ?? (interval === undefined ? undefined : parent + interval)
    this.shift = { offset: max(lead, offset) + seconds, next: from && from + seconds, interval }
  }

  set(timestamp: bigint, parent = timestamp): void {
    refusePast(timestamp, parent)
    this.shift = { offset: timestamp - this.now(), interval: this.shift.interval }
  }

  setNext(timestamp: bigint, parent: bigint): void {
    refusePast(timestamp, parent)
    this.shift = { ...this.shift, next: timestamp }
  }
}
