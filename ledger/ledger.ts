import type { Draft, LedgerEvent } from '../schemas/events.ts'
import { EMPTY, type Entry, entriesAfter, link, readBack, sha256, type Tip } from './chain.ts'
import { createMutex } from './mutex.ts'
import type { Checkpoints, Row, Store } from './store.ts'

export type Reducer<State> = {
  /** Checkpoints of any other version are ignored. */
  version: number
  initial: State
  evolve(state: State, event: LedgerEvent): State
  /** Whether the state is plain JSON of bounded size. */
  canCheckpoint(state: State): boolean
}

export type Decision = { at: number; drafts: Draft[] }

type Decide<State> = (state: State, tip: Tip) => Promise<Decision>
type Committed<State> = { state: State; events: LedgerEvent[] }

export type Ledger<State> = {
  readonly store: Store
  /** The fold of every event so far, whoever wrote it. */
  current(): Promise<{ state: State; tip: Tip }>
  /**
   * Decides on the newest state and appends at that very place. If another writer gets there first, it reads on
   * and decides again, so a check and the event that it allows are one atomic step.
   */
  commit(decide: Decide<State>): Promise<Committed<State>>
}

const CHECKPOINT_EVERY = 500

export async function openLedger<State>(store: Store, reducer: Reducer<State>): Promise<Ledger<State>> {
  const exclusive = createMutex()
  const seal = (tip: Tip, state: string): `0x${string}` => sha256(`${reducer.version}${tip.hash}${state}`)
  let state = reducer.initial
  let tip = EMPTY

  const checkpoint = await store.checkpoints?.load()
  const [row] = checkpoint ? await store.read(checkpoint.seq - 1, 1) : []
  if (checkpoint && row && seal(row, checkpoint.state) === checkpoint.digest) {
    state = JSON.parse(checkpoint.state)
    tip = { seq: row.seq, hash: row.hash }
  }
  let checkpointSeq = tip.seq

  function fold({ event, row }: Entry): void {
    state = reducer.evolve(state, event)
    tip = { seq: row.seq, hash: row.hash }
  }

  async function foldTo(length?: number): Promise<void> {
    for await (const entry of entriesAfter(store, tip, length)) fold(entry)
  }

  async function current(): Promise<{ state: State; tip: Tip }> {
    const length = await store.length()
    if (length !== tip.seq) await foldTo(length)
    return { state, tip }
  }

  const isCheckpointDue = (): boolean => tip.seq - checkpointSeq >= CHECKPOINT_EVERY && reducer.canCheckpoint(state)

  async function saveCheckpoint(checkpoints: Checkpoints): Promise<void> {
    const text = JSON.stringify(state)
    await checkpoints.save({ seq: tip.seq, digest: seal(tip, text), state: text })
    checkpointSeq = tip.seq
  }

  /** Gives nothing if another writer took the place first. */
  async function tryCommit(decide: Decide<State>): Promise<Committed<State> | undefined> {
    await current()
    if (store.checkpoints && isCheckpointDue()) await saveCheckpoint(store.checkpoints)
    const { at, drafts } = await decide(state, tip)
    const rows: Row[] = []
    for (const draft of drafts) rows.push(link(draft, rows.at(-1) ?? tip, at))
    // Reading back and folding first means that an event which could not be opened again is never written.
    const events = rows.map(readBack)
    const next = events.reduce(reducer.evolve, state)
    const last = rows.at(-1)
    if (last && !(await store.append(rows))) return undefined
    state = next
    tip = last ? { seq: last.seq, hash: last.hash } : tip
    return { state, events }
  }

  await foldTo()

  return {
    store,
    current: () => exclusive(current),
    commit: (decide) =>
      exclusive(async () => {
        const attempt = () => tryCommit(decide)
        // Without turns, a slow or distant writer could lose every race.
        let committed = await attempt()
        while (!committed) committed = await (store.inTurn?.(attempt) ?? attempt())
        return committed
      }),
  }
}
