import { getAddress } from 'viem'
import { z } from 'zod'
import { Address, AmountText } from './primitives.ts'

/** Capitals are a checksum, and the only guard against a slip in typing where money goes. */
const Recipient = z
  .string()
  .refine(
    (text) => !/^0x(?=.*[a-f])(?=.*[A-F])[0-9a-fA-F]{40}$/.test(text) || getAddress(text.toLowerCase()) === text,
    'its capitals do not match its checksum, so it has a slip in it; copy it again',
  )
  .pipe(Address)

export const WithdrawInput = z.strictObject({
  to: Recipient.describe('Where to send it.'),
  token: z.string().max(42).describe('ETH, or a symbol or address.'),
  amount: AmountText.optional().describe('Default: all of it, less the gas if it is ETH.'),
})
