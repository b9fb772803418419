import { CACHE_LIMITS } from '../../engine/evm/compiler/cache.ts'
import { bound, figure, type Section } from '../section.ts'
import { startWorker, type Worker } from '../worker.ts'
import type * as ScaleTasks from '../workers/scale.ts'
import { planWorkloads } from '../workloads.ts'

/** Two timings that differ by less than this count as the same. */
const NOISE = 1.25

const row = (check: string, measured: string, limit: string, holds: boolean): string[] => [
  check,
  measured,
  bound(limit, holds),
]

const CHECKS: Record<string, (worker: Worker<typeof ScaleTasks>) => Promise<string[][]>> = {
  async transactions(worker) {
    const { setup, rounds } = await planWorkloads()
    const [transfer] = rounds.W2.flatMap((operation) => ('transaction' in operation ? [operation.transaction] : []))
    if (!transfer) throw new Error('There is no transfer to repeat.')
    const { first, last, peakMegabytes } = await worker.call('longChain', setup, transfer, 100_000)
    return [
      row('Peak memory over 100,000 token transfers', `${figure(peakMegabytes)} MB`, '500 MB', peakMegabytes < 500),
      row(
        'Their first thousand, and their last',
        `${figure(first)} µs, ${figure(last)} µs`,
        'no slower',
        last < first * NOISE,
      ),
    ]
  },
  async snapshots(worker) {
    const [small = 0, large = 0] = await worker.call('snapshots', [100, 100_000])
    const measured = `${figure(small)} µs, ${figure(large)} µs`
    return [
      row('Snapshot, write and revert with 100 slots, and with 100,000', measured, 'the same', large < small * NOISE),
    ]
  },
  async contracts(worker) {
    const { contractsCompiled, cachedContracts, cachedBytes, peakMegabytes } = await worker.call(
      'manyContracts',
      10_000,
    )
    return [
      row(
        `The compiler's cache after compiling ${figure(contractsCompiled)} contracts`,
        `${cachedContracts} contracts, ${figure(cachedBytes / 2 ** 20)} MiB (process: ${figure(peakMegabytes)} MB)`,
        `${CACHE_LIMITS.contracts} contracts, ${CACHE_LIMITS.bytes / 2 ** 20} MiB`,
        cachedContracts <= CACHE_LIMITS.contracts && cachedBytes <= CACHE_LIMITS.bytes,
      ),
    ]
  },
  async stall(worker) {
    const { milliseconds, piece } = await worker.call('longestStall')
    const measured = `${figure(milliseconds)} ms (${piece})`
    return [
      row('The slowest call to a new 24 KB contract, compiling included', measured, '1,000 ms', milliseconds < 1000),
    ]
  },
}

export default {
  title: 'Memory and scale',
  columns: ['Check', 'Measured', 'Bound'],
  names: Object.keys(CHECKS),
  async *rows(picked) {
    for (const [name, check] of Object.entries(CHECKS)) {
      if (!picked.includes(name)) continue
      const worker = await startWorker<typeof ScaleTasks>('scale')
      yield* await check(worker).finally(worker.stop)
    }
  },
} satisfies Section
