import { getAbiItem } from 'viem'
import { RollInput } from '../../schemas/gage.ts'
import { formatMoney, money } from '../amount.ts'
import { attempt, succeeded } from '../attempt.ts'
import { eventsIn, read } from '../contract.ts'
import { defineTransaction } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { approve, erc20At, step, summary } from '../steps.ts'
import { formatDuration } from '../time.ts'
import { rolloverAbi } from './abi.ts'
import { checkNoAutoSettlement } from './loanApproval.ts'
import { rollSums } from './loanMath.ts'
import { checkRunning, readOwnLoan, resolveLoanKey } from './loans.ts'
import * as market from './market.ts'
import { quoteRoll } from './quoteRoll.ts'
import { findRollBlockers, isReadFailure } from './rollPreconditions.ts'
import { instructionOf, neededByOthers } from './standingRolls.ts'

export const roll = defineTransaction({
  action: 'roll',
  tool: 'gage_roll',
  toolset: 'gage',
  title: 'Roll a loan over',
  description:
    "Repays a running loan with a new one of the same size on the same pledge, in one transaction. The wallet pays only the old loan's cost and the new fee. The result names the new loan id.",
  input: RollInput,
  isOffered: market.offersRolls,
  resolve: (input, network) => ({ ...resolveLoanKey(input, network), term: input.term }),

  *plan({ engine, loanId, term: askedTerm }, context) {
    const { wallet, head } = context
    const loan = yield* readOwnLoan(context, { engine, loanId })
    const { generation, asset, principal } = loan
    const router = market.routerFor(loan)
    checkRunning(loan, context, 'NOT_ROLLABLE')

    const [core, registry] = [market.coreAt(engine), market.registryAt(generation.registry)]
    const now = yield* read(head.number, {
      ...market.identityChecks(generation),
      instruction: instructionOf(loan),
      feeBps: registry.feeBps(),
      approved: core.getApproved(loan.id),
      approvedForAll: core.isApprovedForAll(wallet, router),
      credit: core.cashCredit(wallet),
      balance: erc20At(asset.token).balanceOf(wallet),
      allowance: erc20At(asset.token).allowance(wallet, router),
    })
    checkNoAutoSettlement(loan, now.approved)
    const term = askedTerm ?? loan.term
    const [blocker] = yield* findRollBlockers([{ loan, term }], context)
    // The roll is simulated before it is signed, so a failed read need not refuse it.
    if (blocker && !isReadFailure(blocker)) throw blocker
    const { fee, payout, topUp, surplus } = rollSums(loan.cap, principal, now.feeBps)
    // The router pays out any older credit before it pulls the old cap.
    market.checkBalance(now.balance + now.credit, topUp, asset)

    const wanted = {
      ...loan.pledge,
      engine,
      loanId,
      router,
      collateral: `${loan.collateral}`,
      principal: `${principal}`,
      term,
      topUp: `${topUp}`,
    }
    const quote = yield* quoteRoll(wanted, context)
    market.checkCost(context, { principal, cap: quote.cap }, now.feeBps)

    const mayMoveLoan = now.approved === router || now.approvedForAll
    const others = now.approvedForAll ? yield* attempt(neededByOthers(loan, router, context)) : 0n
    const { steps, approval } = approve({
      token: asset.token,
      spender: router,
      // If the other loans cannot be read, all that is approved now is left to them.
      amount: loan.cap + (succeeded(others) ? others : now.allowance),
      allowance: now.allowance,
    })
    return {
      view: {
        ...wanted,
        oldPrincipal: String(principal),
        oldCap: String(loan.cap),
        endsAt: loan.endsAt,
        cap: String(quote.cap),
        fee: String(fee),
        feeBps: now.feeBps,
        payout: String(payout),
        surplus: String(surplus),
        endsAutoRoll: now.instruction?.borrower === wallet,
        asset,
      },
      steps: [
        ...(mayMoveLoan ? [] : [step('approve_loan', core.approve(router, loan.id), { loanId })]),
        ...steps,
        quote.step,
      ],
      bounds: {
        outflows: { [asset.token]: String(loan.cap) },
        tokenIds: [{ token: engine, tokenId: loanId }],
        approvals: [{ token: engine, spender: router, tokenId: loanId }, approval],
      },
      charges: [],
      payouts: { [asset.token]: String(payout) },
    }
  },

  drifts: { atMost: ['topUp', 'cap'] },

  *rebuild(view, context) {
    const quote = yield* quoteRoll(view, context)
    if (quote.cap > BigInt(view.cap)) throw refusal('PRICE_MOVED')
    return quote.step
  },

  conclude({ engine, loanId, router }, logs, wallet) {
    const rolled = eventsIn(logs, router, getAbiItem({ abi: rolloverAbi, name: 'Rolled' })).find(
      ({ oldId, borrower }) => oldId === BigInt(loanId) && borrower === wallet,
    )
    return { loan: rolled ? { engine, loanId: String(rolled.newId) } : null }
  },

  describe: (view) => ({
    summary: summary(`Roll loan ${view.loanId} for another ${formatDuration(view.term)}`, {
      'Pay now': formatMoney(money(view.topUp, view.asset)),
      'Repay at most': formatMoney(money(view.cap, view.asset)),
    }),
    notes: [
      'The new loan has a new id, and its term starts at once.',
      ...(view.endsAutoRoll
        ? [
            'This ends the standing roll. On the new id, call auto_roll to go on, or cancel_auto_roll to take back its approvals.',
          ]
        : []),
    ],
  }),
})
