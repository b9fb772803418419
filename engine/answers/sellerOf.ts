import type { PayInput, Reply } from '../../schemas/pay.ts'
import type { Ports } from '../ports.ts'
import type { Gateway } from './gateway.ts'
import { describeReply, httpSeller } from './httpSeller.ts'
import type { Seller } from './purchase.ts'

/** The seller that an intent names, with replies that fit in a result. With `gateway`, it is reached signed in. */
export async function sellerOf(order: PayInput, fetch: Ports['fetch'], gateway?: Gateway): Promise<Seller<Reply>> {
  const { url, headers, body, tool, method = body === undefined ? 'GET' : 'POST' } = order
  if (tool) return (await import('./mcpSeller.ts')).remoteToolSeller(fetch, order, tool)
  const seller = httpSeller(gateway?.fetch ?? fetch, { method, url, headers, body }, { isGateway: !!gateway })
  return {
    ...seller,
    async send(payment, signal) {
      const exchange = await seller.send(payment, signal)
      const reply = describeReply(exchange.reply)
      return { ...exchange, reply: gateway && reply.body ? { ...reply, body: gateway.redact(reply.body) } : reply }
    },
  }
}
