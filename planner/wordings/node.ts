import type { NodeFailure, Rejection } from '../../schemas/questions.ts'
import { again } from './wording.ts'

/** What happened and the next step, for each `details.failure` of `UNAVAILABLE`. */
export const NODE_FAILURES: Record<NodeFailure, [string, string]> = {
  unreachable: ['The node did not answer, or its answer made no sense.', 'Check the RPC URL and try again.'],
  no_response: ['The node did not answer in time.', 'Try again, or use another node.'],
  deadline: ['The call timed out, or was aborted, before the node answered.', 'Try again with a larger timeoutMs.'],
  rate_limited: ['The node is rate limiting requests.', 'Try again later, or use a node with a higher rate limit.'],
  server_error: ['The node keeps answering with a server error.', 'Try again later, or use another node.'],
  lagging: ['The node lacks a block that is known to exist.', 'Try again once it has caught up, or use another node.'],
  state_pruned: ['The node no longer has the state of the block that was read.', 'Try again, or use an archive node.'],
}

const REJECTION_CAUSES: Record<Rejection['cause'], string> = {
  insufficient_funds: 'insufficient funds for gas and value',
  fee_too_low: 'it is underpriced, with a fee below the base fee or the minimum that the node takes',
  fee_too_high: "its fee exceeds the node's configured cap",
  gas_too_low: 'its gas limit is too low for its intrinsic gas',
  gas_too_high: "its gas limit exceeds the chain's maximum",
  too_large: 'its data is oversized',
  nonce_too_high: 'its nonce is too high for that node',
  invalid_signature: 'its sender or chain id is invalid',
  internal_error: 'internal error, which is also how a Nitro sequencer refuses a transaction that it screens',
  rate_limited: 'it is rate limiting requests',
  server_error: 'it answers with a server error',
  other: 'a cause that tallystick does not recognize',
}

export function describeRejection({ cause, rpcCode, status }: Rejection): string {
  const codes = [rpcCode !== undefined && `JSON-RPC error ${rpcCode}`, status && `HTTP ${status}`].filter(Boolean)
  return `${REJECTION_CAUSES[cause]}${codes.length > 0 ? ` (${codes.join(', ')})` : ''}`
}

export function getRejectionRemedy({ cause }: Rejection, id: string): string {
  if (cause === 'insufficient_funds') return `Send the wallet some ETH. ${again(id)} afterwards.`
  if (cause === 'fee_too_low') return `${again(id)}, which reprices it if fees have risen.`
  if (cause === 'rate_limited' || cause === 'server_error') return `${again(id)} later, or on another node.`
  return `${again(id)} on another node, or have the owner run \`tallystick do cancel_transaction\`.`
}
