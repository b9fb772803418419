import { TallystickError } from '../../schemas/errors.ts'
import type { NodeFailure, Rejection } from '../../schemas/questions.ts'

// A node's or a client's error text can quote the RPC URL and its credentials, so only these classes are passed on.

/** A failed request. `kind` is set where the connection itself failed, and `code` where the node sent a JSON-RPC error. */
export class RpcRequestError extends Error {
  override readonly name = 'RpcRequestError'

  constructor(message: string, fields: Omit<ErrorFields, 'message' | 'details'>) {
    super(message)
    Object.assign(this, fields)
  }
}

/** Those of `RpcRequestError`, and of the errors of viem and other EIP-1193 providers. */
export type ErrorFields = {
  kind?: ErrorKind
  name?: unknown
  code?: unknown
  data?: unknown
  message?: unknown
  /** viem keeps the node's own text here. */
  details?: unknown
  status?: number
  headers?: Headers
}

export type ErrorKind =
  | NodeFailure
  /** The node refuses batches of this size. */
  | 'batch_limit'
  /** The batch failed as a whole for another cause, such as one forbidden method or the size of the response. */
  | 'batch_failed'
  /** Anything else, such as a revert or an unknown method: a retry would get the same result. */
  | 'rejected'

const REVERT_CODE = 3
/** EIP-1474's "limit exceeded". Providers also use it for the range of `eth_getLogs`. */
const LIMIT_CODE = -32005
/** dRPC's and Base's. */
const BATCH_LIMIT_CODES: unknown[] = [31, -32014]
const RATE_LIMIT = /rate.?limit|per second/i
const TOO_MANY_REQUESTS = /too many requests|request (count|rate)/i
const INTERNAL_ERROR = /^internal error/i
const SEND_METHOD = 'eth_sendRawTransaction'
/** By name, the errors with which viem reports a request that got no response. */
const VIEM_ERRORS = new Map<unknown, ErrorKind>([
  ['HttpRequestError', 'unreachable'],
  ['WebSocketRequestError', 'unreachable'],
  ['SocketClosedError', 'unreachable'],
  ['TimeoutError', 'no_response'],
])
const UNKNOWN_BLOCK = /(header|block)( for hash)? not found|unknown block/i
const PRUNED_STATE =
  /missing trie node|historical state|pruned|metadata is not found|state .{0,200}(not available|no longer)/i

/** The start of the node's text. A longer one holds data, not a cause. */
export function getErrorText(error: unknown): string {
  const { message, details = message }: ErrorFields = Object(error)
  return String(details).slice(0, 1000)
}

export function classifyError(error: unknown, method?: string): ErrorKind {
  if (error instanceof TallystickError) return (error.details?.failure as NodeFailure | undefined) ?? 'rejected'
  const { kind, name, code, status }: ErrorFields = Object(error)
  const text = getErrorText(error)
  if (kind) return kind
  // A contract chooses its revert reason, which may read like any of the causes below.
  if (code === REVERT_CODE || text.startsWith('execution reverted')) return 'rejected'
  // Codes and statuses come before the text, which is worded in many ways.
  if (BATCH_LIMIT_CODES.includes(code)) return 'batch_limit'
  if (status === 429 || code === 429 || RATE_LIMIT.test(text)) return 'rate_limited'
  if (status === 413 || /\bbatch/i.test(text)) return 'batch_limit'
  if (TOO_MANY_REQUESTS.test(text) || (code === LIMIT_CODE && method !== 'eth_getLogs')) return 'rate_limited'
  if (PRUNED_STATE.test(text)) return 'state_pruned'
  if (UNKNOWN_BLOCK.test(text)) return 'lagging'
  // For a transaction, this is how a Nitro sequencer refuses one that it screens.
  if (INTERNAL_ERROR.test(text) && method !== SEND_METHOD) return 'server_error'
  if (status === undefined) return VIEM_ERRORS.get(name) ?? 'rejected'
  return status > 500 || status === 408 || (status === 500 && typeof code !== 'number') ? 'server_error' : 'rejected'
}

/** The cause to report for a request that failed for good, if it is one that the caller can act on. */
export function findNodeFailure(error: unknown): NodeFailure | undefined {
  const kind = classifyError(error)
  return kind === 'rejected' || kind === 'batch_limit' || kind === 'batch_failed' ? undefined : kind
}

/** The texts of geth, Nitro and Anvil. */
const REJECTIONS: [Rejection['cause'], RegExp][] = [
  ['insufficient_funds', /insufficient funds/i],
  ['fee_too_low', /underpriced|less than block base fee|fee.{0,20}too low/i],
  ['fee_too_high', /exceeds the configured cap/i],
  ['gas_too_low', /intrinsic gas too low|floor data gas/i],
  ['gas_too_high', /exceeds block gas limit|gas( limit)? too high|gas limit reached/i],
  ['too_large', /oversized data/i],
  ['nonce_too_high', /nonce too high/i],
  ['invalid_signature', /invalid (sender|chain ?id)/i],
  ['internal_error', INTERNAL_ERROR],
]
/** These are also what a node says when it gets a transaction for the second time. */
const DUPLICATE = /already (known|imported)|known transaction|nonce too low/i

/** Why the node refused `eth_sendRawTransaction`, unless it did not respond or `error` may mean that it has the transaction. */
export function findRejection(error: unknown): Rejection | undefined {
  const { code, status = 200 }: ErrorFields = Object(error)
  const text = getErrorText(error)
  const kind = classifyError(error, SEND_METHOD)
  if (DUPLICATE.test(text) || kind === 'unreachable' || kind === 'no_response' || kind === 'deadline') return undefined
  const cause =
    kind === 'rate_limited' || kind === 'server_error'
      ? kind
      : REJECTIONS.find(([, pattern]) => pattern.test(text))?.[0]
  // viem gives -1 to a failure that has no code of the node's.
  const rpcCode = Number.isSafeInteger(code) && code !== -1 ? Number(code) : undefined
  if (!cause && rpcCode === undefined && status < 400) return undefined
  return { cause: cause ?? 'other', ...(rpcCode !== undefined && { rpcCode }), ...(status >= 400 && { status }) }
}
