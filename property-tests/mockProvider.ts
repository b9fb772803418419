import type { Provider } from '../engine/provider.ts'

// The HTTP behaviour of hosted RPC providers.

export type Call = { id: unknown; method: string; params?: unknown }
export type BatchLimit = { size: number; provider: 'drpc' | 'base' | 'geth' }

export const createErrorReply = (id: unknown, code: unknown, message: string, data?: unknown): object => ({
  jsonrpc: '2.0',
  id,
  error: { code, message, data },
})

/** How the provider refuses `calls`, if they are more than its limit. */
export function refuseBatch(calls: Call[], { size, provider }: BatchLimit): Response | undefined {
  if (calls.length <= size) return undefined
  if (provider === 'base') return Response.json(createErrorReply(null, -32014, `maximum ${size} calls in 1 batch`))
  if (provider === 'geth') return Response.json([createErrorReply(calls[0]?.id, -32600, 'batch too large')])
  const message = `Batch of more than ${size} requests are not allowed on free tier`
  return Response.json(
    calls.map(({ id }) => createErrorReply(id, 31, message)),
    { status: 500 },
  )
}

/** Answers a request body from `node`. An error that has an HTTP status, or no code, fails the whole request. */
export async function answerJsonRpc(node: Provider, body: Call | Call[]): Promise<Response> {
  const answerCall = ({ id, method, params }: Call): Promise<object> =>
    node.request({ method, params }).then(
      (result) => ({ jsonrpc: '2.0', id, result: result ?? null }),
      (error) =>
        typeof error.code === 'number'
          ? createErrorReply(id, error.code, error.message, error.data)
          : Promise.reject(error),
    )
  try {
    return Response.json(Array.isArray(body) ? await Promise.all(body.map(answerCall)) : await answerCall(body))
  } catch (error) {
    const { status, headers } = Object(error)
    if (status) return new Response(null, { status, headers })
    throw error
  }
}
