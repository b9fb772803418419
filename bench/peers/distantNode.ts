import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

type Call = { id: unknown; method: string }

export type DistantNode = {
  url: string
  /** The HTTP requests, and the calls in them, since the last look. */
  takeCounts(): { trips: number; calls: number }
  stop(): Promise<void>
}

/** A proxy that adds a delay to every round trip, and acts as if the node lacked some methods. */
export async function distantNode(target: string, delayMs: number, lacks: string[] = []): Promise<DistantNode> {
  let counts = { trips: 0, calls: 0 }
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as Call | Call[]
    const calls = [body].flat()
    counts = { trips: counts.trips + 1, calls: counts.calls + calls.length }
    const passed = calls.map((call) => (lacks.includes(call.method) ? { ...call, method: 'not_offered' } : call))
    await sleep(delayMs)
    const headers = { 'content-type': 'application/json' }
    const reply = await fetch(target, {
      method: 'POST',
      headers,
      body: JSON.stringify(Array.isArray(body) ? passed : passed[0]),
    })
    response.writeHead(200, headers).end(await reply.text())
  })
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    takeCounts() {
      const taken = counts
      counts = { trips: 0, calls: 0 }
      return taken
    },
    async stop() {
      server.closeAllConnections()
      await new Promise((resolve) => server.close(resolve))
    },
  }
}
