import { readFileSync } from 'node:fs'
import { runInNewContext } from 'node:vm'
import { expect, test } from 'vitest'
import { DAY, HOUR } from '../planner/time.ts'
import { HTTP_LIMITS } from './http/limits.ts'

/** For each row of each table, in order: the file that sets its numbers, and their names there. */
const SOURCES = {
  Files: [
    'adapters/readDocument.ts MAX_FILE_BYTES',
    'adapters/parseYaml.ts MAX_TOKENS',
    'adapters/parseYaml.ts MAX_DEPTH',
    'adapters/parseYaml.ts MAX_REFERENCES',
    'schemas/policy.ts hosts recipients chainIds',
    'schemas/network.ts collateral pools generations paymentChains',
    'schemas/network.ts tokens',
    'schemas/scenario.ts steps',
    'adapters/gageHome/keys.ts MAX_KEY_FILE_BYTES',
    'ledger/jsonLines.ts MAX_LINE_CHARACTERS',
    'schemas/lab/inputs.ts inputCharacters',
  ],
  Calls: [
    'adapters/mcp/serve.ts MAX_MESSAGE_BYTES',
    'engine/intents.ts MAX_DEPTH',
    'schemas/pay.ts url',
    'schemas/pay.ts MAX_BODY_BYTES',
    'engine/intents.ts MAX_VALUES',
    'schemas/parse.ts MOST_FAULTS_SHOWN',
    'engine/openEngine.ts DEFAULT_TIMEOUT_MS',
    'adapters/mcp/createServer.ts CALL_TIMEOUT_MS',
    'planner/books.ts lease payment',
    'engine/conduct/inFlight.ts MOST_BIDS',
    'planner/books.ts APPROVAL_SECONDS',
    'planner/controls.ts asked approved',
    'planner/controls.ts MOST_UNANSWERED',
    'schemas/history.ts limit',
    'engine/history/lookUp.ts MOST_EVENTS_SEARCHED',
  ],
  Replies: [
    'engine/rpc/httpConnection.ts MAX_REPLY_BYTES',
    'engine/rpc/httpConnection.ts RPC_TIMEOUT_MS',
    'engine/rpc/transport.ts RETRY_WINDOW_MS',
    'engine/rpc/httpConnection.ts MAX_BATCH_SIZE MAX_CONCURRENT_BATCHES',
    'engine/answers/confirm.ts MAX_REJECTIONS',
    'engine/answers/node.ts LAG_TRIES',
    'engine/answers/domainVerifier.ts TIMEOUT_MS',
    'engine/answers/service.ts bytes marks',
    'engine/answers/service.ts TIMEOUT_MS',
    'schemas/pay.ts MAX_BODY_BYTES',
    'engine/answers/purchase.ts most',
    'engine/answers/challenge.ts MAX_CHALLENGE_BYTES MAX_DEPTH',
    'schemas/x402.ts accepts',
    'planner/pay/offers.ts LONGEST_LIFE_SECONDS',
    'engine/answers/gateway.ts bytes marks',
    'engine/answers/readJsonText.ts MAX_DEPTH',
    'engine/answers/gateway.ts TIMEOUT_MS',
    'adapters/cli/init.ts FAUCET_TIMEOUT_MS',
  ],
  'The ledger': [
    'ledger/sqliteStore.ts BUSY_TIMEOUT_MS',
    'ledger/postgres/connection.ts replyMs outageMs',
    'ledger/postgres/connection.ts turnMs',
    'ledger/scrub.ts events characters',
    'ledger/store.ts PAGE_BYTES',
    'planner/books.ts MOST_FAILURES_KEPT',
  ],
  'gage and the watcher': [
    'planner/gage/dues.ts pickup claim',
    'planner/gage/dues.ts MOST_POCKETS_A_CLAIM',
    'planner/gage/earn/stakes.ts MOST_VAULTS_OF_A_FACTORY MOST_POCKETS_OF_OTHER_VAULTS',
    'planner/gage/indexer.ts MOST_PAGES',
    'planner/gage/swaps/pools.ts MOST_READS',
    'engine/conduct/transact.ts MOST_PLANS',
    'planner/gage/earn/vaults.ts MOST_SETTLED',
    'planner/gage/heldLoans.ts RECENT_IDS',
    'planner/gage/heldLoans.ts MOST_IDS',
    'schemas/watch.ts every',
    'adapters/watch/webhook.ts TIMEOUT_MS',
    'adapters/watch/webhook.ts MOST_WAITING',
  ],
  'The lab': [
    'schemas/lab/inputs.ts transactionsPerBlock transactionsOnRealState',
    'schemas/lab/inputs.ts accounts slotsPerAccount eips listItems',
    'schemas/lab/inputs.ts hexCharacters wordCharacters',
    'schemas/lab/inputs.ts inputCharacters inputDepth',
    'engine/lab/ceilings.ts MAX_CODE_BYTES',
    'engine/lab/rlp.ts MAX_DEPTH',
    'engine/lab/ceilings.ts BLOCK_GAS_LIMIT TRANSACTION_GAS_LIMIT',
    'engine/lab/ceilings.ts MAX_TRACE_STEPS',
    'schemas/lab/inputs.ts pageItems',
    'engine/lab/ceilings.ts listCharacters longListCharacters stringCharacters',
    'engine/lab/explain/observer.ts MAX_COMPARED_STEPS',
    'engine/lab/ceilings.ts timeoutMs',
    'engine/lab/ceilings.ts heapMb wasmMb',
    'engine/lab/explain/observer.ts MAX_KEPT_MB',
    'engine/lab/ceilings.ts queuedCalls',
  ],
  'The lab over HTTP': [
    'adapters/http/limits.ts bodyBytes bodyMarks',
    'adapters/http/limits.ts envelopeCharacters',
    'adapters/http/limits.ts batchMessages',
    'adapters/http/limits.ts ownBytes sharedBytes',
    'adapters/http/settings.ts QUEUED_CALLS',
    'adapters/http/limits.ts queueWaitMs',
    'adapters/http/limits.ts connectionMs',
    'adapters/http/metrics/recorder.ts MOST_UNWRITTEN',
  ],
  'The sandbox, tests and `createChain`': [
    'fixtures/createSandbox.ts LONGEST_ADVANCE_SECONDS',
    'adapters/scenario/watchStep.ts MOST_CHECKS',
    'adapters/testing/checkAgent.ts MOST_TURNS mostHazards',
    'adapters/testing/checkAgent.ts lasts',
    'adapters/serveSandbox.ts MAX_BODY_BYTES',
    'adapters/serveSandbox.ts MAX_BATCH',
    'fixtures/gateway/http.ts MAX_BODY_CHARACTERS',
    'engine/chain/methods/controls.ts MAX_BLOCKS_AT_ONCE',
    'engine/chain/pool.ts MAX_WAITING',
    'engine/chain/methods/transactions.ts DEFAULT_RECEIPT_TIMEOUT_MS',
    'engine/chain/chain.ts STATE_HISTORY_BLOCKS',
    'engine/chain/methods/fees.ts MAX_HISTORY_BLOCKS',
    'engine/chain/methods/fees.ts MAX_PERCENTILES',
    'engine/chain/filters.ts MAX_FILTERS',
    'engine/evm/wasm/heap.ts MAX_HEAP_BYTES',
  ],
}

