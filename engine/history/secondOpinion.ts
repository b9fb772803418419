import { canonical } from '../../ledger/chain.ts'
import type { View } from '../../planner/admit.ts'
import type { Books } from '../../planner/books.ts'
import { explain, refusal } from '../../planner/refusals.ts'
import type { Draft, RecordedAnswer } from '../../schemas/events.ts'
import type { Fault } from '../../schemas/plan.ts'
import type { Kind, Question } from '../../schemas/questions.ts'
import { advance, askedOf } from '../conduct/advance.ts'
import type { Conduct } from '../conduct/run.ts'

/** One commit of a run as it really went: the books it resumed with, what it was told, what it saw and what it wrote. */
export type Turn = {
  books: Books | undefined
  answers: RecordedAnswer[]
  view(keys?: string[]): Promise<View>
  drafts: Draft[]
}

export type Opinion =
  | { verdict: 'allowed' | 'needs_approval' }
  | { verdict: 'refused'; fault: Fault }
  | { verdict: 'unknown'; lacks: string }

/** Not a `TallystickError`, so that it passes by the generator. */
class WouldSign extends Error {}

const FOR_WANT_OF_AN_ANSWER = ['UNAVAILABLE', 'LOANS_UNREADABLE']
const SIGNATURES: Kind[] = ['signTransaction', 'signAuthorization']

const faultIn = (drafts: Draft[]): Fault | undefined => {
  const last = drafts.at(-1)
  return last?.type === 'Refused' ? last.fault : last?.type === 'Finished' ? last.outcome.fault : undefined
}
const has = (drafts: Draft[], ...types: Draft['type'][]): boolean => drafts.some(({ type }) => types.includes(type))
const typesOf = (drafts: Draft[]): string => drafts.map(({ type }) => type).join()

/**
 * A run's own generator under another policy, kept in step with the real run and given that one's answers. No rule
 * is known here, so whatever a policy can say counts.
 */
export class SecondOpinion {
  readonly #conduct: Conduct

  constructor(conduct: Conduct) {
    this.#conduct = conduct
  }

  /** Nothing, as long as both runs decide alike. Once they part, this one goes on alone until it ends or would sign. */
  async follow(turn: Turn): Promise<Opinion | undefined> {
    const unused = [...turn.answers]
    let missing: Kind | undefined

    async function answer(question: Question): Promise<unknown> {
      const { kind } = question
      const asked = askedOf(question)
      // A person's answer was to the plan, whatever the totals that they were shown beside it.
      const index = unused.findIndex((given) => given.kind === kind && (given.asked === asked || kind === 'approval'))
      const [given] = index < 0 ? [] : unused.splice(index, 1)
      if (given?.fault) throw explain(given.fault)
      if (given) return given.answer
      if (SIGNATURES.includes(kind)) throw new WouldSign()
      // No verdict depends on these.
      if (kind === 'caller') return 'waiting'
      if (kind === 'verifyDomain') return null
      if (kind === 'time') return (await turn.view()).now
      if (kind === 'entropy') return `0x${'0'.repeat(64)}`
      missing ??= kind
      throw refusal('UNAVAILABLE')
    }

    try {
      for (let books = turn.books, isInStep = true; ; isInStep = false) {
        const reached = await advance(this.#conduct, books, answer)
        if ('result' in reached) return { verdict: 'allowed' }
        const view = await turn.view(reached.commit.keys)
        const drafts = reached.commit.decide(view)
        if (missing) return despite(missing, drafts, turn.drafts)
        if (has(drafts, 'Refused', 'Finished')) return opinionOf(drafts, turn.drafts)
        if (isInStep && typesOf(drafts) === typesOf(turn.drafts)) return undefined
        if (has(drafts, 'ApprovalAsked')) return { verdict: 'needs_approval' }
        books = view.books
      }
    } catch (error) {
      if (!(error instanceof WouldSign)) throw error
      return missing ? { verdict: 'unknown', lacks: missing } : { verdict: 'allowed' }
    }
  }
}

/** What went wrong after signing is no refusal, unless it is only this run that stops there. */
function opinionOf(drafts: Draft[], real: Draft[]): Opinion {
  const fault = faultIn(drafts)
  const isRefused = fault && (has(drafts, 'Refused') || fault.code !== faultIn(real)?.code)
  return isRefused ? { verdict: 'refused', fault } : { verdict: 'allowed' }
}

/** A limit that the real run's very plan passes is passed whatever the missing answer was. */
function despite(lacks: Kind, drafts: Draft[], real: Draft[]): Opinion {
  const fault = faultIn(drafts)
  const isSamePlan = drafts[0]?.type === 'Planned' && canonical(drafts[0].plan) === canonical(Object(real[0]).plan)
  return fault && isSamePlan && !FOR_WANT_OF_AN_ANSWER.includes(fault.code)
    ? { verdict: 'refused', fault }
    : { verdict: 'unknown', lacks }
}
