import { AutoRollInput } from '../../schemas/gage.ts'
import type { Address } from '../../schemas/primitives.ts'
import { divideUp, formatMoney, larger, money, parseAmount, smaller } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { read } from '../contract.ts'
import { type Context, defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { approve, erc20At, step, summary } from '../steps.ts'
import { DAY, formatDuration } from '../time.ts'
import { tokenAt } from '../tokens.ts'
import { checkNoAutoSettlement } from './loanApproval.ts'
import { BPS, MAX_PRINCIPAL, originationFee } from './loanMath.ts'
import { checkRunning, type Loan, readOwnLoan, resolveLoanKey } from './loans.ts'
import * as market from './market.ts'
import { quoteRoll } from './quoteRoll.ts'
import { findRollBlockers } from './rollPreconditions.ts'
import { allowanceFor, neededByOthers, windowFor } from './standingRolls.ts'

const ROLLS = 4

export const autoRoll = defineTransaction({
  action: 'auto_roll',
  tool: 'gage_auto_roll',
  toolset: 'gage',
  title: "Have gage's keeper roll a loan",
  description:
    "Asks gage's keeper to roll a loan up to 4 times, shortly before each end, and approves the router to pay for that. Each roll gives the loan a new id. The keeper is best effort: if it misses, or the wallet cannot pay, the pledge is forfeited.",
  input: AutoRollInput,
  isOffered: ({ gage }) => gage.generations.some((set) => !set.retired && set.rolloverRouter && set.rolloverExecutor),

  resolve(input, network) {
    const key = resolveLoanKey(input, network)
    const asset = tokenAt(network, market.generationOf(network, key.engine).asset)
    return {
      ...key,
      maxCost: input.maxCost && String(parseAmount(input.maxCost, asset, { name: 'maxCost', max: MAX_PRINCIPAL })),
    }
  },

  *plan({ engine, loanId, maxCost: named }, context) {
    const { wallet, head, policy } = context
    const loan = yield* readOwnLoan(context, { engine, loanId })
    const { generation, asset, principal, term } = loan
    const router = market.routerFor(loan)
    const executor = generation.rolloverExecutor
    if (!executor) throw refusal('AUTO_ROLL_CLOSED')
    const isListing = loan.state === 'FUNDING' && loan.holder === wallet && head.timestamp < loan.fundingDeadline
    if (!isListing) checkRunning(loan, context, 'NOT_ROLLABLE')

    const { approved, feeBps, isOperator, allowance } = yield* read(head.number, {
      ...market.identityChecks(generation),
      approved: market.coreAt(engine).getApproved(loan.id),
      feeBps: market.registryAt(generation.registry).feeBps(),
      isOperator: market.coreAt(engine).isApprovedForAll(wallet, router),
      allowance: erc20At(asset.token).allowance(wallet, router),
    })
    checkNoAutoSettlement(loan, approved)
    // `setAutoRoll` succeeds for a roll that cannot execute, so the simulation would not detect a blocker.
    const [blocker] = yield* findRollBlockers([{ loan, term }], context)
    if (blocker) throw blocker
    const fee = originationFee(principal, feeBps)
    const ownCost = loan.cap - principal + fee
    const allowedCost = (principal * BigInt(policy.borrow.maxCostBps)) / BPS
    if (named && BigInt(named) > principal) throw refusal('MAX_COST_TOO_HIGH')
    if (named && BigInt(named) < fee) throw refusal('MAX_COST_TOO_LOW', { minimum: money(fee, asset) })
    const maxCost = named
      ? BigInt(named)
      : smaller(yield* usualCeiling(loan, router, { ownCost, fee }, context), larger(allowedCost, ownCost))
    // The keeper's rolls are not held to the policy one by one, so their ceiling is.
    market.checkCost(context, { principal, cap: principal + maxCost }, 0)

    const maxTopUp = larger(maxCost, ownCost)
    const window = windowFor(term)
    const until = (isListing ? head.timestamp + DAY + term : loan.endsAt) + ROLLS * term + DAY
    const amount = allowanceFor(loan, { rollsLeft: ROLLS, maxCost }) + (yield* neededByOthers(loan, router, context))
    const { steps, approval } = approve({ token: asset.token, spender: router, amount, allowance })
    const instruct = market
      .rolloverAt(router)
      .setAutoRoll(loan.id, executor, term, window, maxCost, maxTopUp, ROLLS, false, until)
    const sums = { principal: `${principal}`, maxCost: `${maxCost}`, maxTopUp: `${maxTopUp}`, allowance: `${amount}` }
    return {
      view: { ...loan.pledge, engine, loanId, ...sums, term, rolls: ROLLS, window, until, executor, asset },
      steps: [
        ...(isOperator ? [] : [step('approve_all_loans', market.coreAt(engine).setApprovalForAll(router, true))]),
        ...steps,
        step('set_auto_roll', instruct, { loanId, final: true }),
      ],
      bounds: {
        outflows: {},
        tokenIds: [],
        approvals: [{ token: engine, spender: router, all: true as const }, approval],
      },
      charges: [],
    }
  },

  drifts: { atMost: ['maxCost', 'maxTopUp'] },

  describe: (view) => ({
    summary: summary(`Roll loan ${view.loanId} automatically, up to ${view.rolls} times`, {
      'Each for': formatDuration(view.term),
      'Each costs at most': formatMoney(money(view.maxCost, view.asset)),
      'Standing approval': formatMoney(money(view.allowance, view.asset)),
    }),
    notes: [
      `Keep ${formatMoney(money(view.maxTopUp, view.asset))} in the wallet for each roll, and check that it happened: the keeper can miss.`,
      ...(BigInt(view.maxCost) < BigInt(view.maxTopUp)
        ? ['maxCost is less than this loan cost. Unless rates fall it will not be rolled, and its pledge is forfeited.']
        : []),
    ],
  }),
})

/** Twice today's cost. The loan's own cost, which is on the chain, bounds what a wild quote can make of that. */
function* usualCeiling(
  loan: Loan,
  router: Address,
  { ownCost, fee }: Record<'ownCost' | 'fee', bigint>,
  context: Context,
): Asking<bigint> {
  const { generation, loanId, token, term, asset, principal } = loan
  let today = ownCost
  if (loan.state === 'ACTIVE') {
    const wanted = {
      engine: generation.core,
      loanId,
      router,
      token,
      collateral: `${loan.collateral}`,
      principal: `${principal}`,
      term,
    }
    today = (yield* quoteRoll({ ...wanted, topUp: '0' }, context)).cap - principal + fee
    if (today > 4n * ownCost) throw refusal('ROLL_COST_HIGH', { cost: money(today, asset) })
    // A ceiling that the policy holds below today's cost would promise rolls that never come.
    market.checkCost(context, { principal, cap: principal + today }, 0)
  }
  const unit = 10n ** BigInt(Math.max(0, asset.decimals - (asset.token === context.network.gage.usdg ? 2 : 4)))
  return divideUp(smaller(2n * today, 4n * ownCost), unit) * unit
}
