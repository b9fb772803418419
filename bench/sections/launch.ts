import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { CLI } from '../doors.ts'
import { bound, figure, median, type Section } from '../section.ts'

const RUNS = 15
const HELLO = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
const LIST_TOOLS = [
  { id: 1, method: 'initialize', params: HELLO },
  { method: 'notifications/initialized' },
  { id: 2, method: 'tools/list' },
]
  .map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  .join('')

/** Milliseconds from the spawn to the line that has `expected` in it. */
async function until(expected: string, args: string[], input?: string): Promise<number> {
  const start = performance.now()
  const child = spawn(process.execPath, args, { env: {}, stdio: ['pipe', 'pipe', 'ignore'] })
  if (input) child.stdin.write(input)
  try {
    for await (const line of createInterface(child.stdout))
      if (line.includes(expected)) return performance.now() - start
    throw new Error(`${args.join(' ')} never printed ${expected}`)
  } finally {
    child.kill()
  }
}

const ROWS = [
  ['tallystick --help', 300, () => until('help [command]', [CLI, '--help'])],
  ["An MCP server's first tools/list", 500, () => until('"gage_borrow"', [CLI, 'mcp'], LIST_TOOLS)],
] as const

export default {
  title: 'From launch to the first answer, in milliseconds',
  columns: ['Work', 'Time', 'An empty Node process', 'More by', 'At most'],
  names: ['launch'],
  async *rows() {
    for (const [name, mostMs, time] of ROWS) {
      const [ours, empty]: [number[], number[]] = [[], []]
      while (ours.length < RUNS) {
        ours.push(await time())
        empty.push(await until('ready', ['--eval', 'console.log("ready")']))
      }
      const more = median(ours) - median(empty)
      yield [name, ...[median(ours), median(empty), more].map(figure), bound(`${mostMs}`, more <= mostMs)]
    }
  },
} satisfies Section
