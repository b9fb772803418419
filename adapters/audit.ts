import { z } from 'zod'
import type { ReplayReport } from '../engine/replay.ts'
import { type ImportReport, importStore } from '../ledger/importStore.ts'
import { type LedgerSource, readStore } from '../ledger/openStore.ts'
import { type Verdict, verifyStore } from '../ledger/verify.ts'
import { parse } from '../schemas/parse.ts'
import { Policy, type PolicyInput } from '../schemas/policy.ts'
import { Bytes32 } from '../schemas/primitives.ts'

/** Checks the hash chain. A damaged ledger is a result, whose `error` names the event. */
export const verify = (ledger: LedgerSource): Promise<Verdict> => readStore(ledger, verifyStore)

const ReplayOptions = z.strictObject({ policy: Policy.optional() })

/**
 * Verifies, and derives every plan, rehearsal and decision again, with no network and no key. Given a `policy`, it also
 * says which intents that would have refused.
 */
export async function replay(ledger: LedgerSource, options: { policy?: PolicyInput } = {}): Promise<ReplayReport> {
  parse('The options', ReplayOptions, options)
  const { replayStore } = await import('../engine/replay.ts')
  const judge = options.policy && new (await import('../engine/history/judge.ts')).Judge(options.policy)
  return readStore(ledger, (store) => replayStore(store, undefined, judge))
}

const ImportOptions = z.strictObject({ head: Bytes32.optional() })

/** Copies a ledger into another store, with the same head. `head` is the hash that the source must end with. */
export async function importLedger(
  from: LedgerSource,
  into: LedgerSource,
  options: { head?: string } = {},
): Promise<ImportReport> {
  const { head } = parse('The options', ImportOptions, options)
  const { journalReducer: reducer } = await import('../engine/journal.ts')
  return readStore(from, (source) => importStore(source, into, { head, reducer }))
}
