import { z } from 'zod'

const count = z.int().positive()
const YEAR = 366 * 86_400
const seconds = count.max(YEAR)
const status = z.int().min(200).max(599)

const timing = {
  skip: z.int().nonnegative().optional().describe('How many matching calls go through unharmed first. Default: 0.'),
  times: z
    .union([count, z.literal('always')])
    .optional()
    .describe('How many matching calls it then strikes. Default: 1.'),
}

const method = z.string().min(1).max(100).optional().describe('Only calls to the node with this JSON-RPC method.')
const event = z.string().min(1).max(100).optional().describe('Only ledger writes with this event, such as `Signed`.')
const service = {
  url: z.string().min(1).max(2000).optional().describe('Only requests whose URL contains this, such as `rates`.'),
  paid: z.boolean().optional().describe('Only requests that carry a payment, or only those that do not.'),
}
const wire = { method, ...service }

const fault = <const Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, what: string, shape: Shape) =>
  z.strictObject({ kind: z.literal(kind), ...shape, ...timing }).describe(what)

/** Something that goes wrong between an engine and its node, services, ledger or clock. */
export const Fault = z
  .discriminatedUnion('kind', [
    fault('lose-request', 'The request never arrives, and the caller gets an error.', wire),
    fault('lose-reply', 'The request is carried out, and the caller gets an error.', wire),
    fault('late-request', 'The caller gets an error, and the request is carried out later.', { ...wire, seconds }),
    fault('late-reply', 'The reply takes this long to arrive.', { ...wire, seconds }),
    fault('duplicate', 'The request is carried out twice, and the caller gets the second reply.', wire),
    fault('http-error', 'The request is turned away with a status such as 429.', { ...wire, status: status.min(400) }),

    fault('lag', 'The node answers a read as it would have this many blocks ago.', { method, blocks: count }),
    fault('cap-logs', 'The node refuses a log query over more blocks than this.', { blocks: count }),
    fault('rate-limit', 'The node answers every request with HTTP 429 for this long.', {
      method,
      seconds,
      retryAfter: seconds.optional().describe('The Retry-After header of those responses, in seconds.'),
    }),
    fault('prune-state', 'The node has no state that is older than this many blocks.', { blocks: count }),
    fault('reject-transaction', 'The node refuses a transaction with this error text.', {
      message: z.string().min(1).max(1000),
    }),
    fault('absurd-fee', 'The node reports this base fee in its block headers.', { gwei: count }),
    fault('drop-transaction', 'The node accepts a transaction and forgets it.', {}),
    fault('underpriced', 'The node refuses a transaction for its fee.', {}),
    fault('false-error', 'The node accepts a transaction and says that its nonce is used.', {}),
    fault('take-nonce', 'Another holder of the key gets a transaction with the same nonce in first.', {}),

    fault('false-status', 'The service does its work, then answers with this status alone.', { ...service, status }),
    fault('false-success', 'The service answers 200 and does nothing.', service),
    fault('wrong-numbers', 'Each amount in a JSON reply is this percentage of the truth.', {
      ...service,
      percent: z.int().nonnegative().max(1_000_000),
    }),

    fault('disk-full', 'A write to the ledger fails.', { event }),
    fault('lose-commit', 'A write to the ledger is kept, and reported as failed.', { event }),
    fault('clock-jump', "The engine's clock steps by this much, and the chain's does not.", {
      ...wire,
      event,
      seconds: z.int().min(-YEAR).max(YEAR),
    }),
    fault('crash', 'The process dies at a call to its node, a service or its ledger.', {
      ...wire,
      event,
      when: z.enum(['before', 'after']).optional().describe('Whether the call was carried out. Default: after.'),
    }),
  ])
  .refine(
    ({ method, url, paid, event }: Aim) => [method, url ?? paid, event].filter((aim) => aim !== undefined).length < 2,
    'a fault aims at the node (method), a service (url, paid) or the ledger (event): name one of them',
  )
export type Fault = z.output<typeof Fault>

/** The fields that narrow which calls a fault strikes. */
export type Aim = { kind: string; method?: string; url?: string; paid?: boolean; event?: string }
