import { WORDINGS } from '../../planner/refusals.ts'
import type { Wording } from '../../planner/wordings/wording.ts'

/** Codes whose words are made where they are thrown. A test holds this list to the source. */
export const OTHER_CODES: Record<string, string> = {
  INVALID_INPUT: 'A field, flag or file is wrong. The message names the field or line.',
  INVALID_LIMIT: 'A `GAGE_MAX_*` variable is not an amount.',
  INVALID_KEY: 'The key file or variable does not hold a private key.',
  KEY_FILE_UNREADABLE: 'The key file cannot be read.',
  KEY_FILE_UNSAFE: 'Others could read or replace the key file.',
  UNKNOWN_NETWORK: 'The network is neither a bundled one nor a file.',
  NOT_CONFIRMED: 'A command that asks first was not told yes.',
  PORT_UNAVAILABLE: 'The port is taken or not allowed.',
  ENGINE_CLOSED: 'The engine was closed.',
  AGENT_FAILED: '`assertAgent` found a run in which the agent fails, and wrote it as a scenario.',
  SIGNATURE_LIVE: 'An exported incident would hold a signature that can still be spent.',
  LEDGER_CORRUPT: 'The ledger is damaged, and nothing is signed on it.',
  LEDGER_UNAVAILABLE: 'The ledger cannot be read or written now. Repeat the request with its id.',
  LEDGER_MISMATCH: "The ledger is another wallet's or another sandbox's.",
  LEDGER_TOO_NEW: 'A later version wrote the ledger.',
  LEDGER_IN_USE: 'Another sandbox has changed this ledger.',
  REPLAY_MISMATCH: 'An event does not follow from the recorded answers.',
  WITNESS_INCOMPLETE: 'A run read state that its record lacks.',
  INVALID_TRANSACTION: "The chain's rules refuse the transaction.",
  FORK_STATE_GONE: 'The node has pruned the state of that block. Use a newer block or an archive node.',
}

export const LAB_CODES: Record<string, string> = {
  invalid_input: 'A field is wrong, or does not go with another.',
  invalid_address: 'Not 40 hex digits.',
  invalid_bytecode: 'Not hex.',
  invalid_data: 'Not hex.',
  invalid_value: 'Not an amount that fits, or more than the sender has.',
  invalid_nonce: 'Not a whole number below 2^64.',
  invalid_gas_limit: 'Not a whole number above 0.',
  invalid_storage: 'A slot or value is not up to 32 bytes of hex.',
  invalid_header: 'A header field is not a decimal number below 2^64.',
  invalid_transaction: 'A signed transaction cannot be decoded.',
  invalid_abi: 'An ABI item cannot be read.',
  bytecode_too_large: "The code is past the lab's ceiling.",
  gas_limit_too_high: "The gas is past the lab's ceiling.",
  input_too_large: 'The input is too long or too deeply nested.',
  trace_too_long: 'The trace has too many steps.',
  unsupported_hardfork: 'The lab does not run that fork.',
  unknown_eip: 'That EIP cannot be added to a fork.',
  unsupported_eip: 'The fork lacks something that the input needs.',
  slot_not_available: 'The fork has no slot numbers.',
  bal_not_available: 'The fork has no block access lists.',
  block_not_found: 'The node has no such block.',
  transaction_not_found: 'The node has no such mined transaction.',
  execution_failed: 'The EVM itself failed.',
  execution_timeout: 'The run took too long, and was stopped.',
  out_of_memory: 'The run needed too much memory, and was stopped.',
  request_cancelled: 'The caller left.',
  server_busy: 'Too many calls are waiting. Try again.',
  server_shutdown: 'The server is stopping. Try again.',
  worker_failed: 'A worker failed.',
}

/** Stands in for any detail, be it text, a list or an amount, and prints as a gap. */
const GAP = Object.assign(['…'], { raw: '0', decimals: 0, symbol: '…', replaceAll: () => '…', startsWith: () => false })

const RARE_DETAILS: PropertyKey[] = ['notRepriced', 'replacedBy', 'rejection', 'failure']

/** Each refusal in its own words, with gaps for its details. */
export function refusals(): [code: string, words: string, retryable: boolean][] {
  return Object.entries(WORDINGS).map(([code, word]) => {
    const [happened, next, retryable = false] = (word as (details: object) => Wording)(
      new Proxy({}, { get: (_, name) => (RARE_DETAILS.includes(name) ? undefined : GAP) }),
    )
    return [code, `${happened} ${next}`.replace(/0 …|NaN(?: seconds)?/g, '…'), retryable]
  })
}
