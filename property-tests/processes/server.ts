import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, vi } from 'vitest'
import { CLI } from '../cli.ts'
import type { Wallet } from './servedSandbox.ts'

const HELLO = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } }
/** Revision 2026-07-28 has no `initialize`, and sends this `_meta` in every request. */
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': HELLO.capabilities,
  'io.modelcontextprotocol/clientInfo': HELLO.clientInfo,
}

export type Server = ReturnType<typeof startServer>

/** `tallystick mcp`, spoken to by hand, because the SDK's client keeps the process and its ending to itself. */
export function startServer({ args, env, revision }: Wallet & { revision?: string }, ...more: string[]) {
  const isModern = revision === '2026-07-28'
  const child = spawn(process.execPath, [CLI, 'mcp', ...args, ...more], { env })
  onTestFinished(() => void child.kill('SIGKILL'))
  child.stdin.on('error', () => {})
  const ended = Promise.all([once(child, 'close'), text(child.stderr)]).then(([[code, signal], log]) => ({
    code,
    signal,
    log,
  }))

  // biome-ignore lint/suspicious/noExplicitAny: replies are JSON, read by tests
  type Reply = any
  const waiting: ((reply: Reply) => void)[] = []
  createInterface(child.stdout).on('line', (line) => {
    const reply = JSON.parse(line)
    waiting[reply.id]?.(reply)
  })

  function request(method: string, fields: object): Promise<Reply> {
    const params = isModern ? { ...fields, _meta: ENVELOPE } : fields
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: waiting.length, method, params })}\n`)
    return Promise.race([new Promise((resolve) => waiting.push(resolve)), ended.then(() => undefined)])
  }

  /** A result, `{ error }` for a refusal, or nothing if the process ends first. */
  async function call(name: string, input: object = {}): Promise<Reply> {
    const reply = await request('tools/call', { name, arguments: input })
    if (reply?.error) throw new Error(`${name}: ${reply.error.message}`)
    return reply && JSON.parse(reply.result.content[0].text)
  }

  return {
    child,
    ended,
    ready: isModern ? request('server/discover', {}) : request('initialize', HELLO),
    call,
    funded: (loan: object) =>
      vi.waitFor(async () => expect((await call('gage_loan', loan)).state).toBe('ACTIVE'), {
        timeout: 60_000,
        interval: 250,
      }),
    async kill(): Promise<void> {
      child.kill('SIGKILL')
      await ended
    },
  }
}
