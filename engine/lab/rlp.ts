import { type NestedUint8Array, RLP } from '@ethereumjs/rlp'

export type Rlp = Uint8Array | NestedUint8Array

const MAX_DEPTH = 8

const isShallow = (item: Rlp, room: number): boolean =>
  !Array.isArray(item) || (room > 0 && item.every((child) => isShallow(child, room - 1)))

/** Nothing if the bytes are not one whole RLP item, or nest deeper than any structure of the protocol. */
export function decodeRlp(bytes: Uint8Array): Rlp | undefined {
  try {
    // The decoder slices at every level, and only a Buffer's slices are not copies.
    const item = RLP.decode(Buffer.from(bytes))
    return bytes.length > 0 && isShallow(item, MAX_DEPTH) ? item : undefined
  } catch {
    return undefined
  }
}

export const NOT_RLP = `is not whole RLP, or nests deeper than ${MAX_DEPTH} lists`
