import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { hasServer, startServer } from '../../property-tests/postgres/server.ts'
import { bound, figure, median, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as OpenTasks from '../workers/openLedger.ts'
import type * as PayTasks from '../workers/pay.ts'

const LONG = Number(process.env.BENCH_EVENTS ?? 1_000_000)
const SIZES = [LONG / 10, LONG]
const EVENTS_PER_PAYMENT = 5
const BOUNDS = { openMs: 300, megabytes: 300, timesAsLong: 12.5 }
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))'

type Cost = { ms: number; megabytes?: number }

/** Runs the built command line to its end, with its output in a file. */
async function command(args: string[], output: string): Promise<Cost> {
  const [file, start] = [openSync(output, 'w'), performance.now()]
  const line = [process.execPath, '--import', REPORT_MEMORY, 'dist/cli.js', ...args]
  // A shell stands between, or on Linux the child's peak would start at this process's own.
  const child = spawn('sh', ['-c', '"$@"; exit', 'sh', ...line], {
    stdio: ['ignore', file, 'pipe'],
  })
  const [said, [code]] = await Promise.all([text(child.stderr as NodeJS.ReadableStream), once(child, 'exit')])
  closeSync(file)
  assert.equal(code, 0, said)
  return { ms: performance.now() - start, megabytes: Number(said) / 1024 }
}

async function opening(ledger: string, history: ReturnType<typeof PayTasks.whereItStands>): Promise<Cost> {
  const timings = []
  for (let round = 0; round < 5; round++) {
    const worker = await startWorker<typeof OpenTasks>('openLedger')
    timings.push(await worker.call('openAndPay', ledger, history).finally(worker.stop))
  }
  return { ms: median(timings) }
}

function row(work: string, [short, long]: [Cost, Cost]): string[] {
  const { openMs, megabytes, timesAsLong } = BOUNDS
  if (!long.megabytes)
    return [work, `${figure(short.ms)} ms`, `${figure(long.ms)} ms`, bound(`${openMs} ms`, long.ms < openMs)]
  const cells = [short, long].map((cost) => `${figure(cost.ms / 1000)} s, ${figure(Number(cost.megabytes))} MB`)
  return [
    work,
    ...cells,
    bound(`linear, ${megabytes} MB`, long.megabytes < megabytes && long.ms < short.ms * timesAsLong),
  ]
}

export default {
  title: 'A long ledger',
  columns: ['Work', ...SIZES.map((events) => `${figure(events)} events`), 'Bound'],
  names: ['long-ledger'],
  async *rows(_, folder) {
    const [file, lines, output] = [join(folder, 'ledger.sqlite'), join(folder, 'ledger.jsonl'), join(folder, 'output')]
    const [writer, server] = [await startWorker<typeof PayTasks>('pay'), hasServer() ? await startServer() : undefined]
    const costs = new Map<string, Cost[]>()
    const note = (work: string, cost: Cost): unknown => costs.set(work, [...(costs.get(work) ?? []), cost])
    try {
      for (const [index, events] of SIZES.entries()) {
        await writer.call('writeHistory', file, (events - (SIZES[index - 1] ?? 0)) / EVENTS_PER_PAYMENT)
        const history = await writer.call('whereItStands')
        const heads = new Set<string>()
        const check = async (work: string, ...args: string[]): Promise<void> => {
          note(work, await command([...args, '--json'], output))
          const verdict = JSON.parse(readFileSync(output, 'utf8'))
          assert(verdict.events >= events && heads.add(verdict.head).size === 1, `${work} saw another ledger.`)
        }

        await check('SQLite: verify', 'verify', file)
        await check('SQLite: replay', 'replay', file)
        note('SQLite: export', await command(['export', file], lines))
        note('SQLite: open and pay', await opening(file, history))
        await check('JSON Lines: verify', 'verify', lines)
        if (!server) continue
        const url = await server.newDatabase()
        await check('PostgreSQL: import', 'import', lines, url)
        await check('PostgreSQL: verify', 'verify', url)
        await check('PostgreSQL: replay', 'replay', url)
        note('PostgreSQL: export', await command(['export', url], lines))
        note('PostgreSQL: open and pay', await opening(url, history))
      }
    } finally {
      await Promise.all([writer.stop(), server?.stop()])
    }
    for (const [work, both] of costs) yield row(work, both as [Cost, Cost])
  },
} satisfies Section
