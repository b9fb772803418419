import type { Hex } from '../schemas/primitives.ts'

type Awaitable<T> = T | Promise<T>

/** One event: `body` is its canonical JSON, and `hash` the SHA-256 of that. */
export type Row = { seq: number; hash: Hex; key: string | null; body: string }

/** A fold of the events up to `seq`. It only saves time: any checkpoint can be thrown away. */
export type Checkpoint = { seq: number; digest: Hex; state: string }

export type Checkpoints = { load(): Awaitable<Checkpoint | undefined>; save(checkpoint: Checkpoint): Awaitable<void> }

/** A lab run's event can hold megabytes, so a count alone would not bound a page. */
export const PAGE_BYTES = 8_000_000

/** Where a ledger's rows are kept. A store knows nothing of what they mean. */
export type Store = {
  /** Writes all the rows, durably, or none. False if the first is not next, because another writer got there first. */
  append(rows: readonly Row[]): Awaitable<boolean>
  /** Up to `limit` rows after this one, in order. It may stop early, at the row with which they reach `PAGE_BYTES`. */
  read(afterSeq: number, limit: number): Awaitable<Row[]>
  /** The last row with this key that comes before `seq`. */
  latest(key: string, beforeSeq: number): Awaitable<Row | undefined>
  /** The last `seq` ever appended, kept apart from the rows so that a lost tail shows. */
  length(): Awaitable<number>
  /** Runs `task` while other writers wait, in the order they came. It is for fairness: `append` is safe without it. */
  inTurn?<Result>(task: () => Promise<Result>): Promise<Result>
  /** For an import: raises the length ahead of the rows. False if it is no longer `was`. */
  reserve(was: number, length: number): Awaitable<boolean>
  /** For an import: writes the next rows within the length, leaving any that are there. */
  fill(rows: readonly Row[]): Awaitable<void>
  checkpoints?: Checkpoints
  close(): Awaitable<void>
}
