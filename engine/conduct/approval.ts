import { ask } from '../../planner/ask.ts'
import type { Petition } from '../../planner/controls.ts'
import { refusal } from '../../planner/refusals.ts'
import type { Draft } from '../../schemas/events.ts'
import type { Agreed } from '../../schemas/plan.ts'
import type { PaymentToApprove } from '../../schemas/questions.ts'
import { type Conduct, commit, type Run } from './run.ts'

export function petition({ started }: Run, terms: Agreed): Draft {
  const { id, action, fingerprint } = started
  return { type: 'ApprovalAsked', id, action, fingerprint, terms }
}

/** Puts the petition that the run has just recorded to whoever its caller can reach, and throws unless they say yes. Unanswered, it stays open. */
export function* seekApproval(run: Run, payment?: PaymentToApprove): Conduct {
  const { id } = run.started
  const { petitions = [] } = run.books.controls
  const { seq, action, terms, expiresAt } = petitions.at(-1) as Petition
  const isApproved = yield* ask('approval', { id, asked: seq, action, terms, expiresAt, payment })
  if (isApproved !== null) {
    run.see(yield* commit(() => [{ type: 'ApprovalAnswered', id, asked: seq, isApproved }]))
  }
  const caller = yield* ask('caller')
  if (caller === 'gone' || (isApproved && caller === 'late')) throw refusal('TIMED_OUT', { id })
  if (!isApproved) throw isApproved === null ? refusal('APPROVAL_NEEDED', { id }) : refusal('APPROVAL_DECLINED')
}
