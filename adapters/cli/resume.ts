import { findOperation } from '../../engine/catalogue.ts'
import type { Engine } from '../../engine/Engine.ts'
import { eventIn } from '../../ledger/chain.ts'
import { refusal } from '../../planner/refusals.ts'
import { Key } from '../../schemas/events.ts'
import { type ConsentFlags, confirm, show } from './consent.ts'
import { describeResult, rowsOf, table } from './describeAction.ts'
import { type EngineFlags, withWallet } from './ownerEngine.ts'
import { print } from './terminal.ts'

export const resume = (id: string, flags: EngineFlags & ConsentFlags): Promise<boolean> =>
  withWallet(flags, async (engine) => {
    const { intent } = await engine.read({ action: 'request_status', id })
    if (!intent) throw refusal('NOT_RESUMABLE', { id })
    const next = `What is left of request "${id}" is planned again, within the limits. A stuck transaction gets a higher fee.`
    show([...(await lastAttempt(engine, id)), next], flags)
    await confirm('Go on with it?', flags)
    const result = await engine.owner.resume(id)
    print(result, flags, describeResult(result, []))
    return result.status !== 'stopped'
  })

/** A run that crashed left no outcome to show. */
async function lastAttempt(engine: Engine, id: string): Promise<string[]> {
  const row = await engine.ledger.latest(Key.tried(id), (await engine.head()).seq + 1)
  const event = row && eventIn(row)
  if (event?.type !== 'Finished' || !event.outcome.view) return []
  const operation = findOperation(event.action)
  const summary = operation?.kind === 'transaction' && operation.describe(event.outcome.view).summary
  return summary ? [summary.title, ...table(rowsOf(summary))] : []
}
