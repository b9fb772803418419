import { createMcpHandler, isJsonContentType, type ProtocolEra } from '@modelcontextprotocol/server'
import { workerData } from 'piscina'
import { createLabPool } from '../../engine/lab/pool/createLabPool.ts'
import { createServer } from '../mcp/createServer.ts'
import { HTTP_LIMITS } from './limits.ts'
import { describeClient, type RequestUsage, type ToolCall } from './metrics/usage.ts'
import { INSTRUCTIONS, publicTools } from './publicTools.ts'
import { RPC, refusal, tooLarge } from './refusal.ts'

// All parsing and serialising is done on this thread, so that the one with the sockets is always free to answer.

export type LabLimits = { threads: number; timeoutMs: number; queuedCalls: number }
export type Posted = { id: number; headers: Record<string, string>; body: Uint8Array<ArrayBuffer> }
export type Answered = {
  status: number
  headers: [string, string][]
  body: ArrayBuffer
  usage: RequestUsage
}

const { threads, ...limits }: LabLimits = workerData
const pool = createLabPool({ ...limits, threads, readyThreads: threads, waitMs: HTTP_LIMITS.queueWaitMs })
const inProgress = new Map<number, { close(): Promise<void> }>()

/** Each worker takes one of these calls, so when they end all have loaded. */
export async function warmUp(): Promise<void> {
  const job = { action: 'run_bytecode', input: { bytecode: '0x6001' } } as const
  await Promise.all(Array.from({ length: threads }, () => pool.run(job)))
}

export const cancel = (id: number): Promise<void> | undefined => inProgress.get(id)?.close()

export const shutDown = (): Promise<void> => pool.close()

/** One POST, answered by an MCP server of its own. */
export async function answer({ id, headers, body }: Posted): Promise<Answered> {
  const usages: Promise<ToolCall>[] = []
  const server = createServer(
    publicTools({ pool, limits }, (usage) => usages.push(usage)),
    INSTRUCTIONS,
  )
  // It could only name a call of its own batch, whose reply would then never end.
  server.removeNotificationHandler('notifications/cancelled')
  inProgress.set(id, server)
  try {
    let servedEra: ProtocolEra | undefined
    const handler = createMcpHandler(
      ({ era }) => {
        servedEra = era
        return server
      },
      { keepAliveMs: 0 },
    )
    // The handler refuses a body of another type itself.
    const parsedBody = isJsonContentType(headers['content-type']) ? parseBody(body) : null
    const request = new Request('http://localhost/mcp', { method: 'POST', headers })
    const response = parsedBody instanceof Response ? parsedBody : await handler.fetch(request, { parsedBody })
    const reply = { status: response.status, headers: [...response.headers], body: await response.arrayBuffer() }
    const clientInfo = server.getClientVersion()
    // Revision 2026-07-28 has no `initialize`: a client connects with `server/discover`, and every request names it.
    const opensSession = servedEra === 'modern' ? headers['mcp-method'] === 'server/discover' : clientInfo !== undefined
    const calls = await Promise.all(usages)
    return { ...reply, usage: { client: clientInfo && describeClient(clientInfo), opensSession, calls } }
  } finally {
    inProgress.delete(id)
    await server.close()
  }
}

/** The SDK's schemas list every fault that they find, so what they will look into is kept small. */
function parseBody(body: Uint8Array): unknown {
  const { batchMessages, envelopeCharacters } = HTTP_LIMITS
  try {
    const parsed = JSON.parse(new TextDecoder().decode(body))
    if (Array.isArray(parsed) && parsed.length > batchMessages) {
      return refusal(400, `Invalid Request: a batch may have at most ${batchMessages} messages`, RPC.invalidRequest)
    }
    const envelope = JSON.stringify(parsed, (key, value) =>
      key === 'arguments' ? value instanceof Object && Object.keys(value) : value,
    )
    if (envelope.length <= envelopeCharacters) return parsed
    return tooLarge(
      `Apart from the values of a tool's arguments, the body has more than ${envelopeCharacters} characters`,
    )
  } catch {
    return refusal(400, 'Parse error: Invalid JSON', RPC.parse)
  }
}
