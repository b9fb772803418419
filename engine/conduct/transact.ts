import { checkTerm, worseInGas, worseInPlan } from '../../planner/agreed.ts'
import { sum } from '../../planner/amount.ts'
import { findApproval, planNeedsApproval } from '../../planner/approval.ts'
import { type Asking, ask } from '../../planner/ask.ts'
import { attempt, succeeded } from '../../planner/attempt.ts'
import { isAccomplished } from '../../planner/books.ts'
import { type GasPlan, getFeeCeiling, priceGas } from '../../planner/gas.ts'
import { chargesOf } from '../../planner/limits.ts'
import { atHead, type Context, type TransactionOperation } from '../../planner/operation.ts'
import { planCheck } from '../../planner/planCheck.ts'
import { faultOf, refusal } from '../../planner/refusals.ts'
import { type Cleared, nameOf, type Vetted, vet } from '../../planner/vet.ts'
import type { TallystickError } from '../../schemas/errors.ts'
import type { Draft } from '../../schemas/events.ts'
import type { Agreed, Dropped, Plan, Step } from '../../schemas/plan.ts'
import { petition, seekApproval } from './approval.ts'
import { fateOf, recordFate } from './confirm.ts'
import { checkNonceFree, checkOwnResolved, checkWorthBidding, type Rejections, resolveInFlight } from './inFlight.ts'
import { type Conduct, classify, commit, finished, type Run } from './run.ts'
import { signStep } from './signStep.ts'

/** A quote with less life than this is fetched again before it is rehearsed. */
const QUOTE_MARGIN_SECONDS = 5
/** The first, and two more after settlements. */
const MOST_PLANS = 3
/** After these the caller has no final result, so an identical request joins this one. */
const UNFINISHED = ['TX_PENDING', 'TIMED_OUT', 'LEASE_LOST']

