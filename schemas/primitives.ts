import { checksumAddress } from 'viem'
import { z } from 'zod'

export const MAX_UINT256 = 2n ** 256n - 1n

export type Hex = `0x${string}`
export const Hex = z.string().regex(/^0x(?:[0-9a-fA-F]{2})*$/, 'expected 0x and pairs of hex digits') as z.ZodType<
  Hex,
  string
>

export const Bytes32 = z.string().regex(/^0x[0-9a-fA-F]{64}$/, 'expected 0x and 64 hex digits') as z.ZodType<
  Hex,
  string
>

/** Taken in any case and always given back checksummed, so that `===` compares addresses. */
export type Address = Hex
export const Address = z
  .string()
  .regex(/^0x[0-9a-fA-F]{40}$/, { error: 'expected an address: 0x and 40 hex digits', abort: true })
  .overwrite((text) => checksumAddress(text as Hex)) as z.ZodType<Address, string>

/** A uint256 in decimal, which is how amounts and ids look outside the core. */
export const Uint = z
  .string()
  .regex(/^\d{1,78}$/, { error: 'expected a whole number written in digits', abort: true })
  .refine((digits) => digits.length < 78 || BigInt(digits) <= MAX_UINT256, 'expected a number below 2^256')

/** A duration, or a time counted from 1970. */
export const Seconds = z.int().nonnegative()

/** A gain or a loss. */
export const Int = z.string().regex(/^-?\d{1,80}$/)

const AMOUNT_FORMS = 'expected base units as text, like "100000000", or a decimal with its symbol, like "100 USDG"'

/** An amount as a caller writes it. Never a JSON number, which would round past 2^53. */
export const AmountText = z
  .string({ error: ({ input }) => (input === undefined ? undefined : AMOUNT_FORMS) })
  .regex(/^\d{1,78}(?:(?:\.\d{1,78})? [\w.$-]{1,32})?$/, AMOUNT_FORMS)

export const RequestId = z
  .string()
  .regex(/^[ -~]{1,128}$/, 'expected 1 to 128 printable ASCII characters')
  .describe('Your own id. Reuse it to retry: it is never done twice.')

export const Seed = z.union(
  [z.int().nonnegative(), z.string().regex(/^[\w-]{1,80}$/)],
  'expected a whole number or a short word',
)

/** A number in hex, as JSON-RPC writes one. */
export const Quantity = z.string().regex(/^0x[0-9a-f]{1,64}$/, 'expected 0x and hex digits') as z.ZodType<Hex, string>
