import { openEnded, toJsonLines } from '../../ledger/jsonLines.ts'
import { printFrom } from './progress.ts'

export async function exportCommand(ledger: string, { intent }: { intent?: string }): Promise<boolean> {
  await printFrom('Exporting', ledger, async function* (store) {
    if (intent === undefined) return yield* openEnded(toJsonLines(store))
    const [{ incidentOf }, { pastOf }] = await Promise.all([
      import('../../engine/history/incident.ts'),
      import('../../engine/history/past.ts'),
    ])
    yield* toJsonLines(await incidentOf(intent, await pastOf(store)))
  })
  return true
}
