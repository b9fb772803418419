import assert from 'node:assert/strict'
import { startAnvil } from '../../property-tests/fork/anvil.ts'
import { installEdr } from '../installEdr.ts'
import { against, figure, median, type Section } from '../section.ts'
import { startWorker, type Worker } from '../worker.ts'
import type * as EngineTasks from '../workers/engine.ts'
import { BLOCK_GAS, type Operation, planWorkloads, WORKLOADS, type WorkloadName } from '../workloads.ts'

const ROUNDS = 7
const WARM_UP_MS = 1000

type Engine = Worker<typeof EngineTasks>

/** Rounds are interleaved, so that a slow spell of the machine falls on every engine alike. */
async function compare(engines: Engine[], name: WorkloadName, operations: Operation[]): Promise<string[]> {
  const rounds = engines.map((): EngineTasks.Round[] => [])
  for (const engine of engines) await engine.call('warmUp', operations, WARM_UP_MS)
  for (let count = 0; count < ROUNDS; count++) {
    for (const [index, engine] of engines.entries()) rounds[index]?.push(await engine.call('round', operations))
  }

  const { evidence = '', framesRunCompiled = 0, instructionsInterpreted = 0 } = rounds[0]?.at(-1) ?? {}
  for (const round of rounds.flat()) assert.equal(round.evidence, evidence, `The engines disagree on ${name}.`)
  const [first] = operations
  let gas = evidence.split(',').reduce((sum, used) => sum + Number(used), 0) / operations.length
  if (first?.kind === 'call') {
    const used = new Set(await Promise.all(engines.map((engine) => engine.call('gasOfCall', first.transaction))))
    assert.equal(used.size, 1, `The engines disagree on the gas of ${name}.`)
    gas = Number([...used][0])
  }

  const [ours = 0, ...peers] = rounds.map((ofEngine) => median(ofEngine.map((round) => round.microsecondsEach)))
  const { label, target } = WORKLOADS[name]
  return [
    `${name}: ${label}`,
    ...[gas, ours, ...peers].map(figure),
    ...against(Math.min(...peers) / ours, target),
    `${figure(framesRunCompiled / operations.length)} / ${figure(instructionsInterpreted / operations.length)}`,
  ]
}

export default {
  title: 'The chain, in microseconds per operation',
  columns: ['Workload', 'Gas', 'tallystick', 'EDR', 'Anvil', 'Lead', 'Target', 'Frames compiled / opcodes interpreted'],
  names: Object.keys(WORKLOADS),
  async *rows(picked) {
    const { setup, rounds } = await planWorkloads()
    const path = installEdr()
    const anvil = await startAnvil({ gasLimit: BLOCK_GAS, pruneHistory: true, order: 'fifo' })
    const specs: EngineTasks.EngineSpec[] = [
      { name: 'tallystick' },
      { name: 'EDR', path },
      { name: 'Anvil', url: anvil.url },
    ]
    const engines: Engine[] = []
    try {
      for (const spec of specs) {
        engines.push(await startWorker<typeof EngineTasks>('engine'))
        await engines.at(-1)?.call('open', spec, BLOCK_GAS, setup)
      }
      for (const name of picked as WorkloadName[]) yield await compare(engines, name, rounds[name])
    } finally {
      await Promise.all([...engines, anvil].map((running) => running.stop()))
    }
  },
} satisfies Section