/** plan → rehearse → guard → hold → for each step: build, rehearse, sign, record, send, confirm → settle */
export function* transact(operation: TransactionOperation, run: Run): Conduct {
  const { id, input, fingerprint, agreed } = run.started
  const { wallet } = run.setting
  const { exit } = run
  const sentBefore = run.intent.sent.length
  let unsent: Step[] = []
  let hasAsked = false
  const dropped: Dropped[] = []
  const rejections: Rejections = new Map()
  let mined: Pick<Cleared, 'step' | 'effects'>[] = []

  let error: TallystickError | undefined
  try {
    yield* resolveInFlight(run, ending, rejections)
    for (let plans = 1; !isAccomplished(run.intent); plans++) {
      if (!(yield* planAndSend(plans === MOST_PLANS)).again) break
    }
    checkOwnResolved(run, rejections)
  } catch (thrown) {
    error = classify(thrown)
    if (error.details?.failure === 'deadline') error = refusal('TIMED_OUT', { id })
  }
  const isCallerGone = (yield* ask('caller')) === 'gone'
  yield* commit(() => [ending(error, isCallerGone)])

  function* planAndSend(isLast: boolean): Conduct<Plan> {
    const barred = run.barred(run)
    if (barred) throw barred
    const approved = run.books.controls.petitions?.findLast((one) => one.isApproved && one.fingerprint === fingerprint)
    let context = yield* atHead(run.setting, run.books)
    const plan = yield* operation.plan(input, context, (agreed ?? approved?.terms)?.view)
    checkTerm(agreed && worseInPlan(operation, plan, agreed))
    if (plan.again && isLast) throw refusal('SETTLEMENT_DUE')
    unsent = plan.steps
    mined = []
    let vetted = yield* vetUnsent(plan, context)
    let gas = yield* price(vetted, context)
    if (!(yield* hold(plan, context))) {
      // By the time a person has answered, the plan is stale. The next one is held to what they saw.
      hasAsked = true
      yield* seekApproval(run)
      return yield* planAndSend(isLast)
    }

    while (gas && vetted.cleared[0]) {
      yield* send(vetted.cleared[0], vetted.by, gas, context)
      if (unsent.length === 0) break
      context = yield* atHead(run.setting, run.books)
      vetted = yield* vetAgain(plan, context)
      gas = yield* price(vetted, context)
    }
    return plan
  }

  function* vetUnsent({ bounds }: Plan, context: Context): Asking<Vetted> {
    const vetted = yield* vet({ steps: unsent, bounds, mined, exit }, context)
    unsent = vetted.cleared.map(({ step }) => step)
    dropped.push(...vetted.dropped)
    return vetted
  }

  /** The whole plan is priced before its first step; after that, one step at a time. */
  function* price({ cleared: [first, ...later] }: Vetted, context: Context): Conduct<GasPlan | undefined> {
    const paidWei = sum(run.intent.sent.slice(sentBefore).map(({ resolution }) => resolution?.feeWei ?? 0n))
    const ceiling = getFeeCeiling(operation, context.policy)
    const gas = first && (yield* priceGas([first, ...(mined.length ? [] : later)], context, ceiling, paidWei))
    checkTerm(gas && agreed && worseInGas(paidWei + gas.maxFeeWei, agreed))
    return gas
  }

  /** False if the limits allow it, but a person has yet to. */
  function* hold(plan: Plan, context: Context): Conduct<boolean> {
    const charges = chargesOf(plan, exit, context.network)
    const overLimit = yield* planCheck(plan, exit, context)
    const needsApproval = planNeedsApproval(plan, context)
    const planned: Draft = { type: 'Planned', id, plan, dropped: [...dropped] }
    let isCleared = true
    run.see(
      yield* commit((view) => {
        const refused = run.barred(view) ?? overLimit(view)
        if (refused) return [planned, ending(refused)]
        const worseThan = (terms: Agreed): string | undefined => worseInPlan(operation, plan, terms)
        const approval = needsApproval ? findApproval(view, run.started, worseThan)?.seq : undefined
        isCleared = !needsApproval || approval !== undefined
        if (!isCleared) {
          const asking = petition(run, { view: plan.view, bounds: plan.bounds })
          return [planned, asking, ...(hasAsked ? [ending(refusal('APPROVAL_NEEDED', { id }))] : [])]
        }
        // A plan that only clears the way is checked, so that it is not sent in vain, but holds nothing.
        return charges.length && !plan.again ? [planned, { type: 'Held', id, charges, approval }] : [planned]
      }),
    )
    return isCleared
  }

  /** A quoted step is built again just before it is sent, and sooner if its quote is running out or no longer works. */
  function* vetAgain(plan: Plan, context: Context): Conduct<Vetted> {
    const index = unsent.findIndex(({ quote }) => quote)
    const { name, quote } = unsent[index] ?? {}
    if (!quote || !operation.rebuild) return yield* vetUnsent(plan, context)
    if (index > 0 && quote.expiresAt > context.head.timestamp + QUOTE_MARGIN_SECONDS) {
      const vetted = yield* attempt(vetUnsent(plan, context))
      if (succeeded(vetted)) return vetted
      if (vetted.details?.step !== name) throw vetted
    }
    unsent = unsent.with(index, yield* operation.rebuild(plan.view, context))
    return yield* vetUnsent(plan, context)
  }

  function* send(cleared: Cleared, by: Vetted['by'], gas: GasPlan, context: Context): Conduct {
    checkNonceFree(run, gas.nonce, rejections)
    yield* checkWorthBidding(run, cleared.step, gas.nonce, context, rejections)
    const flight = yield* signStep(run, { cleared, by, gas, context }, ending)
    const { txHash } = flight
    unsent = unsent.slice(1)

    const fate = yield* fateOf(flight, { wallet, brief: false })
    const landed = yield* recordFate(flight, fate, run.books, wallet)
    if (!landed)
      throw refusal('TX_PENDING', { id, hash: txHash, rejection: 'rejection' in fate ? fate.rejection : undefined })
    const { books, resolution } = landed
    run.see(books)
    // If another process closed the intent meanwhile, the books no longer show this outcome.
    run.intent = {
      ...run.intent,
      sent: run.intent.sent.map((sent) => (sent.hash === txHash ? { ...sent, resolution } : sent)),
    }
    if (resolution.outcome !== 'succeeded')
      throw refusal('TX_FAILED', { id, hash: txHash, replacedBy: resolution.replacedBy })
    mined.push({ step: cleared.step, effects: landed.effects })
  }

  function ending(error: TallystickError | undefined, isCallerGone = false): Draft {
    const { view, sent } = run.intent
    if (error && sent.length === 0) return run.refused(error)
    const status = error ? 'stopped' : sent.length ? 'done' : 'nothing_to_do'
    const outcome = { status, fault: error && faultOf(error), view, sent, unsent: unsent.map(nameOf), dropped } as const
    return finished(run.intent, outcome, isCallerGone || UNFINISHED.includes(error?.code ?? ''))
  }
}
