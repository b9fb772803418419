import { TallystickError } from '../../schemas/errors.ts'
import { toHex } from '../evm/bytes.ts'
import { InvalidTransactionError } from '../evm/errors.ts'
import type { Outcome } from '../evm/types.ts'

/** From EIP-1474, EIP-1193 and EIP-7966. -32603 is missing on purpose: viem would send the request again. */
export const RpcCode = {
  reverted: 3,
  noReceiptYet: 4,
  unauthorized: 4100,
  failed: -32000,
  notFound: -32001,
  rejected: -32003,
  unknownMethod: -32601,
  invalidParams: -32602,
} as const

/** An EIP-1193 error. Its messages use geth's phrases, which is how viem and ethers tell one failure from another. */
export class RpcError extends Error {
  override readonly name = 'RpcError'
  readonly code: number
  readonly data: unknown

  constructor(code: number, message: string, { data, cause }: { data?: unknown; cause?: unknown } = {}) {
    super(message, cause === undefined ? undefined : { cause })
    this.code = code
    this.data = data
  }
}

export const rejected = (message: string): RpcError => new RpcError(RpcCode.rejected, message)

export function executionError({ status, returnData, haltReason }: Outcome): RpcError {
  if (status === 'halt') return new RpcError(RpcCode.failed, `execution halted: ${haltReason}`)
  const reason = revertReason(Buffer.from(returnData))
  return new RpcError(RpcCode.reverted, `execution reverted${reason && `: ${reason}`}`, { data: toHex(returnData) })
}

/** The text of an `Error(string)`, as Solidity lays one out. */
function revertReason(data: Buffer): string {
  if (data.length < 68 || data.readUInt32BE(0) !== 0x08c379a0) return ''
  return data.toString('utf8', 68, 68 + data.readUInt32BE(64))
}

export function toRpcError(error: unknown): unknown {
  if (error instanceof InvalidTransactionError) return new RpcError(RpcCode.rejected, error.message, { cause: error })
  if (!(error instanceof TallystickError)) return error
  return new RpcError(RpcCode.failed, error.message, { data: error.toJSON(), cause: error })
}