const SIZES = { MB: 1e6, Ki: 2 ** 10, KiB: 2 ** 10, Mi: 2 ** 20, MiB: 2 ** 20, GiB: 2 ** 30 }
const SECONDS = { s: 1, minutes: 60, hour: HOUR, hours: HOUR, day: DAY, years: 365 * DAY }

/** `8 MB; 64` as numbers, with times in seconds. */
const numbersIn = (cell) =>
  cell.split('; ').map((figure) => {
    const [digits, unit] = figure.replaceAll(',', '').split(' ')
    return digits * (SIZES[unit] ?? SECONDS[unit] ?? 1)
  })

/** The value of each constant or field of this name, or the `.max()` of each schema. */
function valuesOf(file, name) {
  if (file === 'adapters/http/limits.ts') return [HTTP_LIMITS[name]]
  const pattern = new RegExp(
    `\\b${name}(?: =|:) (?:(?:z|Duration)\\b[^]*?\\.max\\()?(\\d[\\d_n *+]*(?:DAY)?|DAY|HOUR)`,
    'g',
  )
  const matches = [...readFileSync(file, 'utf8').matchAll(pattern)]
  return matches.map(([, expression]) => Number(runInNewContext(expression, { DAY, HOUR })))
}

const isInMilliseconds = (name) => /(_MS|Ms|^most)$/.test(name)

const tables = readFileSync('docs/sizes.md', 'utf8').split('\n## ').slice(1)

test.each(tables.map((text) => [text.split('\n')[0], text]))(
  'the sizes under "%s" are those in the code',
  (title, text) => {
    const rows = [...text.matchAll(/^\| (.+?) +\| (\d.*?) +\|/gm)]
    expect(rows).toHaveLength(SOURCES[title].length)
    rows.forEach(([, what, cell], index) => {
      const [file, ...names] = SOURCES[title][index].split(' ')
      const values = names.flatMap((name) =>
        valuesOf(file, name).map((value) => value / (isInMilliseconds(name) ? 1000 : 1)),
      )
      expect(numbersIn(cell), what).toEqual(values)
    })
  },
)
