import { Agent, request } from 'node:http'
import { json } from 'node:stream/consumers'
import type { Provider } from '../../engine/provider.ts'

type Call = { method: string; params?: unknown }
type Reply = { id: number; result?: unknown; error?: { message: string } }

const PATIENCE_MS = 500
export const NO_REPLY = new Error('The node did not reply in time.')

export type BatchingProvider = Provider & {
  batch(calls: Call[]): Promise<unknown[]>
  /** Throws `NO_REPLY` after half a second. */
  requestOrGiveUp(call: Call): Promise<unknown>
}

/** JSON-RPC on open connections with nothing in between, which is the quickest way to reach Anvil from Node. */
export function keepAliveClient(url: string): BatchingProvider {
  const agent = new Agent({ keepAlive: true })
  const post = (body: unknown, timeout?: number): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', agent, timeout, headers: { 'content-type': 'application/json' } }
      const sending = request(url, options, (response) => resolve(json(response))).on('error', reject)
      if (timeout) sending.on('timeout', () => sending.destroy(NO_REPLY))
      sending.end(JSON.stringify(body))
    })
  const envelope = ({ method, params = [] }: Call, id: number) => ({ jsonrpc: '2.0', id, method, params })
  const unwrap = (reply: unknown): unknown => {
    const { result, error } = reply as Reply
    if (error) throw Object.assign(new Error(error.message), error)
    return result
  }
  return {
    request: (call) => post(envelope(call, 1)).then(unwrap),
    requestOrGiveUp: (call) => post(envelope(call, 1), PATIENCE_MS).then(unwrap),
    batch: async (calls) => ((await post(calls.map(envelope))) as Reply[]).sort((a, b) => a.id - b.id).map(unwrap),
  }
}
