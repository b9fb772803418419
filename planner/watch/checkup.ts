import { Checkup, CheckupInput, type Finding } from '../../schemas/watch.ts'
import type { View } from '../admit.ts'
import { formatMoney, money } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { flightsOn, isActive } from '../books.ts'
import { read } from '../contract.ts'
import { livePetitions } from '../controls.ts'
import { REPAYMENT_GAS } from '../gage/planReclaim.ts'
import { atHead, type Context, type ReadOperation } from '../operation.ts'
import { multicallAt } from '../reportWallet.ts'
import { ETH } from '../tokens.ts'
import { checking, roughly, unchecked } from './finding.ts'
import { judgeDebts } from './judgeDebts.ts'
import { leftBehind } from './leftBehind.ts'
import { readDebts } from './readDebts.ts'
import { chooseRepayments } from './repayments.ts'

/** The wallet should still be able to repay when gas costs this many times as much. */
const FEE_HEADROOM = 10n
const STALE_HEAD_SECONDS = 900

export const checkup: ReadOperation<'checkup', typeof CheckupInput, typeof Checkup> = {
  kind: 'read',
  action: 'checkup',
  tool: 'owner_checkup',
  toolset: 'owner',
  title: 'Check what needs the owner',
  description:
    'Finds loans near their end, standing rolls that were missed or cannot be made, too little money or gas, money left uncollected and unknown outcomes, and names the loans that must be repaid now.',
  input: CheckupInput,
  result: Checkup,
  needsWallet: true,

  *plan({ every, loansOnly }, setting, ledger) {
    const { wallet, network } = setting
    const inLedger = [...unknownOutcomes(ledger, network.chainId), ...waitingForApproval(ledger)]
    const context = yield* attempt(atHead(setting, ledger.books))
    if (!succeeded(context))
      return { wallet, at: ledger.now, findings: [unchecked('the chain', context.message), ...inLedger], due: [] }

    const chainTime = context.head.timestamp
    const timing = { now: Math.max(ledger.now, chainTime), chainTime, every }
    const owed = yield* attempt(readDebts(context, timing.now))
    const { debts, gaps } = succeeded(owed) ? owed : { debts: [], gaps: [unchecked('the loans', owed.message)] }
    const findings = [...debts.flatMap((inAsset) => judgeDebts(inAsset, timing)), ...gaps, ...inLedger]
    if (timing.now - chainTime > STALE_HEAD_SECONDS)
      findings.push(unchecked('the present', `The node's newest block is ${roughly(timing.now - chainTime)} old.`))

    findings.push(...(yield* checking('gas', lowGas(debts.flatMap(({ loans }) => loans).length, context))))
    if (!loansOnly) findings.push(...(yield* leftBehind(context)))
    return { wallet, at: timing.now, findings, due: debts.flatMap((inAsset) => chooseRepayments(inAsset, timing)) }
  },
}

/** What a run still has in hand is not yet a matter for the owner. */
function unknownOutcomes({ books, now }: View, chainId: number): Finding[] {
  const running = books.open.filter((intent) => isActive(intent, now)).map(({ id }) => id)
  const signed = [
    ...flightsOn(books, chainId).map(({ id, txHash }) => ({
      id,
      what: `Transaction ${txHash}`,
      hint: ' If it is stuck, run `tallystick resume` with that id.',
    })),
    ...books.open.flatMap(({ id, payment }) =>
      payment ? [{ id, what: `A payment to ${payment.terms.payTo}`, hint: '' }] : [],
    ),
  ]
  return signed
    .filter(({ id }) => !running.includes(id))
    .map(({ id, what, hint }) => ({
      code: 'OUTCOME_UNKNOWN',
      level: 'warning',
      about: `request ${id}`,
      message: `${what} is signed, for request "${id}", and its outcome is not known.${hint}`,
    }))
}

/** One finding for them all, so that an agent that keeps asking cannot flood the owner. */
function waitingForApproval({ books, now }: View): Finding[] {
  if (livePetitions(books.controls, now).every(({ isApproved }) => isApproved)) return []
  const message = 'The agent is waiting for approval. Run `tallystick approve` to see for what.'
  return [{ code: 'APPROVAL_WAITING', level: 'warning', about: 'approvals', message }]
}

function* lowGas(loans: number, { network, wallet, head }: Context): Asking<Finding[]> {
  const { held } = yield* read(head.number, { held: multicallAt(network.multicall3).getEthBalance(wallet) })
  const today = BigInt(Math.max(loans, 1)) * REPAYMENT_GAS * (BigInt(head.baseFee) || 1n)
  if (held >= today * FEE_HEADROOM) return []
  const [has, wanted] = [held, today * FEE_HEADROOM].map((wei) => formatMoney(money(wei, ETH)))
  // A transaction is signed at twice the base fee.
  const level = loans > 0 && held < 2n * today ? 'urgent' : 'warning'
  return [{ code: 'LOW_GAS', level, about: 'ETH', message: `The wallet has ${has} for gas. Keep ${wanted} in it.` }]
}
