import { z } from 'zod'
import { Bytes32, Hex, Quantity, Uint } from './primitives.ts'

/**
 * Exactly the state that one run on a fork read, cached or not: enough to run it again with no node. Keys are
 * lower case, and canonical JSON sorts them. Code is named by hash, since the ledger stores it once.
 */
export const Witness = z.strictObject({
  /** `null` is an account that does not exist. */
  accounts: z.record(Hex, z.strictObject({ nonce: Uint, balance: Uint, codeHash: Bytes32 }).nullable()),
  slots: z.record(Hex, z.record(Quantity, Quantity)),
  blockHashes: z.record(Uint, Bytes32),
})
export type Witness = z.output<typeof Witness>
