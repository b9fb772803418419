import type { TokenRef } from '../../schemas/results.ts'
import type { Finding } from '../../schemas/watch.ts'
import { sum } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, readEach } from '../contract.ts'
import { findHeldLoans } from '../gage/heldLoans.ts'
import { hasAutoSettlement, supportsAutoSettlement } from '../gage/loanApproval.ts'
import type { Loan } from '../gage/loans.ts'
import { coreAt } from '../gage/market.ts'
import { readStandingRolls, type StandingRoll } from '../gage/readStandingRolls.ts'
import { isReadFailure } from '../gage/rollPreconditions.ts'
import type { Context } from '../operation.ts'
import { erc20At } from '../steps.ts'
import { tokenAt } from '../tokens.ts'
import { unchecked } from './finding.ts'

export type Debt = Loan & { standing?: StandingRoll; autoSettles: boolean }

/** The funded loans in one asset, the soonest end first, and the money for them. `credit` is still to be collected. */
export type Debts = { asset: TokenRef; balance: bigint; credit: bigint; loans: Debt[] }

/** From contract reads alone. A core or a router that fails is named, and hides nothing else. */
export function* readDebts(context: Context, now: number): Asking<{ debts: Debts[]; gaps: Finding[] }> {
  const { network, wallet, head } = context
  const { generations } = network.gage
  const rows = yield* readEach(
    head.number,
    generations.map(({ core, asset }) => ({
      rights: orNull(coreAt(core).balanceOf(wallet)),
      newest: orNull(coreAt(core).loanCount()),
      credit: orNull(coreAt(core).cashCredit(wallet)),
      balance: orNull(erc20At(asset).balanceOf(wallet)),
    })),
  )
  const gaps: Finding[] = []
  const cores: Debts[] = []
  for (const [index, generation] of generations.entries()) {
    const { rights = null, newest = null, credit = null, balance = null } = rows[index] ?? {}
    const what = `the loans of ${generation.core}`
    const asset = tokenAt(network, generation.asset)
    if (rights === null || newest === null || credit === null || (rights > 0n && balance === null)) {
      gaps.push(unchecked(what, 'A contract did not answer. Run `tallystick doctor`.'))
      continue
    }
    const held = yield* attempt(findHeldLoans(generation, { rights, newest }, context))
    if (!succeeded(held)) gaps.push(unchecked(what, held.message))
    else if (held.length < rights) gaps.push(unchecked(what, 'The wallet holds one that is private or very old.'))

    const funded = succeeded(held) ? held.filter(({ state }) => state === 'ACTIVE') : []
    const standingRolls = yield* attempt(readStandingRolls(funded, context, now))
    const oneDayLoans = funded.filter(supportsAutoSettlement)
    const approvals = yield* readEach(
      head.number,
      oneDayLoans.map(({ id }) => ({ approved: orNull(coreAt(generation.core).getApproved(id)) })),
    )
    const loans = funded.map((loan) => ({
      ...loan,
      standing: succeeded(standingRolls) ? standingRolls.get(loan) : undefined,
      autoSettles: hasAutoSettlement(loan, approvals[oneDayLoans.indexOf(loan)]?.approved),
    }))
    const failure = succeeded(standingRolls)
      ? loans.map(({ standing }) => standing?.blocker).find(isReadFailure)
      : standingRolls
    if (failure) gaps.push(unchecked(`the standing rolls of ${generation.core}`, failure.message))
    cores.push({ asset, balance: balance ?? 0n, credit, loans })
  }

  const debts = [...new Map(cores.map((core) => [core.asset.token, core])).values()].map(({ asset, balance }) => {
    const inAsset = cores.filter((core) => core.asset.token === asset.token)
    const loans = inAsset.flatMap((core) => core.loans).sort((a, b) => a.endsAt - b.endsAt)
    return { asset, balance, credit: sum(inAsset.map((core) => core.credit)), loans }
  })
  return { debts, gaps }
}
