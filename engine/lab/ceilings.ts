export const BLOCK_GAS_LIMIT = 30_000_000n
export const TRANSACTION_GAS_LIMIT = 110_000_000n
export const DEFAULT_GAS_LIMIT = 1_000_000n
export const MAX_CODE_BYTES = 24_576
export const MAX_TRACE_STEPS = 10_000
/** EIP-7928 allows a block access list one item for this much of the block's gas limit. */
export const GAS_PER_ACCESS_ITEM = 2_000n

/** What one call may use. The two kinds of memory come to 256 MB. */
export const CALL_BOUNDS = { timeoutMs: 15_000, heapMb: 128, wasmMb: 128, queuedCalls: 256 }

/** In characters of compact JSON. */
export const REPLY_BOUNDS = {
  listCharacters: 32_768,
  /** Room for `MAX_TRACE_STEPS` ordinary steps, and for a page that the caller sized. */
  longListCharacters: 2 ** 22,
  /** The largest code that can be deployed on Ethereum, as hex. */
  stringCharacters: 2 + 2 * 65_536,
}
