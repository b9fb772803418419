import { join } from 'node:path'
import { hasServer, startServer } from '../../property-tests/postgres/server.ts'
import { figure, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as AppendTasks from '../workers/appends.ts'

const ROUND_MS = 3000

/** Appends a second in all, and the least and the most that one process made. */
async function race(source: string, processes: number): Promise<string> {
  const workers = []
  try {
    while (workers.length < processes) workers.push(await startWorker<typeof AppendTasks>('appends'))
    await Promise.all(workers.map(({ call }) => call('open', source)))
    await Promise.all(workers.map(({ call }) => call('appendFor', ROUND_MS)))
    const start = performance.now()
    const counts = await Promise.all(workers.map(({ call }) => call('appendFor', ROUND_MS)))
    const perSecond = (count: number): string => figure((1000 * count) / (performance.now() - start))
    const each = ` (${perSecond(Math.min(...counts))} to ${perSecond(Math.max(...counts))} each)`
    return `${perSecond(counts.reduce((sum, count) => sum + count))}${processes > 1 ? each : ''}`
  } finally {
    await Promise.all(workers.map(({ stop }) => stop()))
  }
}

export default {
  title: 'Appends a second',
  columns: ['Store', 'One process', 'Sixteen processes'],
  names: ['appends-by-store'],
  async *rows(_, folder) {
    yield ['memory', await race(':memory:', 1), '']
    const server = hasServer() ? await startServer() : undefined
    try {
      yield ['SQLite', await race(join(folder, '1.sqlite'), 1), await race(join(folder, '16.sqlite'), 16)]
      yield server
        ? ['PostgreSQL', await race(await server.newDatabase(), 1), await race(await server.newDatabase(), 16)]
        : ['PostgreSQL', 'not installed', '']
    } finally {
      await server?.stop()
    }
  },
} satisfies Section
