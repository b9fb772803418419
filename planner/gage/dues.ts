import type { Gap } from '../../schemas/gage.ts'
import type { Bounds, Step } from '../../schemas/plan.ts'
import type { Address } from '../../schemas/primitives.ts'
import { type Asking, ask } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, readEach, untyped } from '../contract.ts'
import type { Context } from '../operation.ts'
import { step } from '../steps.ts'
import { readStakes, type Stake } from './earn/stakes.ts'
import { vaultAt } from './earn/vaults.ts'
import { type Loan, returnsPledge } from './loans.ts'
import { accountAt, coreAt, rewardsAt } from './market.ts'
import { pickUp } from './pickUp.ts'
import { cancelListing } from './planCancel.ts'
import type { Accounts } from './walletLoans.ts'

/** Less sGAGE than this is not worth its gas. */
const DUST = 10n ** 12n
const MOST_POCKETS_A_CLAIM = 64
/** Each step is rehearsed with all that follow it, so one call's work has to be bounded. */
const MOST = { credit: Infinity, pickup: 20, claim: 20 }
const MOST_BLOCKED_NAMED = 5
const MOST_GAPS_NAMED = 50

export type Gain = { as: 'cash' | 'earnings' | 'rewards' | 'pledge' | 'recovered'; token: Address; amount: bigint }

/** Something owed to the wallet, and the steps that bring it in. */
type Due = { kind: keyof typeof MOST; gains: Gain[]; steps: Step[]; gives?: Bounds['tokenIds'] }

const optional = (wanted: Step): Step => ({ ...wanted, optional: true })

type Chosen = { due: Due[]; blocked: Due[]; more: boolean }

/** What one call can bring in from these accounts and from the vaults. A vault that is named is searched in full. */
export function* findDues(
  { accounts, gaps }: Accounts,
  context: Context,
  vault?: Address,
): Asking<Chosen & { unread: Gap[] }> {
  const { network, wallet } = context
  const earn = yield* attempt(readStakes(context, vault))
  const found = [
    ...accounts.flatMap(({ generation: { core, asset }, credit }): Due[] => {
      const withdraw = optional(step('withdraw_credit', coreAt(core).withdrawUSDG(wallet)))
      return credit > 0n
        ? [{ kind: 'credit', gains: [{ as: 'cash', token: asset, amount: credit }], steps: [withdraw] }]
        : []
    }),
    ...(succeeded(earn) ? earn.stakes.flatMap((stake) => dueFromVault(stake, network.gage.sgage)) : []),
    ...(yield* dueFromLoans(
      accounts.flatMap(({ loans }) => loans),
      context,
    )),
  ]
  const unread = [
    ...gaps,
    ...(succeeded(earn) ? earn.gaps : [{ what: 'vaults' as const, of: wallet, code: earn.code }]),
  ]
  return { ...(yield* choose(found, wallet)), unread: unread.slice(0, MOST_GAPS_NAMED) }
}

/** What would revert takes no place from the rest, or twenty paused pledges could hold up all others for good. */
function* choose(found: Due[], wallet: Address): Asking<Chosen> {
  const due: Due[] = []
  const blocked: Due[] = []
  let more = false
  for (const [kind, most] of Object.entries(MOST)) {
    const full = due.length + most
    for (const one of found.filter((one) => one.kind === kind)) {
      const tried = yield* attempt(ask('callOnNode', { wallet, call: untyped(one.steps[0] as Step) }))
      if (succeeded(tried) && !tried.succeeded) blocked.push(one)
      else if (due.length < full) due.push(one)
      else {
        more = true
        break
      }
    }
  }
  return { due, blocked: blocked.slice(0, MOST_BLOCKED_NAMED), more }
}

function* dueFromLoans(loans: Loan[], { network, wallet, head }: Context): Asking<Due[]> {
  const rows = yield* readEach(
    head.number,
    loans.map((loan) => ({
      released:
        returnsPledge(loan) && loan.collateralBeneficiary === wallet
          ? orNull(accountAt(loan.account).released())
          : undefined,
      claimable: orNull(rewardsAt(loan.generation.rewards).claimable(loan.id, wallet)),
    })),
  )
  return loans.flatMap((loan, index) => {
    const { id, loanId, generation } = loan
    const { released, claimable } = rows[index] ?? {}
    const pledge: Omit<Due, 'steps'> = {
      kind: 'pickup',
      gains: [{ as: 'pledge', token: loan.token, amount: loan.collateral }],
    }
    const due: Due[] = []
    if (loan.state === 'FUNDING' && loan.originator === wallet && head.timestamp >= loan.fundingDeadline) {
      due.push({
        ...pledge,
        steps: [optional(cancelListing(loan)), pickUp(loan, wallet)],
        gives: [{ token: generation.core, tokenId: loanId }],
      })
    }
    if (released === false) due.push({ ...pledge, steps: [pickUp(loan, wallet)] })
    if (claimable && claimable > DUST) {
      const claim = optional(step('claim_rewards', rewardsAt(generation.rewards).claim(id, wallet), { loanId }))
      due.push({
        kind: 'claim',
        gains: [{ as: 'rewards', token: network.gage.sgage, amount: claimable }],
        steps: [claim],
      })
    }
    return due
  })
}

/** Pockets are claimed a token at a time, so that one paused token does not hold back the others. */
function dueFromVault({ address, pockets, rewards }: Stake, sgage: Address): Due[] {
  const vault = vaultAt(address)
  const due = [...new Set(pockets.map(({ token }) => token))].flatMap((token) => {
    const ofToken = pockets.filter((pocket) => pocket.token === token)
    return Array.from({ length: Math.ceil(ofToken.length / MOST_POCKETS_A_CLAIM) }, (_, index): Due => {
      const batch = ofToken.slice(index * MOST_POCKETS_A_CLAIM, (index + 1) * MOST_POCKETS_A_CLAIM)
      const gains = batch.map(
        ({ amount, isRecovered }): Gain => ({ as: isRecovered ? 'recovered' : 'earnings', token, amount }),
      )
      return {
        kind: 'claim',
        gains,
        steps: [optional(step('claim_from_vault', vault.claimPockets(batch.map(({ id }) => id))))],
      }
    })
  })
  const claim = optional(step('claim_vault_rewards', vault.claimRewards()))
  return rewards > DUST
    ? [...due, { kind: 'claim', gains: [{ as: 'rewards', token: sgage, amount: rewards }], steps: [claim] }]
    : due
}
