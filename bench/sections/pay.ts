import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { serve } from '@hono/node-server'
import { instantSeller } from '../peers/instantSeller.ts'
import { against, figure, median, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as PayTasks from '../workers/pay.ts'

/** Payments before the timing starts. After `short`, V8 is still compiling, and each round is quicker than the last. */
const WARM_UP = { short: 1000, full: 5000 }
const ROUNDS = 15
/** Enough for each round to take in a checkpoint of the ledger. */
const PAYMENTS_PER_ROUND = 100
const LONG_HISTORY = 100_000

type Payer = 'bare' | 'official' | { ledger: string; earlier?: number }
type Course = { warmUp: number; url?: string }

/** Milliseconds a payment for each payer. They take turns. */
async function race(payers: Payer[], { warmUp, url }: Course): Promise<number[]> {
  const workers = []
  try {
    for (const payer of payers) {
      const worker = await startWorker<typeof PayTasks>('pay')
      workers.push({ worker, rounds: [] as number[] })
      if (typeof payer === 'string') await worker.call(payer === 'bare' ? 'openBare' : 'openOfficial', url)
      else {
        if (payer.earlier) await worker.call('writeHistory', payer.ledger, payer.earlier)
        await worker.call('openOurs', payer.ledger, url)
      }
      await worker.call('payments', warmUp)
    }
    for (let round = 0; round < ROUNDS; round++) {
      for (const { worker, rounds } of workers) rounds.push(await worker.call('payments', PAYMENTS_PER_ROUND))
    }
    return workers.map(({ rounds }) => median(rounds))
  } finally {
    await Promise.all(workers.map(({ worker }) => worker.stop()))
  }
}

async function beside(seller: string, folder: string, course: Course): Promise<string[]> {
  const work = `A seller ${seller}, after ${figure(course.warmUp)} payments`
  const payers: Payer[] = ['bare', 'official', { ledger: ':memory:' }, { ledger: join(folder, `${work}.sqlite`) }]
  const times = await race(payers, course)
  const [, official = 0, memory = 0] = times
  return [work, ...times.map(figure), ...against(official / memory, 2)]
}

const ROWS: Record<string, (folder: string) => Promise<string[]>> = {
  payment: (folder) => beside('in process', folder, { warmUp: WARM_UP.short }),
  'payment-warm': (folder) => beside('in process', folder, { warmUp: WARM_UP.full }),
  async 'payment-http'(folder) {
    const server = serve({ fetch: instantSeller, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
    await once(server, 'listening')
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/goods`
    return beside('on loopback', folder, { warmUp: WARM_UP.full, url }).finally(() => server.close())
  },
  async 'payment-history'(folder) {
    const [young = 0, old = 0] = await race(
      [{ ledger: join(folder, 'young.sqlite') }, { ledger: join(folder, 'old.sqlite'), earlier: LONG_HISTORY }],
      { warmUp: WARM_UP.full },
    )
    const work = `In a new ledger, and after ${figure(LONG_HISTORY)} payments`
    return [
      work,
      '',
      '',
      '',
      `${figure(young)}, ${figure(old)}`,
      '',
      `the same${old < young * 1.25 ? '' : ' (missed)'}`,
    ]
  },
}

export default {
  title: 'One x402 payment through a paying fetch, in milliseconds',
  columns: [
    'Work',
    'Requests alone',
    '@x402/fetch',
    'Ledger in memory',
    'Ledger in SQLite',
    'Lead, in memory',
    'Target',
  ],
  names: Object.keys(ROWS),
  async *rows(picked) {
    const folder = mkdtempSync(join(tmpdir(), 'tallystick-bench-'))
    try {
      for (const [name, row] of Object.entries(ROWS)) if (picked.includes(name)) yield await row(folder)
    } finally {
      rmSync(folder, { recursive: true })
    }
  },
} satisfies Section
