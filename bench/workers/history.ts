import assert from 'node:assert/strict'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { privateKeyToAccount } from 'viem/accounts'
import { createEngine } from '../../adapters/createEngine.ts'
import { incidentOf } from '../../engine/history/incident.ts'
import { intentsIn } from '../../engine/history/intentsIn.ts'
import { pastOf } from '../../engine/history/past.ts'
import { toJsonLines } from '../../ledger/jsonLines.ts'
import { whereItStands } from './pay.ts'

export { writeHistory } from './pay.ts'

/** Each question with its milliseconds, and a remark. */
export async function ask(ledger: string, payments: number): Promise<[string, number, string][]> {
  const account = privateKeyToAccount(whereItStands().key)
  const provider = { request: () => Promise.reject(new Error('No question here needs a node.')) }
  const engine = await createEngine({ network: 'mainnet', account, ledger, provider })
  const middle = `auto:${payments >> 1}`
  const questions: Record<string, () => Promise<string>> = {
    'The newest 50 intents': async () =>
      `${(await engine.read({ action: 'history', limit: 50 })).intents.length} found`,
    'A page that matches nothing': async () =>
      `${(await engine.read({ action: 'history', status: 'refused' })).intents.length} found`,
    "One request's status": async () =>
      `${(await engine.read({ action: 'request_status', id: middle })).intent?.status}`,
    async Verifying() {
      const delay = monitorEventLoopDelay()
      delay.enable()
      const { ok, events } = await engine.read({ action: 'verify_ledger' })
      assert(ok)
      return `${events} events; longest stall ${Math.round(delay.max / 1e6)} ms`
    },
    async 'Every intent, as `log` reads them'() {
      let count = 0
      for await (const _ of intentsIn(await pastOf(engine.ledger))) count++
      return `${count} found`
    },
    async 'Exporting an incident from the middle'() {
      let bytes = 0
      // By then every payment has expired.
      for await (const line of toJsonLines(await incidentOf(middle, await pastOf(engine.ledger, Infinity))))
        bytes += line.length
      return `${Math.round(bytes / 1000)} KB`
    },
  }
  const rows: [string, number, string][] = []
  for (const [question, answer] of Object.entries(questions)) {
    const start = performance.now()
    const remark = await answer()
    rows.push([question, performance.now() - start, remark])
  }
  await engine.close()
  return rows
}
