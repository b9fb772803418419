import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { Worker } from 'node:worker_threads'
import { CLIENTS, endless, type Habit, judge, leaving, load } from '../../property-tests/load.ts'
import { startServer, toolCall } from '../../property-tests/served.ts'
import { LAB_LIMITS } from '../../schemas/lab.ts'
import { bound, figure, median, type Section } from '../section.ts'

const HEALTH_BOUND_MS = 100
/** Memory is flat if its peak in the last third of a run is at most this many times that in the middle third. */
const FLAT = 1.25

function sending(tool: string, input: () => object): Habit {
  let body: Buffer | undefined
  return async (post) => {
    body ??= Buffer.from(toolCall(tool, input()))
    return judge(await post(body), () => true)
  }
}

/** Fills with samples until that process ends. Starting `ps` from here each time would pause the probe. */
function watchMemory(pid: number): number[] {
  const megabytes: number[] = []
  const { stdout } = spawn('sh', ['-c', `while ps -o rss= -p ${pid}; do sleep 0.5; done`])
  createInterface(stdout).on('line', (kilobytes) => megabytes.push(Number(kilobytes) / 1024))
  return megabytes
}

const { inputCharacters, pageItems } = LAB_LIMITS
const LARGEST = [
  sending('inspect_artifact', () => ({ artifact: ['€'.repeat(inputCharacters - 16)] })),
  sending('inspect_artifact', () => ({ artifact: Array(inputCharacters / 8 - 1).fill([]) })),
  sending('run_bytecode', () => ({ bytecode: '0x5f5f5f5f5b600456', trace: true, page: { limit: pageItems } })),
]

const LOADS: Record<string, { title: string; seconds: number; habits: Habit[] }> = {
  'serve-small': { title: 'All make small calls', seconds: 30, habits: [] },
  'serve-endless': {
    title: '1 runs endless programs, and 3 start them and hang up',
    seconds: 60,
    habits: [endless, ...Array(3).fill(leaving(250, 5000))],
  },
  'serve-flood': { title: '8 run endless programs', seconds: 30, habits: Array(8).fill(endless) },
  'serve-large': { title: '3 send the largest bodies or ask for the largest trace', seconds: 45, habits: LARGEST },
}

export default {
  title: `tallystick serve under ${CLIENTS} clients on loopback, with metrics on`,
  columns: ['Clients', 'Results a second', 'Outcomes', '/healthz: median, slowest', 'Peak memory in each third'],
  names: Object.keys(LOADS),
  async *rows(picked, folder) {
    for (const [name, { title, seconds, habits }] of Object.entries(LOADS).filter(([name]) => picked.includes(name))) {
      const { mcpUrl, pid, stop } = await startServer([], { MCP_METRICS_DB: `${folder}/${name}.sqlite` })
      try {
        const workerData = new URL('/healthz', mcpUrl).href
        const megabytes = watchMemory(pid)
        const probe = new Worker(new URL('../peers/healthProbe.mjs', import.meta.url), { workerData, execArgv: [] })
        await once(probe, 'message')
        const start = performance.now()
        const outcomes = await load(mcpUrl, habits, () => performance.now() - start < 1000 * seconds)
        const perSecond = (1000 * (outcomes.result ?? 0)) / (performance.now() - start)
        probe.postMessage('over')
        const [healthMs] = (await once(probe, 'message')) as [number[]]
        const slowest = Math.max(...healthMs)
        const third = megabytes.length / 3
        const peak = (part: number): number => Math.max(...megabytes.slice(part * third, (part + 1) * third))
        yield [
          title,
          figure(perSecond),
          Object.entries(outcomes)
            .map(([outcome, count]) => `${figure(count)} ${outcome}`)
            .join(', '),
          bound(`${figure(median(healthMs))} ms, ${figure(slowest)} ms`, slowest <= HEALTH_BOUND_MS),
          `${[0, 1, 2].map(peak).map(figure).join(', ')} MB${peak(2) > FLAT * peak(1) ? ' (not flat)' : ''}`,
        ]
      } finally {
        await stop()
      }
    }
  },
} satisfies Section
