import assert from 'node:assert/strict'
import { startAnvil } from '../../property-tests/fork/anvil.ts'
import { distantNode } from '../peers/distantNode.ts'
import { against, figure, median, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as ForkTasks from '../workers/fork.ts'

const DELAY_MS = 50
const RUNS = 3
const MOST_TRIPS = 15

const NODES = {
  'prestate traces': [],
  'access lists without overrides': ['debug_traceCall'],
  'plain reads only': ['debug_traceCall', 'eth_createAccessList', 'eth_getProof'],
}

export default {
  title: `Rehearsing a roll on a cold fork, ${DELAY_MS} ms from its node, in milliseconds`,
  columns: [
    'The node offers',
    'Accounts / slots',
    'Round trips / calls',
    'tallystick',
    'Anvil (round trips)',
    'Lead',
    'Target',
  ],
  names: ['fork'],
  async *rows() {
    const origin = await startAnvil()
    const worker = await startWorker<typeof ForkTasks>('fork')
    const running: { stop(): Promise<void> }[] = [origin, worker]
    try {
      await worker.call('prepare', origin.url)
      const forAnvil = await distantNode(origin.url, DELAY_MS)
      const anvilFork = await startAnvil({ forkUrl: forAnvil.url })
      running.push(anvilFork, forAnvil)
      forAnvil.takeCounts()
      const anvil = await worker.call('sendOn', anvilFork.url)
      const anvilCell = `${figure(anvil.elapsedMs)} (${forAnvil.takeCounts().trips})`

      for (const [offers, lacks] of Object.entries(NODES)) {
        const node = await distantNode(origin.url, DELAY_MS, lacks)
        running.push(node)
        const runs = []
        while (runs.length < RUNS) runs.push({ ...(await worker.call('rehearseOn', node.url)), ...node.takeCounts() })
        for (const { gasUsed } of runs) assert.deepEqual(gasUsed, anvil.gasUsed)
        const [ours, trips] = [median(runs.map((run) => run.elapsedMs)), Math.max(...runs.map((run) => run.trips))]
        yield [
          offers,
          `${runs[0]?.accounts} / ${runs[0]?.slots}`,
          `${trips}${trips > MOST_TRIPS ? ` (over ${MOST_TRIPS})` : ''} / ${runs[0]?.calls}`,
          figure(ours),
          anvilCell,
          ...against(anvil.elapsedMs / ours, 3),
        ]
      }
    } finally {
      for (const one of running.reverse()) await one.stop()
    }
  },
} satisfies Section
