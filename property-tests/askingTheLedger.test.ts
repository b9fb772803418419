import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { incidentOf } from '../engine/history/incident.ts'
import { intentsIn } from '../engine/history/intentsIn.ts'
import { pastOf } from '../engine/history/past.ts'
import { history, live } from './histories.ts'
import { assertProperty } from './seeded.ts'

test('in any history, the pages hold what the fold does, each intent replays alone, and its own policy changes nothing', () =>
  assertProperty(
    fc.property(history, async (moves) => {
      const { engine, ledger } = await live(moves)
      const past = await pastOf(ledger)
      const folded = []
      for await (const intent of intentsIn(past)) folded.push(intent)

      const paged = []
      for (let before = past.length + 1; before !== null; ) {
        const { intents, next } = await engine.read({ action: 'history', limit: 2, before })
        paged.push(...intents)
        before = next
      }
      expect(paged).toEqual(folded.filter(({ id }) => !id.startsWith('lab:')).sort((a, b) => b.seq - a.seq))

      for (const id of new Set(folded.map(({ id }) => id))) {
        const derived = folded.filter((one) => one.id === id).reduce((sum, { runs }) => sum + Math.max(runs, 1), 0)
        expect(await replay(await incidentOf(id, past))).toMatchObject({ error: null, derived })
      }

      const { policy } = await replay(ledger, { policy: {} })
      expect(policy.judged).toBe(paged.reduce((sum, { runs }) => sum + runs, 0))
      expect(policy.findings.filter(({ was, verdict }) => was !== verdict)).toEqual([])
    }),
    { numRuns: 2 },
  ))
