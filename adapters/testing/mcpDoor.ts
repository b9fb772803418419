import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { createServer as createSocketServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Transport } from '@modelcontextprotocol/server'
import type { Engine } from '../../engine/Engine.ts'
import type { AgentEngine } from './recording.ts'

/** Two ways for an MCP client to reach the tools of `tallystick mcp`. Both last until the run ends. */
export type Mcp = {
  /** For `client.connect` in this process, with version 1 or 2 of the MCP SDK. */
  transport(): Promise<Transport>
  /** A stdio server for a client in any process or language. */
  command(): Promise<{ command: string; args: string[] }>
}

const INSTRUCTIONS = 'This is an offline sandbox: nothing here is real money.'
const BRIDGE =
  "process.stdin.pipe(require('node:net').connect(process.argv[1])).on('close', () => process.exit()).pipe(process.stdout)"

/** The agent gets no tool that steers the sandbox: the world is the test's to move. */
export function mcpDoor(engine: AgentEngine): Mcp & { close(): Promise<void> } {
  const closers: (() => unknown)[] = []

  async function serve(transport: Transport): Promise<void> {
    const [{ serveStdio }, { createServer }, { operationTools }] = await Promise.all([
      import('@modelcontextprotocol/server/stdio'),
      import('../mcp/createServer.ts'),
      import('../mcp/tools.ts'),
    ])
    const all = operationTools({ engine: async () => engine as Engine, hasKey: true, readOnly: false })
    const tools = all.filter(({ toolset }) => toolset !== 'lab')
    // `serveStdio` selects the protocol revision from the first message, on any transport.
    closers.push(serveStdio(() => createServer(tools, INSTRUCTIONS), { transport }).close)
  }

  async function listen(): Promise<string> {
    const { StdioServerTransport } = await import('@modelcontextprotocol/server/stdio')
    const folder = await mkdtemp(join(tmpdir(), 'tallystick-'))
    const path = join(folder, 'mcp')
    const listener = createSocketServer((socket) => {
      // A client may leave at any moment.
      socket.on('error', () => {})
      closers.push(() => socket.destroy())
      void serve(new StdioServerTransport(socket, socket))
    }).listen(path)
    closers.push(
      () => listener.close(),
      () => rm(folder, { recursive: true, force: true }),
    )
    await once(listener, 'listening')
    return path
  }

  let listening: Promise<string> | undefined
  return {
    async transport() {
      const { InMemoryTransport } = await import('@modelcontextprotocol/server')
      const [theirs, ours] = InMemoryTransport.createLinkedPair()
      await serve(ours)
      return theirs
    },
    async command() {
      listening ??= listen()
      return { command: process.execPath, args: ['--eval', BRIDGE, await listening] }
    },
    async close() {
      for (const close of closers) await close()
    },
  }
}
