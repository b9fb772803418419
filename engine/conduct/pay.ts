import type { View } from '../../planner/admit.ts'
import { checkTerm, worseInPrice } from '../../planner/agreed.ts'
import { money } from '../../planner/amount.ts'
import { findApproval, isAboveThreshold } from '../../planner/approval.ts'
import { ask } from '../../planner/ask.ts'
import { isActive } from '../../planner/books.ts'
import { paymentCharges } from '../../planner/limits.ts'
import { paymentToken } from '../../planner/pay/chains.ts'
import { findEvidence } from '../../planner/pay/evidence.ts'
import { chooseOffer, offerFor } from '../../planner/pay/offers.ts'
import { askPrice, isSuccess, type PayRequest } from '../../planner/pay/planPay.ts'
import { paymentCheck, sessionKeys, usage } from '../../planner/pay/spending.ts'
import { faultOf, refusal } from '../../planner/refusals.ts'
import type { TallystickError } from '../../schemas/errors.ts'
import { type Draft, Key, type Outcome } from '../../schemas/events.ts'
import type { Payment, Terms } from '../../schemas/pay.ts'
import type { Agreed } from '../../schemas/plan.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { PaymentToApprove } from '../../schemas/questions.ts'
import { petition, seekApproval } from './approval.ts'
import { conclude } from './payOutcome.ts'
import { type Conduct, classify, commit, finished, type Run } from './run.ts'

/** challenge → check → hold → approve → sign → record → send → settle. An intent never has two live authorizations. */
export function* conductPayment(run: Run): Conduct {
  const { started, setting } = run
  const request = started.input as PayRequest
  let { payment } = run.intent

  if (payment) {
    const evidence = yield* findEvidence(payment)
    const { nonce, validBefore } = payment.authorization
    if (evidence.state === 'released') {
      run.see(yield* commit(() => [{ type: 'Released', id: started.id, nonce }]))
      payment = undefined
    } else if (evidence.state === 'settled' || (yield* ask('time')) >= Number(validBefore)) {
      return yield* conclude(run.intent, payment, evidence)
    }
  }

  try {
    // A payment that is signed may never have left the process, so a freeze stops it from being sent again too.
    const barred = run.barred(run)
    if (barred) throw barred
    // A resumed payment goes through this too, for the policy's hosts and for the challenge that it must echo.
    const { status, offers } = yield* askPrice(request, setting)
    if (!payment && !offers) return void (yield* commit(() => [finished(run.intent, unpaid(status))]))
    const signedBefore = payment
    payment ??= yield* authorize(run, chooseOffer(offers ?? [], request, setting))
    const offerHash = signedBefore ? offerFor(payment.terms, offers ?? [], setting)?.hash : payment.terms.offerHash
    if (offerHash && !setting.policy.pay.dryRun) {
      const { terms, authorization, signature } = payment
      const reply = yield* ask('seller', {
        payment: { offerHash, chainId: terms.chainId, payload: { signature, authorization } },
      })
      // Any other reply proves nothing either way.
      if (isSuccess(reply.status)) {
        const evidence = { state: 'settled', transaction: reply.transaction } as const
        return yield* conclude(run.intent, payment, evidence, { isConfirmed: true })
      }
    }
  } catch (thrown) {
    if (!payment) return void (yield* commit(() => [run.refused(classify(thrown))]))
  }
  yield* conclude(run.intent, payment, yield* findEvidence(payment))
}

/** A seller that failed has not answered the request, so its id stays free to try again. */
const unpaid = (status: number): Outcome =>
  isSuccess(status)
    ? { status: 'nothing_to_do' }
    : { status: 'stopped', fault: faultOf(refusal('SELLER_FAILED', { status })) }

function* authorize(run: Run, terms: Terms): Conduct<Payment> {
  const { id, purchase, agreed } = run.started
  checkTerm(agreed && worseInPrice(terms, agreed))
  yield* holdAndApprove(run, terms)

  const authorization = {
    from: run.setting.wallet,
    to: terms.payTo,
    value: terms.amount,
    // Not "now": the chain's clock may be behind ours.
    validAfter: '0',
    validBefore: String((yield* ask('time')) + terms.lifeSeconds),
    nonce: yield* ask('entropy'),
  }
  const payment = { terms, authorization, signature: yield* ask('signAuthorization', { terms, authorization }) }
  run.see(
    yield* commit((view) => {
      const barred = run.barred(view)
      return [barred ? run.refused(barred) : { type: 'Authorized', id, payment, purchase: purchase as Hex }]
    }),
  )
  return payment
}

/** The hold comes first, so that a person is never asked about a payment that the limits would refuse. */
function* holdAndApprove(run: Run, terms: Terms): Conduct {
  const { started, setting } = run
  const { id } = started
  const { network, policy, session } = setting
  const { chainId, token, payTo, amount } = terms
  const price = money(amount, paymentToken(network, terms))
  const { url } = started.input as PayRequest
  const needsApproval = isAboveThreshold(amount, policy)
  const check = yield* paymentCheck(terms, setting)
  if ((yield* ask('caller')) !== 'waiting') throw refusal('TIMED_OUT', { id })
  let spent: PaymentToApprove['spent'] | undefined

  run.see(
    yield* commit(
      (view) => {
        spent = undefined
        const refused = run.barred(view) ?? duplicate(run, view) ?? check(view)
        if (refused || policy.pay.dryRun) return [run.refused(refused ?? refusal('DRY_RUN', { price, payTo }))]
        const worseThan = (agreed: Agreed): string | undefined => worseInPrice(terms, agreed)
        const approval = needsApproval ? findApproval(view, started, worseThan)?.seq : undefined
        const held: Draft = { type: 'Held', id, charges: paymentCharges(terms, network), approval }
        if (!needsApproval || approval !== undefined) return [held]
        spent = usage(view, setting)
        return [held, petition(run, { view: { url, chainId, token, payTo, amount } })]
      },
      [...sessionKeys(session), ...(isGuarded(run) ? [Key.purchase(started.purchase as Hex)] : [])],
    ),
  )
  if (spent) yield* seekApproval(run, { url, chainId, token, payTo, amount, spent })
}

/** A caller who names a new id is saying that this is a new purchase. */
const isGuarded = ({ started, setting }: Run): boolean =>
  !started.named && setting.policy.pay.duplicateWindowSeconds > 0

function duplicate(run: Run, { books, found, now }: View): TallystickError | undefined {
  if (!isGuarded(run)) return undefined
  const windowSeconds = run.setting.policy.pay.duplicateWindowSeconds
  const last = found.at(-1)
  const twin =
    last?.type === 'Authorized' && now < last.at + windowSeconds
      ? last
      : books.open.find((other) => other.purchase === run.started.purchase && other.hold && isActive(other, now))
  return twin && refusal('DUPLICATE_PAYMENT', { id: twin.id, windowSeconds })
}
