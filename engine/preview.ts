import type { View } from '../planner/admit.ts'
import { isAboveThreshold, planNeedsApproval } from '../planner/approval.ts'
import type { Asking } from '../planner/ask.ts'
import { frozen } from '../planner/controls.ts'
import { getFeeCeiling, priceGas } from '../planner/gas.ts'
import { atHead, type Setting, type TransactionOperation } from '../planner/operation.ts'
import { paymentToken } from '../planner/pay/chains.ts'
import { chooseOffer } from '../planner/pay/offers.ts'
import { askPrice, isSuccess, type PayRequest } from '../planner/pay/planPay.ts'
import { paymentCheck } from '../planner/pay/spending.ts'
import { planCheck } from '../planner/planCheck.ts'
import { refusal } from '../planner/refusals.ts'
import { tokenAt } from '../planner/tokens.ts'
import { vet } from '../planner/vet.ts'
import type { TallystickError } from '../schemas/errors.ts'
import type { PayPreview } from '../schemas/pay.ts'
import type { JsonObject } from '../schemas/plain.ts'
import type { TransactionPreview } from '../schemas/results.ts'
import { balanceChanges, droppedNotes, labelOf } from './present.ts'

// A preview is a run stopped after its rehearsal. It holds, signs and records nothing.

const verdictOn = (refused: TallystickError | undefined): TransactionPreview['limits'] => ({
  allowed: !refused,
  refusal: refused?.toJSON() ?? null,
})

export function* previewTransaction(
  operation: TransactionOperation,
  request: JsonObject,
  setting: Setting,
  ledger: View,
): Asking<TransactionPreview> {
  const { network, wallet } = setting
  const exit = operation.exit === true
  const context = yield* atHead(setting, ledger.books)
  const plan = yield* operation.plan(request, context)
  const { view, steps, bounds, again } = plan
  const { by, cleared, dropped, allowances } = yield* vet({ steps, bounds, mined: [], exit }, context)
  const [first, ...later] = cleared
  const gas = first && (yield* priceGas([first, ...later], context, getFeeCeiling(operation, setting.policy)))

  const refused = (exit ? undefined : frozen(ledger.books.controls)) ?? (yield* planCheck(plan, exit, context))(ledger)

  const labels = cleared.map(({ step }) => labelOf(step, network))
  const { summary, notes } = operation.describe(view)
  const next = first && {
    ...labelOf(first.step, network),
    final: first.step.final === true,
    transaction: {
      from: wallet,
      to: first.step.to,
      data: first.step.data,
      value: first.step.value ?? '0',
      chainId: network.chainId,
      gas: String((gas?.estimate ?? 0n) + BigInt(first.step.extraGas ?? 0)),
    },
  }
  const status = next ? (next.kind === 'approve' ? 'approval_required' : 'ready') : 'done'
  return {
    action: operation.action,
    network: network.name,
    wallet,
    status: refused ? 'refused' : status,
    summary,
    view: { action: operation.action, ...view },
    notes: [...notes, ...droppedNotes(dropped)],
    next: (!refused && next) || null,
    // biome-ignore lint/suspicious/noThenProperty: gage's name for the later steps; a list is not thenable
    then: refused ? [] : labels.slice(1).map(({ label }) => label),
    ...(again && { again }),
    rehearsedBy: by,
    steps: labels.map((label, index) => ({ ...label, gas: `${gas?.expected[index]}` })),
    balanceChanges: balanceChanges(
      cleared.map(({ effects }) => effects?.changes),
      network,
    ),
    allowanceChanges: allowances
      .filter(({ before, after }) => before !== after)
      .map((allowance) => ({ ...allowance, ...tokenAt(network, allowance.token) })),
    bounds,
    maxGasFeeWei: String(gas?.maxFeeWei ?? 0),
    needsApproval: planNeedsApproval(plan, setting),
    limits: verdictOn(refused),
  }
}

export function* previewPayment(
  action: string,
  request: PayRequest,
  setting: Setting,
  ledger: View,
): Asking<PayPreview> {
  const { network, wallet, policy } = setting
  const { status, offers } = yield* askPrice(request, setting)
  if (!offers && !isSuccess(status)) throw refusal('SELLER_FAILED', { status })
  const terms = offers && chooseOffer(offers, request, setting)
  const about = { action, network: network.name, wallet }
  if (!terms) return { ...about, status: 'done', price: null, needsApproval: false, limits: verdictOn(undefined) }
  const { chainId, amount, payTo } = terms
  const refused = frozen(ledger.books.controls) ?? (yield* paymentCheck(terms, setting))(ledger)
  return {
    ...about,
    status: refused ? 'refused' : 'ready',
    price: { ...paymentToken(network, terms), chainId, amount, payTo },
    needsApproval: isAboveThreshold(amount, policy),
    limits: verdictOn(refused),
  }
}
