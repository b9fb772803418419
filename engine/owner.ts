import { eventIn } from '../ledger/chain.ts'
import type { Store } from '../ledger/store.ts'
import { type Books, openIntent } from '../planner/books.ts'
import { livePetitions } from '../planner/controls.ts'
import { rulesOf } from '../planner/policy.ts'
import { refusal } from '../planner/refusals.ts'
import type { Draft, EventOf } from '../schemas/events.ts'
import type { NetworkFacts } from '../schemas/network.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { Policy, PolicyInput } from '../schemas/policy.ts'
import type { ApprovalRequest } from '../schemas/questions.ts'
import type { Clock } from './ports.ts'
import { presentConsent } from './present.ts'
import type { Recorder } from './recorder.ts'
import type { Settings } from './settings.ts'

export type Standing = {
  /** What this engine is held to now: the bound policy, tightened by its own. */
  policy: Policy
  /** What the bound policy says, with amounts in base units and tokens by address. */
  bound: PolicyInput | null
  frozenAt: number | null
  /** Nothing was ever asked of this ledger, so the agent may be using another. */
  isUnused: boolean
  /** The requests that wait for a person, oldest first. */
  waiting: ApprovalRequest[]
}

/** They need only the ledger, and hold at once in every process that shares it. */
export type Switches = {
  standing(): Promise<Standing>
  /** Takes the place of any policy bound before. Null binds none. */
  setPolicy(policy: PolicyInput | null): Promise<void>
  freeze(): Promise<void>
  unfreeze(): Promise<void>
  /** Takes one of `waiting`, so that a yes is never given to other terms than those that were shown. */
  approve(request: Pick<ApprovalRequest, 'id' | 'asked'>): Promise<void>
  decline(request: Pick<ApprovalRequest, 'id' | 'asked'>): Promise<void>
}

type Parts = {
  recorder: Recorder
  clock: Clock
  network: NetworkFacts
  settings: Settings
  whileOpen<Result>(act: () => Promise<Result>): Promise<Result>
}

export function createSwitches({ recorder, clock, network, settings, whileOpen }: Parts): Switches {
  const record = async (decide: (books: Books, now: number) => Draft | false): Promise<void> => {
    await whileOpen(() => recorder.append({ decide: ({ books, now }) => [decide(books, now) || []].flat() }))
  }
  const answer =
    (isApproved: boolean): Switches['approve'] =>
    ({ id, asked }) =>
      record(({ controls }, now) => {
        const isOpen = livePetitions(controls, now).some((petition) => petition.seq === asked && petition.id === id)
        if (!isOpen) throw refusal('APPROVAL_GONE', { id })
        return { type: 'ApprovalAnswered', id, asked, isApproved }
      })

  return {
    async standing() {
      const books = await whileOpen(() => recorder.books())
      const { bound, frozenAt = null } = books.controls
      const unanswered = livePetitions(books.controls, clock.now()).filter(({ isApproved }) => !isApproved)
      const newest = new Map(unanswered.map((petition) => [petition.id, petition]))
      const waiting = [...newest.values()].map(({ id, seq, action, terms, expiresAt }) =>
        presentConsent({ id, asked: seq, action, terms, expiresAt }, network),
      )
      const { policy } = await settings.given(books)
      return { policy, bound: bound?.rules ?? null, frozenAt, isUnused: books.intentsStarted === 0, waiting }
    },
    async setPolicy(policy) {
      const rules = policy === null ? null : (rulesOf(policy, network) as JsonObject)
      await record(() => ({ type: 'PolicyBound', rules }))
    },
    freeze: () => record(({ controls }) => controls.frozenAt === undefined && { type: 'Frozen' }),
    unfreeze: () => record(({ controls }) => controls.frozenAt !== undefined && { type: 'Unfrozen' }),
    approve: answer(true),
    decline: answer(false),
  }
}

/** The request behind an unfinished transaction intent. A payment's is not in the ledger. */
export async function unfinished(id: string, chainId: number, books: Books, store: Store): Promise<EventOf<'Started'>> {
  const intent = openIntent(books, id)
  const [row] = intent?.lease && intent.chainId === chainId ? await store.read(intent.run - 1, 1) : []
  if (!row) throw refusal('NOT_RESUMABLE', { id })
  return eventIn(row) as EventOf<'Started'>
}
