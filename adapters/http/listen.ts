import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import { type AddressInfo, isIPv6 } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { TallystickError } from '../../schemas/errors.ts'
import { HTTP_LIMITS } from './limits.ts'

/** How long replies get to leave once the server closes. */
const PARTING_MS = 1000

export type Listening = { origin: string; close(): Promise<void> }

type App = { fetch: Parameters<typeof getRequestListener>[0] }

export const inUrl = (host: string): string => (isIPv6(host) ? `[${host}]` : host)

/** Gives its origin once it listens. `flags` are those by which the user can choose another place. */
export async function bind(server: Server, host: string, port: number, flags: string): Promise<string> {
  await once(server.listen(port, host), 'listening').catch(({ code }) => {
    throw new TallystickError('PORT_UNAVAILABLE', `Port ${port} of ${host} cannot be used (${code}).`, {
      next: `Choose another with ${flags}.`,
    })
  })
  return `http://${inUrl(host)}:${(server.address() as AddressInfo).port}`
}

export async function listen(app: App, host: string, port: number, flags: string): Promise<Listening> {
  const { connectionMs } = HTTP_LIMITS
  const timeouts = { requestTimeout: connectionMs, keepAliveTimeout: connectionMs, connectionsCheckingInterval: 1000 }
  const server = createServer(timeouts, getRequestListener(app.fetch)).setTimeout(connectionMs)
  return {
    origin: await bind(server, host, port, flags),
    async close() {
      const impatience = setTimeout(() => server.closeAllConnections(), PARTING_MS)
      await once(server.close(), 'close')
      clearTimeout(impatience)
    },
  }
}
