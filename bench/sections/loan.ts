import { startAnvil } from '../../property-tests/fork/anvil.ts'
import { against, figure, median, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as LoanTasks from '../workers/loan.ts'

const WARM_UP_LIVES = 30
const LIVES = 15

export default {
  title: "A loan's whole life through engine.run (borrow, fund, collect, roll, repay), in milliseconds",
  columns: ['Work', 'In the sandbox', 'On Anvil', 'Lead', 'Target'],
  names: ['loan'],
  async *rows() {
    const anvil = await startAnvil({ pruneHistory: true })
    const [inSandbox, onAnvil] = [
      await startWorker<typeof LoanTasks>('loan'),
      await startWorker<typeof LoanTasks>('loan'),
    ]
    try {
      await Promise.all([inSandbox.call('open'), onAnvil.call('open', anvil.url)])
      const pairs: [number, number][] = []
      while (pairs.length < WARM_UP_LIVES + LIVES)
        pairs.push([await inSandbox.call('live'), await onAnvil.call('live')])
      const timed = pairs.slice(WARM_UP_LIVES)
      const [ours, anvils] = [median(timed.map(([ms]) => ms)), median(timed.map(([, ms]) => ms))]
      const [[ourFirst, anvilsFirst] = [0, 0]] = pairs
      yield [
        'The first life in a new process',
        figure(ourFirst),
        figure(anvilsFirst),
        `${(anvilsFirst / ourFirst).toFixed(1)}x`,
        'none',
      ]
      yield [`A life after ${WARM_UP_LIVES} others`, figure(ours), figure(anvils), ...against(anvils / ours, 3)]
    } finally {
      await Promise.all([inSandbox, onAnvil, anvil].map((running) => running.stop()))
    }
  },
} satisfies Section
