import { unescape as decodePercent } from 'node:querystring'
import { parseJson } from '../../schemas/plain.ts'
import { readBody } from '../answers/readBody.ts'
import type { Ports } from '../ports.ts'
import { classifyError, RpcRequestError } from './classifyError.ts'
import type { Connection, Outcome, RpcRequest } from './transport.ts'

/** Robinhood Chain's public node accepts 60 and refuses 70. */
const MAX_BATCH_SIZE = 50
const MAX_CONCURRENT_BATCHES = 8
const RPC_TIMEOUT_MS = 15_000
const MAX_REPLY_BYTES = 10 * 2 ** 20

type Reply = { id?: unknown; result?: unknown; error?: unknown }

/** JSON-RPC over HTTP, with one attempt for each call of `send`. */
export function createHttpConnection(rpcUrl: string, fetch: Ports['fetch']): Connection {
  const url = new URL(rpcUrl)
  const headers = new Headers({ 'content-type': 'application/json' })
  if (url.username || url.password) {
    headers.set(
      'authorization',
      `Basic ${Buffer.from(decodePercent(`${url.username}:${url.password}`)).toString('base64')}`,
    )
    Object.assign(url, { username: '', password: '' })
  }
  let nextId = 1

  async function send(requests: RpcRequest[], cancellation: AbortSignal): Promise<Outcome[]> {
    const calls = requests.map(({ method, params }) => ({ jsonrpc: '2.0', id: nextId++, method, params }))
    // Some nodes accept no batch at all.
    const body = JSON.stringify(calls.length === 1 ? calls[0] : calls)
    const timeout = new AbortController()
    const timer = setTimeout(() => timeout.abort(), RPC_TIMEOUT_MS)
    try {
      const signal = AbortSignal.any([cancellation, timeout.signal])
      const response = await fetch(url.href, { method: 'POST', headers, body, signal })
      const content = await readBody(response, MAX_REPLY_BYTES)
      return matchReplies(calls, response, content && parseJson(content.toString()))
    } catch {
      const error = new RpcRequestError('The node did not respond.', {
        kind: timeout.signal.aborted ? 'no_response' : 'unreachable',
      })
      return requests.map(() => ({ error }))
    } finally {
      clearTimeout(timer)
    }
  }

  return { maxBatchSize: MAX_BATCH_SIZE, maxConcurrentBatches: MAX_CONCURRENT_BATCHES, send }
}

/** A node may answer a batch in any order, in part, or with one error for all of it, under any HTTP status. */
function matchReplies(calls: { id: number }[], { status, headers }: Response, content: unknown): Outcome[] {
  const replies: Reply[] = (Array.isArray(content) ? content.slice(0, calls.length) : [content]).map(Object)
  const repliesById = new Map(replies.map((reply) => [String(reply.id), reply]))
  const createError = (fields: unknown): RpcRequestError => {
    const { code, data, message = fields } = Object(fields)
    const text = typeof message === 'string' ? message : `The node sent no JSON-RPC response (HTTP ${status}).`
    return new RpcRequestError(text, { code, data, status, headers })
  }
  const sharedError = (): RpcRequestError => {
    const error = createError(replies.find((reply) => reply.error)?.error)
    const mayPassAlone = calls.length > 1 && classifyError(error) === 'rejected'
    return mayPassAlone ? Object.assign(error, { kind: 'batch_failed' }) : error
  }
  return calls.map(({ id }) => {
    const reply = repliesById.get(String(id))
    if (reply?.error) return { error: createError(reply.error) }
    return reply && 'result' in reply ? { result: reply.result } : { error: sharedError() }
  })
}
