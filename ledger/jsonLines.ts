import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { keyOf } from '../schemas/events.ts'
import { canonical, EMPTY, entriesAfter, sha256 } from './chain.ts'
import { invalidLedger } from './source.ts'
import type { Row, Store } from './store.ts'

const BATCH = { rows: 200, characters: 8_000_000 }
/** Twice the longest reply that an event can hold. */
const MAX_LINE_CHARACTERS = 64_000_000

export type OnLoaded = (bytes: number, total: number) => void

/** The portable form of a ledger: a line for each event, with its own hash put first. */
export async function* toJsonLines(store: Store): AsyncGenerator<string> {
  for await (const { row } of entriesAfter(store, EMPTY)) yield `{"hash":"${row.hash}",${row.body.slice(1)}\n`
}

/** The same text, with each line closed only once the next is in hand: an export that stops early is never a sound ledger. */
export async function* openEnded(lines: AsyncIterable<string>): AsyncGenerator<string> {
  let closing = ''
  for await (const line of lines) {
    yield closing + line.slice(0, -2)
    closing = line.slice(-2)
  }
  yield closing
}

/** Copies an export into an empty store, up to the first line that is no event. Checking is the hash chain's job. */
export async function loadJsonLines(path: string, store: Store, onLoaded?: OnLoaded): Promise<void> {
  const [{ size }, input] = [await stat(path), createReadStream(path, 'utf8')]
  let batch: Row[] = []
  let characters = 0
  let seq = 0
  for await (const untrimmed of linesOf(input)) {
    const line = untrimmed.trim()
    if (line === '') continue
    const row = rowOf(line, ++seq)
    batch.push(row)
    characters += line.length
    if (row.hash === EMPTY.hash) break
    if (batch.length < BATCH.rows && characters < BATCH.characters) continue
    await store.append(batch)
    batch = []
    characters = 0
    onLoaded?.(input.bytesRead, size)
  }
  if (batch.length) await store.append(batch)
}

/** Not `readline`, which has no bound, and also breaks a line at U+2028, which an event's text may hold. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let open = ''
  for await (const chunk of chunks) {
    const [first, ...others] = chunk.split(/[\r\n]/)
    open += first
    if (open.length > MAX_LINE_CHARACTERS) {
      throw invalidLedger(`a line is over ${MAX_LINE_CHARACTERS} characters, and an export has one event on each`)
    }
    for (const next of others) {
      yield open
      open = next
    }
  }
  yield open
}

function rowOf(line: string, seq: number): Row {
  try {
    const { hash, ...event } = JSON.parse(line)
    // Only a line that some tool has laid out anew needs the slow work of making it canonical again.
    const asExported = `{${line.slice(`{"hash":"${hash}",`.length)}`
    if (hash === undefined) return { seq, hash: EMPTY.hash, key: null, body: line }
    const body = sha256(asExported) === hash ? asExported : canonical(event)
    return { seq, hash: String(hash) as Row['hash'], key: keyOf(event), body }
  } catch {
    return { seq, hash: EMPTY.hash, key: null, body: line }
  }
}
