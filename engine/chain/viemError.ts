import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'
import type * as Viem from 'viem'
import { RpcCode, RpcError } from './rpcError.ts'

/** viem has no class for these codes, and sends the request again unless the error is already one of its own. */
const UNKNOWN_TO_VIEM: number[] = [RpcCode.reverted, RpcCode.noReceiptYet]

let loading: Promise<Pick<typeof Viem, 'BaseError'> | undefined> | undefined

/** The installed viem, which the caller shares, and not the copy in our bundle. Only this one small module loads. */
async function loadBaseError(): Promise<Pick<typeof Viem, 'BaseError'>> {
  const manifest = pathToFileURL(createRequire(import.meta.url).resolve('viem/package.json'))
  return import(new URL('_esm/errors/base.js', manifest).href)
}

/** The same code, message and data, in a form that viem takes as final. */
export async function finalForViem(error: unknown): Promise<unknown> {
  if (!(error instanceof RpcError && UNKNOWN_TO_VIEM.includes(error.code))) return error
  // A program that bundles us may have no viem on disk, and must still get its revert.
  loading ??= loadBaseError().catch(() => undefined)
  const viem = await loading
  const { name, message, code, data } = error
  return viem ? Object.assign(new viem.BaseError(message, { details: message }), { name, message, code, data }) : error
}
