import type { MessagePort } from 'node:worker_threads'
import { TallystickError } from '../../../schemas/errors.ts'
import type { JsonObject } from '../../../schemas/plain.ts'
import type { Provider } from '../../provider.ts'

// What passes between the main thread and a worker. An error loses its class on the way, so it travels as data.

type Fault = {
  code?: string | number
  message: string
  next?: string
  details?: JsonObject
  retryable?: boolean
  /** What classifies a provider's error beside `code`: the transport's `kind`, the HTTP `status` and viem's `details`. */
  rpcFields?: object
}

export type Settled<Value> = { value: Value } | { fault: Fault }

export async function settle<Value>(act: () => Promise<Value>): Promise<Settled<Value>> {
  try {
    return { value: await act() }
  } catch (error) {
    const { code, message, kind, status, details } = Object(error)
    if (!(error instanceof TallystickError)) {
      // A provider's error can hold values that `postMessage` cannot clone.
      const entries = Object.entries({ kind, status, details }).filter(([, value]) => value !== Object(value))
      return { fault: { code, message: String(message), rpcFields: Object.fromEntries(entries) } }
    }
    const { next, retryable } = error
    return { fault: { code, message: error.message.slice(0, -next.length - 1), next, details, retryable } }
  }
}

export function unwrap<Value>(settled: Settled<Value>): Value {
  if ('value' in settled) return settled.value
  const { code, message, next, rpcFields, ...facts } = settled.fault
  if (next === undefined) throw Object.assign(new Error(message), { code }, rpcFields)
  throw new TallystickError(`${code}`, message, { next, ...facts })
}

/** All that a worker may ask of a node. Nothing here signs or sends. */
const READS = /^(?:eth_get\w+|eth_createAccessList|eth_call|debug_traceCall)$/

type Question = { id: number; request: Parameters<Provider['request']>[0] }

export function serveProvider(port: MessagePort, provider: Provider): void {
  port.on('message', async ({ id, request }: Question) => {
    const reply = await settle(async () => {
      if (!READS.test(request.method)) throw Object.assign(new Error('The lab only reads.'), { code: -32601 })
      return provider.request(request)
    })
    port.postMessage({ id, reply })
  })
}

export function providerOver(port: MessagePort): Provider {
  const waiting = new Map<number, (reply: Settled<unknown>) => void>()
  let lastId = 0
  port.on('message', ({ id, reply }: { id: number; reply: Settled<unknown> }) => {
    waiting.get(id)?.(reply)
    waiting.delete(id)
  })
  return {
    request: (request) =>
      new Promise<Settled<unknown>>((resolve) => {
        waiting.set(++lastId, resolve)
        port.postMessage({ id: lastId, request } satisfies Question)
      }).then(unwrap),
  }
}
