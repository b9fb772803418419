import type { Gap } from '../../schemas/gage.ts'
import type { Generation } from '../../schemas/network.ts'
import { smaller } from '../amount.ts'
import type { Asking } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, readEach } from '../contract.ts'
import type { Context } from '../operation.ts'
import { type Loan, readLoans } from './loans.ts'
import { coreAt } from './market.ts'
import { readAccounts } from './walletLoans.ts'

const IDS_A_PAGE = 500n
const MOST_IDS = 100_000n
/** Past these, the wallet's own history is likely to be the shorter list. */
const RECENT_IDS = 2000n

/** How many loans the core says that the wallet holds, and the last id that it gave out. */
type Counts = Record<'rights' | 'newest', bigint>

/** The public loans whose rights the wallet holds, with no indexer and no logs. */
export function* findHeldLoans(generation: Generation, counts: Counts, context: Context): Asking<Loan[]> {
  return yield* readLoans(context, generation, yield* findHeldIds(generation, counts, MOST_IDS, context))
}

/** The same on each of these cores, however old. Unless one is very old, the wallet's closed loans are not read. */
export function* readHeldLoans(generations: Generation[], context: Context): Asking<{ loans: Loan[]; gaps: Gap[] }> {
  const { wallet, head } = context
  const rows = yield* readEach(
    head.number,
    generations.map(({ core }) => ({
      rights: orNull(coreAt(core).balanceOf(wallet)),
      newest: orNull(coreAt(core).loanCount()),
    })),
  )
  const recent: Loan[][] = []
  const unaccounted: Generation[] = []
  for (const [index, generation] of generations.entries()) {
    const { rights = null, newest = null } = rows[index] ?? {}
    const loans =
      rights === null || newest === null ? null : yield* attempt(ifAllRecent(generation, { rights, newest }, context))
    if (loans && succeeded(loans)) recent.push(loans)
    else unaccounted.push(generation)
  }
  const { accounts, gaps } = yield* readAccounts(unaccounted, context)
  const older = accounts.flatMap(({ loans }) => loans.filter(({ holder }) => holder === wallet))
  return { loans: [...recent.flat(), ...older], gaps }
}

/** Once as many are found as the core counts, there can be no other. */
function* ifAllRecent(generation: Generation, counts: Counts, context: Context): Asking<Loan[] | null> {
  const ids = yield* findHeldIds(generation, counts, RECENT_IDS, context)
  return BigInt(ids.length) === counts.rights ? yield* readLoans(context, generation, ids) : null
}

/** Open loans are recent ones, so a walk down from the newest id soon meets as many as the core counts. */
function* findHeldIds(
  generation: Generation,
  { rights, newest }: Counts,
  mostIds: bigint,
  { wallet, head }: Context,
): Asking<bigint[]> {
  const core = coreAt(generation.core)
  const held: bigint[] = []
  for (let top = newest; held.length < rights && top > 0n && newest - top < mostIds; top -= IDS_A_PAGE) {
    const ids = Array.from({ length: Number(smaller(IDS_A_PAGE, top)) }, (_, back) => top - BigInt(back))
    const rows = yield* readEach(
      head.number,
      ids.map((id) => ({ holder: orNull(core.ownerOf(id)) })),
    )
    held.push(...ids.filter((_, index) => rows[index]?.holder === wallet))
  }
  return held
}
