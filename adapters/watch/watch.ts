import type { Engine } from '../../engine/Engine.ts'
import type { SigningIntent } from '../../engine/intents.ts'
import { aboutLoan, unchecked } from '../../planner/watch/finding.ts'
import { type News, newsIn, type Told, type Verdict, verdictOn } from '../../planner/watch/news.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { TransactionResult } from '../../schemas/results.ts'
import type { Checkup, Finding } from '../../schemas/watch.ts'

/** No one call may use up the margin before a loan's end. */
const CALL = { timeoutMs: 60_000 }
const ALL_WELL: Finding = { code: 'ALL_WELL', level: 'notice', about: 'wallet', message: 'Nothing needs attention.' }

type WayOut = Extract<SigningIntent, { action: 'collect' | 'reclaim' }>

export type Watching = { every: number; repay: boolean }
export type Round = { at: number; verdict: Verdict; news: News[] }

/** Each call checks the wallet, repays what is due if it may, and answers with what has not been told yet. */
export function createWatcher(engine: Engine, watching: Watching, now: () => number): () => Promise<Round> {
  let told: Told = new Map()
  return async () => {
    const { at, findings } = await inspect(engine, watching, now)
    const verdict = verdictOn(findings)
    const sifted = newsIn(verdict === 'well' ? [...findings, ALL_WELL] : findings, told, at)
    told = sifted.told
    return { at, verdict, news: sifted.news }
  }
}

async function inspect(
  engine: Engine,
  { every, repay }: Watching,
  now: () => number,
): Promise<Pick<Checkup, 'at' | 'findings'>> {
  const check = (loansOnly: boolean): Promise<Omit<Checkup, 'wallet'>> =>
    engine
      .read({ action: 'checkup', every, loansOnly }, CALL)
      .catch((error) => ({ at: now(), findings: [unchecked('the wallet', reasonOf(error))], due: [] }))

  // Repaying comes first, so that it never waits for a service.
  const deeds: Finding[] = []
  if (repay) {
    const { at, due, findings } = await check(true)
    for (const loan of due) deeds.push(...(await repayLoan(engine, loan, at)))
    deeds.push(...findings.filter(({ level }) => level === 'unchecked'))
  }
  // What it cannot find out stays unknown, and the check says so.
  await engine.recover().catch(() => {})
  const { at, findings } = await check(false)
  const isNew = (deed: Finding): boolean =>
    !findings.some(({ code, about }) => code === deed.code && about === deed.about)
  return { at, findings: [...deeds.filter(isNew), ...findings] }
}

async function repayLoan(
  engine: Engine,
  { collectFirst, ...due }: Checkup['due'][number],
  at: number,
): Promise<Finding[]> {
  const failed = (why: string): Finding[] => [
    { code: 'REPAY_FAILED', level: 'urgent', ...aboutLoan(due), message: `Repaying loan ${due.loanId} failed. ${why}` },
  ]
  try {
    // If the money does not come in, the repayment says so.
    if (collectFirst)
      await runAnyway(engine, {
        action: 'collect',
        requestId: `watch:collect:${due.engine}:${due.loanId}:${at}`,
      }).catch(() => {})
    const { error, status, repeat, summary, notes } = await runAnyway(engine, { action: 'reclaim', ...due })
    if (error) return failed(error.message)
    // The keeper, the agent or another watcher got there first.
    if (status === 'nothing_to_do' || repeat) return []
    const sums = summary.rows.map(({ label, value }) => `${label}: ${value}.`)
    const message = [`Repaid loan ${due.loanId}, which was about to default.`, ...sums, ...notes].join(' ')
    return [{ code: 'REPAID', level: 'notice', ...aboutLoan(due), message }]
  } catch (error) {
    return failed(reasonOf(error))
  }
}

/**
 * The chain says that this is still to do, so its id must not stand in the way: an agent can use up any id, and a reorg
 * can undo what the ledger has as done. Neither action can happen twice, since each is planned from the chain.
 */
async function runAnyway(engine: Engine, intent: WayOut): Promise<TransactionResult> {
  const result = await engine.run(intent, CALL).catch((error) => {
    if (error?.code !== 'ID_REUSED') throw error
  })
  return result && (result.error || !result.repeat) ? result : engine.run({ ...intent, requestId: undefined }, CALL)
}

/** Another library's message could quote a URL with its password. */
const reasonOf = (error: unknown): string =>
  error instanceof TallystickError
    ? error.message
    : `It failed with ${error instanceof Error ? error.name : 'a fault'}.`
