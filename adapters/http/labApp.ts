import type { HttpBindings } from '@hono/node-server'
import { Hono } from 'hono'
import { labOperations } from '../../engine/labOperations.ts'
import manifest from '../../package.json' with { type: 'json' }
import { readBody, shareMemory } from './allowance.ts'
import { onlyAt } from './hosts.ts'
import type * as mcpTasks from './mcpThread.ts'
import type { Metrics } from './metrics/startMetrics.ts'
import { overloaded, RPC, refusal } from './refusal.ts'
import type { Thread } from './threads.ts'

const MCP_HEADERS = ['accept', 'content-type', 'mcp-protocol-version', 'mcp-method', 'mcp-name']
/** Made once, since an error for each request would cost a stack trace. */
const OVER = new Error('The exchange is over.')
const HEALTH = {
  status: 'ok',
  service: manifest.name,
  version: manifest.version,
  tools: labOperations.map(({ tool }) => tool),
}

type Parts = { allowedHosts: string[]; mcp: Thread<typeof mcpTasks>; metrics?: Metrics }

/** The public port. It moves bytes and never looks into them. */
export function labApp({ allowedHosts, mcp, metrics }: Parts): Hono<{ Bindings: HttpBindings }> {
  const allowanceUntil = shareMemory()
  let lastId = 0

  return new Hono<{ Bindings: HttpBindings }>()
    .use(onlyAt(allowedHosts, "The server's operator can add its name to MCP_ALLOWED_HOSTS."))
    .get('/healthz', ({ json }) => json(HEALTH))
    .post('/mcp', async ({ req, env }) => {
      // Behind a proxy, the last address is the one that the proxy itself saw.
      const ip = req.header('x-forwarded-for')?.split(',').at(-1)?.trim() || env.incoming.socket.remoteAddress
      const over = whenOver(env)
      const allows = allowanceUntil(over)
      const body = await readBody(env.incoming, allows)
      if (!(body instanceof Uint8Array)) return body
      over.throwIfAborted()

      const id = ++lastId
      const headers = Object.fromEntries(Object.entries(req.header()).filter(([name]) => MCP_HEADERS.includes(name)))
      const cancel = (): void => void mcp.run('cancel', id).catch(() => {})
      over.addEventListener('abort', cancel)
      const { usage, ...reply } = await mcp.run('answer', { id, headers, body }, [body.buffer])
      over.removeEventListener('abort', cancel)
      metrics?.record({ ip, userAgent: req.header('user-agent') }, usage)

      if (!allows(reply.body.byteLength)) return overloaded()
      return new Response(new Uint8Array(reply.body), { status: reply.status, headers: reply.headers })
    })
    .all('/mcp', () => refusal(405, 'Method Not Allowed', RPC.refused, { Allow: 'POST' }))
    .notFound(() => refusal(404, 'There is nothing here. MCP is at /mcp.'))
    .onError((error, { env }) => {
      if (!env.incoming.socket.destroyed) console.error(error)
      return refusal(500, 'Internal server error', RPC.internal)
    })
}

/** Aborts when the reply has left or the client has. A pipelined reply that waits its turn hears only from the socket. */
function whenOver({ incoming: { socket }, outgoing }: HttpBindings): AbortSignal {
  const over = new AbortController()
  const end = (): void => {
    socket.off('close', end)
    over.abort(OVER)
  }
  socket.setMaxListeners(0).once('close', end)
  outgoing.once('close', end)
  return over.signal
}
