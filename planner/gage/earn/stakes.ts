import type { Gap } from '../../../schemas/gage.ts'
import type { Address } from '../../../schemas/primitives.ts'
import type { Asking } from '../../ask.ts'
import { attempt, succeeded } from '../../attempt.ts'
import { orNull, readEach } from '../../contract.ts'
import type { Context } from '../../operation.ts'
import { readLoans } from '../loans.ts'
import { factoryAt, type Located, vaultAt } from './vaults.ts'

/** Anyone can make vaults, and each of their loans can leave a pocket, so one call's reading has to be bounded. */
const MOST_VAULTS_OF_A_FACTORY = 5000
const MOST_POCKETS_OF_OTHER_VAULTS = 5000

type Pocket = {
  id: bigint
  token: Address
  amount: bigint
  /** From a default, not from interest. */
  isRecovered: boolean
}

/** The wallet's shares in a vault, and what it can claim outside their price. */
export type Stake = Located & { shares: bigint; rewards: bigint; pockets: Pocket[] }

/** Every vault in which the wallet has something, found on the chain alone. */
export function* readStakes(context: Context, named?: Address): Asking<{ stakes: Stake[]; gaps: Gap[] }> {
  const { wallet, head } = context
  const gaps: Gap[] = []
  const vaults = yield* listVaults(context, gaps)
  const rows = yield* readEach(
    head.number,
    vaults.map(({ address }) => {
      const vault = vaultAt(address)
      return {
        shares: orNull(vault.balanceOf(wallet)),
        rewards: orNull(vault.rewardClaimable(wallet)),
        count: orNull(vault.pocketCount()),
      }
    }),
  )

  // Pockets survive a full exit, so even a vault that shows no trace of the wallet may owe it something.
  let budget = MOST_POCKETS_OF_OTHER_VAULTS
  const searched = vaults.flatMap((vault, index) => {
    const { shares = null, rewards = null, count = null } = rows[index] ?? {}
    if (shares === null || rewards === null || count === null) {
      gaps.push({ what: 'vaults', of: vault.address, code: 'READ_FAILED' })
      return []
    }
    const isKnown = shares > 0n || rewards > 0n || vault.address === named
    const depth = isKnown ? Number(count) : Math.min(Number(count), budget)
    if (!isKnown) budget -= depth
    if (depth < count) gaps.push({ what: 'pockets', of: vault.address, code: 'TOO_MANY' })
    return { ...vault, shares, rewards, ids: Array.from({ length: depth }, (_, back) => count - BigInt(back)) }
  })
  const asked = searched.flatMap(({ address, ids }) =>
    ids.map((id) => ({ amount: orNull(vaultAt(address).pocketClaimable(id, wallet)) })),
  )
  const amounts = (yield* readEach(head.number, asked)).values()

  const stakes: Stake[] = []
  for (const { ids, ...stake } of searched) {
    const answers = ids.map((id) => ({ id, amount: amounts.next().value?.amount ?? null }))
    const owed = answers.flatMap(({ id, amount }) => (amount ? { id, amount } : []))
    if (answers.some(({ amount }) => amount === null))
      gaps.push({ what: 'vaults', of: stake.address, code: 'READ_FAILED' })
    const pockets = yield* attempt(describePockets(stake, owed, context))
    if (!succeeded(pockets)) gaps.push({ what: 'vaults', of: stake.address, code: pockets.code })
    const found = { ...stake, pockets: succeeded(pockets) ? pockets : [] }
    if (found.shares > 0n || found.rewards > 0n || found.pockets.length) stakes.push(found)
  }
  return { stakes, gaps }
}

/** Every vault of each factory. A factory that cannot be listed in full is added to `gaps`. */
export function* listVaults({ network, head }: Context, gaps: Gap[]): Asking<Located[]> {
  const sets = network.gage.generations.flatMap((generation) =>
    generation.factory ? [{ generation, factory: generation.factory }] : [],
  )
  const counts = yield* readEach(
    head.number,
    sets.map(({ factory }) => ({ count: orNull(factoryAt(factory).count()) })),
  )
  const places = sets.flatMap(({ generation, factory }, index) => {
    const count = counts[index]?.count ?? null
    if (count === null || count > MOST_VAULTS_OF_A_FACTORY)
      gaps.push({ what: 'vaults', of: factory, code: count === null ? 'READ_FAILED' : 'TOO_MANY' })
    const length = Math.min(Number(count ?? 0), MOST_VAULTS_OF_A_FACTORY)
    return Array.from({ length }, (_, place) => ({ generation, call: factoryAt(factory).vaults(BigInt(place)) }))
  })
  const rows = yield* readEach(
    head.number,
    places.map(({ call }) => ({ address: call })),
  )
  return places.map(({ generation }, index) => ({ generation, address: rows[index]?.address as Address }))
}

/** A private loan's pockets are left out, as the loan itself is. */
function* describePockets(
  { address, generation }: Located,
  owed: { id: bigint; amount: bigint }[],
  context: Context,
): Asking<Pocket[]> {
  const rows = yield* readEach(
    context.head.number,
    owed.map(({ id }) => ({ pocket: vaultAt(address).pockets(id) })),
  )
  const loans = yield* readLoans(context, generation, [...new Set(rows.map(({ pocket: [loanId] }) => loanId))])
  const states = new Map(loans.map(({ id, state }) => [id, state]))
  return rows.flatMap(({ pocket: [loanId, token] }, index) => {
    const claim = owed[index]
    return claim && states.has(loanId) ? { ...claim, token, isRecovered: states.get(loanId) === 'DEFAULTED' } : []
  })
}
