import { zeroAddress } from 'viem'
import type { z } from 'zod'
import type { Holding } from '../../schemas/earn.ts'
import { type Gap, Portfolio, PortfolioInput } from '../../schemas/gage.ts'
import type { Address } from '../../schemas/primitives.ts'
import { totalByToken } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, readEach } from '../contract.ts'
import { type Context, defineRead } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { DAY } from '../time.ts'
import { findToken, tokenAt } from '../tokens.ts'
import { readNames } from './earn/readNames.ts'
import { redeemable, worth } from './earn/shareMath.ts'
import { readStakes } from './earn/stakes.ts'
import { readSoundVaults } from './earn/vaults.ts'
import { vaultLinks } from './indexer.ts'
import { getClosedBy } from './loans.ts'
import { rewardsAt } from './market.ts'
import { readStandingRolls, reportBlocker } from './readStandingRolls.ts'
import { isReadFailure } from './rollPreconditions.ts'
import { isOpen } from './standingRolls.ts'
import { describeGap, readAccounts } from './walletLoans.ts'

const MOST_NAMED = 10

export const portfolio = defineRead({
  action: 'portfolio',
  tool: 'gage_portfolio',
  toolset: 'gage',
  title: "Read a wallet's loans and vaults",
  description:
    "A wallet's loans, vault holdings and uncollected cash, in base units. nearEnd marks a loan that ends within a day: repay or roll it, or its pledge is forfeited.",
  input: PortfolioInput,
  result: Portfolio,

  *plan(input, own) {
    const context = { ...own, wallet: input.wallet ?? own.wallet }
    const { network, wallet, head } = context
    if (!input.wallet && wallet === zeroAddress) throw refusal('NO_ACCOUNT')
    const { accounts, gaps } = yield* readAccounts(network.gage.generations, context)
    const held = accounts.flatMap(({ loans }) => loans)
    const rows = yield* readEach(
      head.number,
      held.map((loan) => ({ claimable: orNull(rewardsAt(loan.generation.rewards).claimable(loan.id, wallet)) })),
    )
    const standingRolls = yield* readStandingRolls(held, context)
    const partlyRead = held.filter(
      (loan, index) => rows[index]?.claimable === null || isReadFailure(standingRolls.get(loan)?.blocker),
    )
    for (const core of new Set(partlyRead.map(({ generation }) => generation.core)))
      gaps.push({ what: 'rolls or rewards', of: core, code: 'READ_FAILED' })
    const loans = held.map((loan, index) => ({
      engine: loan.generation.core,
      loanId: loan.loanId,
      state: loan.state,
      symbol: findToken(network, loan.token)?.symbol ?? null,
      collateral: String(loan.collateral),
      principal: String(loan.principal),
      repay: String(loan.cap),
      endsAt: loan.fundedAt ? loan.endsAt : null,
      nearEnd: loan.state === 'ACTIVE' && isOpen(loan, head.timestamp) && loan.endsAt - head.timestamp <= DAY,
      sgageClaimable: String(rows[index]?.claimable ?? 0),
      autoRoll: standingRolls.has(loan) && !standingRolls.get(loan)?.blocker,
      autoRollBlocker: reportBlocker(standingRolls.get(loan)),
      closedBy: getClosedBy(loan),
      asset: loan.asset,
    }))

    const read = yield* attempt(readHoldings(context))
    const { earn, unread } = succeeded(read)
      ? read
      : { earn: [], unread: [{ what: 'vaults' as const, of: wallet, code: read.code }] }
    const credits = totalByToken(accounts.map(({ generation, credit }) => ({ [generation.asset]: String(credit) })))
    const { [network.gage.usdg]: usdgCredit = '0', ...others } = credits
    const defaultCore = network.gage.generations.find(
      ({ asset, retired }) => asset === network.gage.usdg && !retired,
    )?.core
    const listLoanIds = (selected: typeof loans): string =>
      selected
        .slice(0, MOST_NAMED)
        .map(({ loanId, engine }) => (engine === defaultCore ? loanId : `${loanId} of engine ${engine}`))
        .join(', ')
    const endingIds = listLoanIds(loans.filter(({ nearEnd }) => nearEnd))
    const blockedIds = listLoanIds(loans.filter(({ autoRollBlocker }) => autoRollBlocker))
    const allGaps = [...gaps, ...unread]
    const notes = [
      ...(endingIds ? [`Ending within a day: loan ${endingIds}. A missed end forfeits the pledge.`] : []),
      ...(blockedIds ? [`Do not rely on the standing roll of loan ${blockedIds}: autoRollBlocker has the cause.`] : []),
      'Credits, claims and rewards reach the wallet by collect.',
      ...allGaps.slice(0, MOST_NAMED).map(describeGap),
    ]
    return {
      wallet,
      loans,
      earn,
      usdgCredit,
      credits: Object.entries(others).map(([token, amount]) => ({ ...tokenAt(network, token as Address), amount })),
      partial: allGaps.length > 0,
      unread: allGaps,
      note: notes.join(' '),
    }
  },
})

function* readHoldings(context: Context): Asking<{ earn: z.output<typeof Holding>[]; unread: Gap[] }> {
  const { stakes, gaps } = yield* readStakes(context)
  const { vaults, gaps: unsound } = yield* readSoundVaults(stakes, context)
  if (vaults.length === 0) return { earn: [], unread: [...gaps, ...unsound] }
  const nameOf = yield* readNames(context)
  const linkOf = yield* vaultLinks(context.network)
  const earn = vaults.map((vault) => {
    const { address, held, asset } = vault
    const { pockets = [], rewards = 0n } = stakes.find((stake) => stake.address === address) ?? {}
    const [value, withdrawableNow] = [held, redeemable(vault, held)].map((shares) => String(worth(vault, shares)))
    return {
      vault: address,
      name: nameOf(vault),
      link: linkOf(address),
      shares: String(held),
      ...(asset.token === context.network.gage.usdg
        ? { valueUSDG: value, withdrawableNowUSDG: withdrawableNow }
        : { value, withdrawableNow }),
      claimsReady: pockets.length,
      rewards: String(rewards),
      asset,
    }
  })
  return { earn, unread: [...gaps, ...unsound] }
}
