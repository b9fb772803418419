import { LAB_LIMITS } from '../../schemas/lab.ts'

const [KIB, MIB] = [2 ** 10, 2 ** 20]
const MOST_UTF8_BYTES_PER_CHARACTER = 3
const ENVELOPE_CHARACTERS = 16 * KIB

export const HTTP_LIMITS = {
  /** The largest input that the lab takes, in its JSON-RPC message. */
  bodyBytes: MOST_UTF8_BYTES_PER_CHARACTER * (LAB_LIMITS.inputCharacters + ENVELOPE_CHARACTERS),
  /** Commas and opening brackets. The lab counts a value as at least 8 characters, and a value has at most two of these. */
  bodyMarks: LAB_LIMITS.inputCharacters / 4 + ENVELOPE_CHARACTERS,
  /** All of a request but the values of its tools' arguments. */
  envelopeCharacters: ENVELOPE_CHARACTERS,
  batchMessages: 16,
  /** What one request and its reply may always hold in memory, and what all may hold between them beyond that. */
  ownBytes: 256 * KIB,
  sharedBytes: 128 * MIB,
  /** With the 15 s of a run, this keeps an answer within the 60 s after which MCP clients give up. */
  queueWaitMs: 30_000,
  /** For a request to arrive whole, and for a connection on which nothing moves. */
  connectionMs: 60_000,
}
