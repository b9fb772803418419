import type { EventOf, LedgerEvent } from '../../schemas/events.ts'
import type { Generation } from '../../schemas/network.ts'
import { type KnownLoan, loanNewsIn } from './loanLogs.ts'
import type { Amount, Loan, LoanStanding, Overview } from './model.ts'
import { answersIn, type RunScene, type Scene } from './Scene.ts'
import { totals } from './totals.ts'

type Entry = KnownLoan & { chainId: number; generation: Generation; seenAt: number }

const isOpen = ({ standing }: Loan): boolean => ['listed', 'running', 'overdue'].includes(standing)

const wasRolled = ({ state, collateralBeneficiary, generation }: Entry): boolean =>
  state === 'REPAID' && collateralBeneficiary === generation.rolloverRouter

/** A roll closes one loan and funds the next in the same second, on the same pledge. */
const joint = ({ chainId, engine, token, collateral }: Entry, at: number): string =>
  [chainId, engine, token, collateral, at].join()

/** The wallet's loans, from its own receipts and from what its planners found on the chain. */
export class Loans {
  readonly #scene: Scene
  readonly #loans = new Map<string, Entry>()

  constructor(scene: Scene) {
    this.#scene = scene
  }

  take(event: LedgerEvent, run: RunScene | undefined): void {
    if (!run) return
    const { chainId, gage } = run.network
    for (const seen of answersIn(event, 'noteLoans').flat()) {
      const key = [chainId, seen.engine, seen.loanId].join()
      const known = this.#loans.get(key)
      const generation = gage.generations.find(({ core }) => core === seen.engine) as Generation
      // A node that lags can still show a closed loan as open.
      if (known?.closedAt) continue
      // What becomes of a loan that was passed on is its new holder's affair.
      if (known && !known.isHeld && !seen.isHeld) continue
      this.#loans.set(key, { ...known, ...seen, chainId, generation, seenAt: event.at })
    }
  }

  land(event: EventOf<'Resolved'>): void {
    const { chainId, at } = event
    const logs = answersIn(event, 'confirm').flatMap((fate) => (fate.outcome === 'succeeded' ? fate.logs : []))
    for (const generation of this.#scene.network(chainId).gage.generations) {
      for (const { loanId, listed, change } of loanNewsIn(logs, generation.core, this.#scene.wallet, at)) {
        const key = [chainId, generation.core, loanId].join()
        const known = this.#loans.get(key) ?? listed
        if (known) this.#loans.set(key, { ...known, ...change, chainId, generation, seenAt: at })
      }
    }
  }

  summary(): Pick<Overview, 'positions' | 'owed' | 'pledged'> & Record<'loanCosts' | 'forfeited', Amount[]> {
    const positions = this.#positions()
    const loans = positions.flat()
    const sum = (field: 'repay' | 'pledge', ...standings: LoanStanding[]): Amount[] =>
      totals(loans.filter(({ standing }) => standings.includes(standing)).map((loan) => loan[field]))
    const costs = [...this.#loans.values()].map(({ state, fundedAt, fee, cap, principal, generation, chainId }) => {
      const interest = state === 'REPAID' ? BigInt(cap) - BigInt(principal) : 0n
      return this.#scene.amount((fundedAt ? BigInt(fee) : 0n) + interest, generation.asset, chainId)
    })
    return {
      positions,
      owed: { running: sum('repay', 'running'), listed: sum('repay', 'listed'), overdue: sum('repay', 'overdue') },
      pledged: sum('pledge', 'running', 'listed', 'unfunded'),
      forfeited: sum('pledge', 'forfeited'),
      loanCosts: totals(costs),
    }
  }

  #positions(): Loan[][] {
    const positions: Loan[][] = []
    const rolledAway = new Map<string, Loan[][]>()
    for (const entry of [...this.#loans.values()].sort((a, b) => Number(a.loanId) - Number(b.loanId))) {
      const earlier = rolledAway.get(joint(entry, entry.fundedAt))?.shift()
      const position = earlier ?? []
      if (!earlier) positions.push(position)
      position.push(this.#show(entry))
      const key = joint(entry, entry.closedAt)
      if (wasRolled(entry)) rolledAway.set(key, [...(rolledAway.get(key) ?? []), position])
    }
    const last = (position: Loan[]) => position.at(-1) as Loan
    return [
      ...positions.filter((each) => isOpen(last(each))).sort((a, b) => last(a).endsAt - last(b).endsAt),
      ...positions.filter((each) => !isOpen(last(each))).sort((a, b) => last(b).startsAt - last(a).startsAt),
    ]
  }

  #show(entry: Entry): Loan {
    const { loanId, chainId, generation, fundedAt, closedAt, seenAt, listedAt = seenAt } = entry
    const scene = this.#scene
    // A listing can be funded the moment after it was last seen.
    const endsAt = entry.endsAt || (fundedAt || seenAt) + entry.term
    return {
      loanId,
      standing: standingOf(entry, scene.now >= endsAt),
      pledge: scene.amount(entry.collateral, entry.token, chainId),
      principal: scene.amount(entry.principal, generation.asset, chainId),
      repay: scene.amount(entry.cap, generation.asset, chainId),
      startsAt: fundedAt || Math.min(listedAt, closedAt || listedAt),
      endsAt,
      closedAt: closedAt || undefined,
      seenAt,
      wasSeenFunded: fundedAt > 0,
    }
  }
}

function standingOf(entry: Entry, isPastEnd: boolean): LoanStanding {
  const { state, isHeld, seenAt, endsAt, fundingDeadline } = entry
  if (state === 'REPAID') return wasRolled(entry) ? 'rolled' : 'repaid'
  if (state === 'CANCELLED') return 'cancelled'
  if (state === 'DEFAULTED') return 'forfeited'
  if (!isHeld) return 'sold'
  if (state === 'FUNDING' && seenAt >= fundingDeadline) return 'unfunded'
  if (state === 'FUNDING') return isPastEnd ? 'overdue' : 'listed'
  if (!isPastEnd) return 'running'
  return endsAt && seenAt >= endsAt ? 'forfeited' : 'overdue'
}
