import type { TallystickError } from '../schemas/errors.ts'
import type { Application, EventOf, LedgerEvent } from '../schemas/events.ts'
import type { Rules } from './policy.ts'
import { refusal } from './refusals.ts'
import { DAY, HOUR } from './time.ts'

/** How long a person has to answer, and how long an agent then has to act on a yes. */
const LIFE_SECONDS = { asked: DAY, approved: HOUR }
/** An agent that keeps asking must not make the books grow. */
const MOST_UNANSWERED = 50

/** A plan that was put to a person. */
export type Petition = Pick<EventOf<'ApprovalAsked'>, 'seq' | 'id' | 'action' | 'fingerprint' | 'terms'> & {
  expiresAt: number
  isApproved?: true
  /** The one intent that may act on it. That can take several runs, but is done only once. */
  usedBy?: string
}

/** What the owner has decided, for every process that shares the ledger. */
export type Controls = { bound?: { seq: number; rules?: Rules }; frozenAt?: number; petitions?: Petition[] }

export const livePetitions = ({ petitions = [] }: Controls, now: number): Petition[] =>
  petitions.filter(({ expiresAt }) => now < expiresAt)

export function evolve(controls: Controls, event: LedgerEvent): Controls {
  switch (event.type) {
    case 'PolicyBound':
      return { ...controls, bound: { seq: event.seq, rules: event.rules ?? undefined } }
    case 'Frozen':
      return { ...controls, frozenAt: event.at }
    case 'Unfrozen':
      return { ...controls, frozenAt: undefined }
    case 'ApprovalAsked': {
      const { seq, id, action, fingerprint, terms, at } = event
      // An earlier one with this id stays: a person may be reading it while the agent asks again.
      const others = livePetitions(controls, at)
      const unanswered = others.filter(({ isApproved }) => !isApproved).slice(1 - MOST_UNANSWERED)
      const asked = { seq, id, action, fingerprint, terms, expiresAt: at + LIFE_SECONDS.asked }
      return { ...controls, petitions: [...others.filter(({ isApproved }) => isApproved), ...unanswered, asked] }
    }
    case 'ApprovalAnswered': {
      // A run that was given its yes in person acts on it at once, so no twin may take it meanwhile.
      const usedBy = event.run === undefined ? undefined : event.id
      const granted = { isApproved: true, usedBy, expiresAt: event.at + LIFE_SECONDS.approved } as const
      const petitions = livePetitions(controls, event.at).flatMap((petition) => {
        if (petition.seq !== event.asked) return petition.id === event.id ? [] : [petition]
        if (!event.isApproved) return []
        return [{ ...petition, ...(petition.isApproved ? { usedBy: petition.usedBy ?? usedBy } : granted) }]
      })
      return { ...controls, petitions }
    }
    case 'Held': {
      const use = (petition: Petition): Petition =>
        petition.seq === event.approval ? { ...petition, usedBy: event.id } : petition
      return event.approval === undefined ? controls : { ...controls, petitions: controls.petitions?.map(use) }
    }
    default:
      return controls
  }
}

export const frozen = ({ frozenAt }: Controls): TallystickError | undefined =>
  frozenAt === undefined ? undefined : refusal('FROZEN')

/** Why a run that is no way out may hold and sign nothing more. */
export const barred = (controls: Controls, { id, bound }: Application): TallystickError | undefined =>
  frozen(controls) ?? (controls.bound?.seq === bound ? undefined : refusal('POLICY_CHANGED', { id }))
