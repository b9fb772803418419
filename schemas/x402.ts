import { z } from 'zod'
import { parseJson } from './plain.ts'
import { Address, Bytes32, Uint } from './primitives.ts'

/** x402 headers are base64 of UTF-8 JSON. */
export const encodeHeader = (message: object): string => Buffer.from(JSON.stringify(message)).toString('base64')

/** The message in a header, or nothing if it holds no JSON. */
export const decodeHeader = (header: string): unknown => parseJson(Buffer.from(header, 'base64').toString())

/** A seller's 402. Its offers are read one by one, so that an odd one does not hide a payable one. */
export const Challenge = z.object({
  x402Version: z.literal([1, 2]),
  resource: z.unknown().optional(),
  accepts: z.array(z.record(z.string(), z.unknown())).max(100),
  extensions: z.unknown().optional(),
})
export type Challenge = z.output<typeof Challenge>

export const ExactOffer = z.object({
  scheme: z.literal('exact'),
  network: z.string(),
  amount: Uint,
  asset: Address,
  payTo: Address,
  maxTimeoutSeconds: z.int().positive().optional(),
  extra: z
    .object({
      name: z.string().optional(),
      version: z.string().optional(),
      assetTransferMethod: z.literal('eip3009').optional(),
      paymentFlow: z.enum(['authorization', 'upfront']).optional(),
    })
    .nullish(),
})
export type ExactOffer = z.output<typeof ExactOffer>

/** An EIP-3009 transfer, as it is signed and sent. */
export const Authorization = z.strictObject({
  from: Address,
  to: Address,
  value: Uint,
  validAfter: Uint,
  validBefore: Uint,
  nonce: Bytes32,
})
export type Authorization = z.output<typeof Authorization>

export const Settlement = z.object({ success: z.boolean(), transaction: Bytes32 })
