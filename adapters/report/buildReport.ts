import { gzipSync } from 'node:zlib'
import { intentsIn } from '../../engine/history/intentsIn.ts'
import { pastOf } from '../../engine/history/past.ts'
import { journalReducer } from '../../engine/journal.ts'
import { LedgerCorruptError } from '../../ledger/errors.ts'
import type { Store } from '../../ledger/store.ts'
import { flightsOn } from '../../planner/books.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import { alertsOf } from './alerts.ts'
import { Balances } from './Balances.ts'
import { Budgets } from './Budgets.ts'
import { Details } from './Details.ts'
import { Loans } from './Loans.ts'
import { DETAILS_PER_BLOCK, type IntentDetail, type IntentRow, type Overview } from './model.ts'
import { Rehearsals } from './Rehearsals.ts'
import { Scene } from './Scene.ts'
import { Tallies } from './Tallies.ts'
import { totals } from './totals.ts'

export type ReportOptions = {
  /** How many of the newest transactions get a call tree, and how many more of those that are in doubt. */
  callTrees: number
  /** In place of the wall clock. */
  now?: number
  onProgress?(done: number, total: number): void
}

/** The page's data blocks. All but the overview are packed, and are unpacked only when they are needed. */
export type ReportData = { overview: Overview } & Record<'rows' | `details-${number}` | `trees-${number}`, string>

const pack = (value: unknown): string => gzipSync(JSON.stringify(value)).toString('base64')

/** Folds a ledger into what its report shows. It asks nothing of any node, and throws if the hash chain is broken. */
export async function buildReport(store: Store, options: ReportOptions): Promise<ReportData> {
  const past = await pastOf(store, options.now)
  const [last] = await store.read(past.length - 1, 1)
  if (!last) throw new LedgerCorruptError('Event 1 is missing: the ledger is empty.', 1)
  const scene = new Scene(past.now)
  const [balances, budgets, loans] = [new Balances(scene), new Budgets(scene), new Loans(scene)]
  const [details, rehearsals] = [new Details(scene), new Rehearsals(scene, options.callTrees)]
  const tallies = new Tallies(scene, past.journal.books)

  let journal = journalReducer.initial
  function take(event: LedgerEvent): void {
    const run = scene.take(event)
    const before = journal.books
    journal = journalReducer.evolve(journal, event)
    budgets.take(event, run, { before, after: journal.books })
    for (const fold of [balances, loans, details, rehearsals]) fold.take(event, run)
    // Two processes can record the same receipt.
    if (event.type === 'Resolved' && flightsOn(before, event.chainId).some(({ txHash }) => txHash === event.txHash)) {
      for (const fold of [balances, loans, details]) fold.land(event)
    }
  }

  const blocks: Record<string, string> = {}
  const rows: IntentRow[] = []
  const unpacked: IntentDetail[] = []
  const packDetails = (): void => {
    blocks[`details-${Math.ceil(rows.length / DETAILS_PER_BLOCK) - 1}`] = pack(unpacked.splice(0))
  }
  for await (const summary of intentsIn(past, take)) {
    const described = details.describe(summary)
    tallies.take(summary, described)
    rows.push(described.row)
    if (unpacked.push(described.detail) === DETAILS_PER_BLOCK) packDetails()
  }
  if (unpacked.length) packDetails()

  const trees = await rehearsals.callTrees(options.onProgress)
  for (let block = 0; block * DETAILS_PER_BLOCK < rows.length; block++) {
    const hashes = rows.slice(block * DETAILS_PER_BLOCK, (block + 1) * DETAILS_PER_BLOCK).flatMap((row) => row.hashes)
    blocks[`trees-${block}`] = pack(Object.fromEntries(hashes.map((hash) => [hash, trees[hash]])))
  }

  const { loanCosts, forfeited, ...ofLoans } = loans.summary()
  const sellers = tallies.sellers()
  const payments = totals(sellers.map(({ paid }) => paid))
  const { wallet, chains, from, lastEventAt, now } = scene
  const figures = {
    wallet,
    chains,
    from,
    lastEventAt,
    now,
    isSandbox: past.journal.opened?.seed !== undefined,
    isIncident: past.journal.isIncident === true,
    events: past.length,
    head: last.hash,
    intents: rows.length,
    ...ofLoans,
    balances: balances.list(),
    stakes: balances.stakes(),
    spent: { total: totals([...payments, ...loanCosts]), payments, loanCosts, gas: tallies.gas, forfeited },
    withdrawn: tallies.withdrawn,
    budgets: budgets.list(journal.books),
    sellers,
    refusals: tallies.refusals(),
    open: tallies.open,
  }
  const alerts = figures.isIncident
    ? []
    : alertsOf(figures, tallies.troubles, { ...past.journal.books.controls, boundAt: scene.boundAt })
  return { overview: { ...figures, alerts }, rows: pack(rows), ...blocks }
}
