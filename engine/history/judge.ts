import type { View } from '../../planner/admit.ts'
import type { Books } from '../../planner/books.ts'
import { defaultLimits } from '../../planner/defaultLimits.ts'
import type { Setting } from '../../planner/operation.ts'
import { policyInForce, rulesOf } from '../../planner/policy.ts'
import { explain } from '../../planner/refusals.ts'
import type { ErrorReport } from '../../schemas/errors.ts'
import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { NetworkFacts } from '../../schemas/network.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { Policy, PolicyInput } from '../../schemas/policy.ts'
import type { Conduct } from '../conduct/run.ts'
import { type Journal, rewoundRun } from '../journal.ts'
import { type Opinion, SecondOpinion, type Turn } from './secondOpinion.ts'

/** What another policy makes of one run of an intent. */
export type Judgement = {
  id: string
  action: string
  /** Of the event that started the run. */
  seq: number
  at: number
  /** What really happened: `allowed` is whatever was not refused. */
  was: 'allowed' | 'refused'
  verdict: Opinion['verdict']
  /** Why it would be refused, or why the record cannot tell. */
  error: ErrorReport | null
}

export type PolicyReport = {
  judged: number
  /** Oldest first: every run but those that were allowed and still would be. */
  findings: Judgement[]
}

type Case = {
  started: EventOf<'Started'>
  second?: SecondOpinion
  opinion?: Opinion
  was: Judgement['was']
  hasSigned?: boolean
  /** A `pay.perSession` that the run had no session to be held to. */
  sessionCap?: bigint
}

const GAPS: Record<string, string> = {
  planner: 'An older version of the planners made it.',
  ending: 'Its run was cut short before it was decided.',
  session: 'It was made under a policy with no pay.perSession, so the ledger does not say which session it was in.',
  network: 'The policy names a token that its network does not have.',
}

const cannotTell = (lacks: string): ErrorReport => ({
  code: 'NOT_RECORDED',
  message:
    GAPS[lacks] ??
    `Under this policy it needs an answer ("${lacks}") that the real run never asked for, so none was recorded.`,
  retryable: false,
  details: { lacks },
})

function finalOpinion({ opinion, was, hasSigned, sessionCap }: Case, { payments }: Books): Opinion {
  if (!opinion && !hasSigned) return { verdict: 'unknown', lacks: 'ending' }
  if (opinion && opinion.verdict !== 'allowed') return opinion
  // No session can have spent more than the wallet ever has.
  const mayPassCap = sessionCap !== undefined && (hasSigned ? BigInt(payments.total) > sessionCap : was === 'refused')
  return mayPassCap ? { verdict: 'unknown', lacks: 'session' } : { verdict: 'allowed' }
}

function withoutBoundRules(view: View): View {
  const { books } = view
  const { bound } = books.controls
  return bound ? { ...view, books: { ...books, controls: { ...books.controls, bound: { seq: bound.seq } } } } : view
}

/** Watches a replay, and judges each run in it under another policy. The history stays as it really was. */
export class Judge {
  readonly #written: PolicyInput
  /** By the network's digest. A policy that names a token does not suit a network without it. */
  readonly #policies = new Map<string, Policy | InvalidInputError>()
  readonly #cases = new Map<number, Case>()
  readonly #judged: number[] = []
  readonly #findings: Judgement[] = []

  /** The policy is read for each network as an engine on it would, in a ledger that has none bound. */
  constructor(written: PolicyInput) {
    this.#written = written
  }

  /** A run that cannot be derived again. */
  skip(started: EventOf<'Started'>, lacks = 'planner'): void {
    this.#cases.set(started.seq, { started, was: 'allowed', opinion: { verdict: 'unknown', lacks } })
  }

  open(started: EventOf<'Started'>, setting: Setting, conductUnder: (setting: Setting) => Conduct): void {
    const policy = this.#policies.get(started.network) ?? this.#resolve(setting.network)
    this.#policies.set(started.network, policy)
    if (policy instanceof Error) {
      this.skip(started, 'network')
      return
    }
    const { perSession = 'off' } = policy.pay
    const sessionCap = started.lease || started.session || perSession === 'off' ? undefined : BigInt(perSession)
    const second = new SecondOpinion(conductUnder({ ...setting, policy }))
    this.#cases.set(started.seq, { started, was: 'allowed', second, sessionCap })
  }

  async follow(run: number | undefined, turn: Turn): Promise<void> {
    const open = this.#cases.get(run ?? 0)
    const view: Turn['view'] = async (keys) => withoutBoundRules(await turn.view(keys))
    if (open) open.opinion ??= await open.second?.follow({ ...turn, view })
  }

  /** Each event, once it is folded. */
  see(event: LedgerEvent, books: Books): void {
    const open = this.#cases.get(event.run ?? 0)
    if (!open) return
    if (event.type === 'Signed' || event.type === 'Authorized') open.hasSigned = true
    if (event.type === 'Refused') open.was = 'refused'
    if (event.type === 'Refused' || event.type === 'Finished') this.#close(open, books)
  }

  /** Throws if the policy suited none of the ledger's networks. */
  report(journal: Journal): PolicyReport {
    const policies = [...this.#policies.values()]
    if (policies.length && policies.every((policy) => policy instanceof Error)) throw policies[0]
    for (const open of this.#cases.values()) this.#close(open, journal.books)
    const counts = (seq: number): boolean => !rewoundRun(journal, seq)
    const findings = this.#findings.filter(({ seq }) => counts(seq)).sort((a, b) => a.seq - b.seq)
    return { judged: this.#judged.filter(counts).length, findings }
  }

  #resolve(network: NetworkFacts): Policy | InvalidInputError {
    try {
      return policyInForce({ defaults: defaultLimits(network), own: rulesOf(this.#written, network) }, network)
    } catch (error) {
      if (error instanceof InvalidInputError) return error
      throw error
    }
  }

  #close(open: Case, books: Books): void {
    const { started, was } = open
    const { id, action, seq, at } = started
    const opinion = finalOpinion(open, books)
    this.#cases.delete(seq)
    this.#judged.push(seq)
    if (opinion.verdict === 'allowed' && was === 'allowed') return
    const error =
      'fault' in opinion ? explain(opinion.fault).toJSON() : 'lacks' in opinion ? cannotTell(opinion.lacks) : null
    this.#findings.push({ id, action, seq, at, was, verdict: opinion.verdict, error })
  }
}
