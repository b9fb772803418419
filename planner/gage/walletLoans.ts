import type { Gap } from '../../schemas/gage.ts'
import { Position } from '../../schemas/indexer.ts'
import type { Generation } from '../../schemas/network.ts'
import { type Asking, ask } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { orNull, readEach } from '../contract.ts'
import { TRANSFER, topicOf } from '../effects.ts'
import type { Context } from '../operation.ts'
import { askPages, indexerOfLoans } from './indexer.ts'
import { type Loan, readLoans } from './loans.ts'
import { coreAt } from './market.ts'

/** Nodes cap log queries, so a longer history than this costs many requests for each core. */
const LONG_HISTORY_BLOCKS = 100_000

type CoreAccount = { generation: Generation; credit: bigint; loans: Loan[] }
export type Accounts = { accounts: CoreAccount[]; gaps: Gap[] }

/** The wallet's cash credit and its loans, newest first, on each of these cores. What cannot be read is named. */
export function* readAccounts(generations: Generation[], context: Context): Asking<Accounts> {
  const { wallet, head } = context
  const rows = yield* readEach(
    head.number,
    generations.map(({ core }) => ({
      credit: orNull(coreAt(core).cashCredit(wallet)),
      rights: orNull(coreAt(core).balanceOf(wallet)),
    })),
  )
  const countHeld = (loans: Pick<Loan, 'holder'>[]): bigint =>
    BigInt(loans.filter(({ holder }) => holder === wallet).length)
  const gaps: Gap[] = []
  const accounts: CoreAccount[] = []
  const failedIndexers = new Set<string>()
  for (const [index, generation] of generations.entries()) {
    const { credit = null, rights = null } = rows[index] ?? {}
    const loans = yield* attempt(findLoans(generation, rights))
    if (credit === null || !succeeded(loans))
      gaps.push({ what: 'loans', of: generation.core, code: succeeded(loans) ? 'READ_FAILED' : loans.code })
    accounts.push({ generation, credit: credit ?? 0n, loans: succeeded(loans) ? loans : [] })
  }
  return { accounts, gaps }

  /** The indexer is believed only if it names as many open loans as the core counts for this wallet. */
  function* findLoans(generation: Generation, rights: bigint | null): Asking<Loan[]> {
    const service = indexerOfLoans(generation)
    if (head.number - generation.startBlock > LONG_HISTORY_BLOCKS && !failedIndexers.has(service)) {
      const query = { engine: generation.core, account: wallet, limit: 100 }
      const indexed = yield* attempt(askPages(service, '/v2/positions', query, Position))
      if (!succeeded(indexed)) failedIndexers.add(service)
      else if (indexed.isWhole) {
        const loans = yield* ownLoans(
          generation,
          indexed.rows.map(({ id }) => BigInt(id)),
        )
        if (countHeld(loans) === rights) return loans
      }
    }
    // No view lists a wallet's loans, but each one's right was minted or sold to it.
    const filter = { address: generation.core, topics: [TRANSFER, null, topicOf(wallet)] }
    const logs = yield* ask('logs', { ...filter, since: { block: generation.startBlock }, block: head.number })
    const ids = [...new Set(logs.flatMap(({ topics: [, , , id] }) => (id ? [BigInt(id)] : [])))]
    const loans = yield* ownLoans(generation, ids)
    if (countHeld(loans) >= (rights ?? 0n)) return loans

    // The rest are private, or else the node is behind and has answered for blocks it lacks as if they had no logs.
    const owners = ids.map((id) => ({ holder: orNull(coreAt(generation.core).ownerOf(id)) }))
    const isMissingSome = countHeld(yield* readEach(head.number, owners)) < (rights ?? 0n)
    if (isMissingSome) gaps.push({ what: 'loans', of: generation.core, code: 'LOGS_UNREADABLE' })
    return loans
  }

  function* ownLoans(generation: Generation, ids: bigint[]): Asking<Loan[]> {
    const loans = yield* readLoans(
      context,
      generation,
      [...new Set(ids)].sort((a, b) => (a < b ? 1 : -1)),
    )
    return loans.filter((loan) => [loan.originator, loan.holder, loan.collateralBeneficiary].includes(wallet))
  }
}

export const describeGap = ({ what, of, code }: Gap): string =>
  what === 'pockets'
    ? `Not all of vault ${of}'s claims were looked at. If the wallet ever held its shares, collect with that vault named.`
    : `The ${what} of ${of} could not be read (${code}); try again for those.`
