import type { ReplayReport } from '../../engine/replay.ts'
import type { Verdict } from '../../ledger/verify.ts'
import type { Excerpt } from '../../schemas/events.ts'
import { importLedger, replay, verify } from '../audit.ts'
import { describeJudgements } from './describeJudgements.ts'
import { withProgress } from './progress.ts'
import { counted, printable } from './terminal.ts'

type Flags = { json?: boolean }

function report(verdict: Verdict, { json }: Flags, success: string): boolean {
  if (json) console.log(JSON.stringify(verdict))
  else if (verdict.error) console.error(printable(verdict.error.message))
  else console.log(`${success}\nHead ${verdict.head}`)
  return verdict.ok
}

export async function verifyCommand(ledger: string, flags: Flags): Promise<boolean> {
  const verdict = await withProgress('Verifying', ledger, (store) => verify(store))
  return report(verdict, flags, `The hash chain holds for all ${counted(verdict.events, 'event')}.`)
}

export function describeReplay({ events, derived, notDerived }: ReplayReport): string {
  const older = notDerived
    ? ` ${counted(notDerived, 'intent')} of an older planner version: verified, but not derived again.`
    : ''
  return `${counted(derived, 'intent')} derived again from ${counted(events, 'event')}, with no network and no key.${older}`
}

const describeTrust = ({ id, events, head }: Excerpt): string =>
  `This is the incident of "${printable(id)}" alone, from a ledger of ${counted(events, 'event')} with the head ${head}.\nIt takes the books on trust: what was spent, held and open when it began, and what others changed meanwhile.`

export async function replayCommand(ledger: string, flags: Flags & { policy?: string }): Promise<boolean> {
  const policy =
    flags.policy === undefined ? undefined : await (await import('../settings.ts')).readPolicy(flags.policy)
  const replayed = await withProgress('Replaying', ledger, (store) => replay(store, { policy }))
  const { excerpt, policy: judged } = replayed
  const lines = [judged && describeJudgements(judged), describeReplay(replayed), excerpt && describeTrust(excerpt)]
  return report(replayed, flags, lines.filter(Boolean).join('\n'))
}

export async function importCommand(from: string, into: string, flags: Flags & { head?: string }): Promise<boolean> {
  const copied = await withProgress('Importing', from, (source) => importLedger(source, into, { head: flags.head }))
  return report(copied, flags, `Imported ${counted(copied.imported, 'event')}. The ledger now holds ${copied.events}.`)
}
