import { RLP } from '@ethereumjs/rlp'
import { createTxFromRLP, type TypedTransaction } from '@ethereumjs/tx'
import { concatBytes } from '@ethereumjs/util'
import type { Hex } from '../../schemas/primitives.ts'
import { toHex, toWord } from '../evm/bytes.ts'
import { ARBOS_61 } from '../evm/nitro.ts'
import { commonOf } from '../evm/rules.ts'
import type { Hardfork } from '../evm/types.ts'
import { decodeRlp, NOT_RLP, type Rlp } from './rlp.ts'

const FIRST_LIST_PREFIX = 0xc0
const BLOB_TYPE = 3
const LEGACY_V_INDEX = 6

/** `sender` is missing without a valid signature, and `chainId` if it is valid on every chain. */
export type Decoded = { tx: TypedTransaction; sender?: Hex; chainId?: bigint }

/** The library's words, without the state of its objects that it appends. */
export const reasonOf = (error: unknown): string =>
  String(Object(error).message)
    .replace(/ \((vm hf|tx type)=.*/s, '')
    .slice(0, 200)

/** It has every transaction type, no gas cap and the largest init code, so it rejects nothing that some fork accepts. */
const MOST_PERMISSIVE_RULE_SET = ARBOS_61

/**
 * Decodes a transaction of any chain, and with no `hardfork` of any fork. Of a blob transaction in its network form, the
 * blobs are dropped unchecked.
 */
export function decodeTransaction(bytes: Uint8Array, hardfork?: Hardfork): Decoded | { fault: string } {
  const prefix = bytes.subarray(0, (bytes[0] ?? 0) < FIRST_LIST_PREFIX ? 1 : 0)
  const outer = decodeRlp(bytes.subarray(prefix.length))
  if (!Array.isArray(outer)) return { fault: NOT_RLP }
  const fields = prefix[0] === BLOB_TYPE && Array.isArray(outer[0]) ? outer[0] : outer
  const chainId = prefix.length > 0 ? numberIn(fields[0]) : chainOfLegacy(numberIn(fields[LEGACY_V_INDEX]))
  try {
    const common = commonOf({ chainId: chainId ?? 1, hardfork: hardfork ?? MOST_PERMISSIVE_RULE_SET })
    const tx = createTxFromRLP(concatBytes(prefix, RLP.encode(fields)), { common })
    return { tx, chainId, sender: senderOf(tx) }
  } catch (error) {
    return { fault: `is not a transaction of ${hardfork ?? 'any fork'}: ${reasonOf(error)}` }
  }
}

const numberIn = (field: Rlp | undefined): bigint =>
  field instanceof Uint8Array && field.length <= 32 ? toWord(field) : 0n

/** EIP-155 */
const chainOfLegacy = (v: bigint): bigint | undefined => (v >= 37n ? (v - 35n) / 2n : undefined)

function senderOf(tx: TypedTransaction): Hex | undefined {
  try {
    return toHex(tx.getSenderAddress().bytes)
  } catch {
    return undefined
  }
}
