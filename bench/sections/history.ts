import { join } from 'node:path'
import { figure, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as HistoryTasks from '../workers/history.ts'

const EVENTS = Number(process.env.BENCH_EVENTS ?? 1_000_000)
const PAYMENTS = EVENTS / 5

export default {
  title: `Asking a SQLite ledger of ${figure(EVENTS)} events`,
  columns: ['Question', 'Milliseconds', 'Answer'],
  names: ['questions'],
  async *rows(_, folder) {
    const ledger = join(folder, 'long.sqlite')
    const worker = await startWorker<typeof HistoryTasks>('history')
    try {
      await worker.call('writeHistory', ledger, PAYMENTS)
      for (const [question, ms, remark] of await worker.call('ask', ledger, PAYMENTS))
        yield [question, figure(ms), remark]
    } finally {
      await worker.stop()
    }
  },
} satisfies Section
