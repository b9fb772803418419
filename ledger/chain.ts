import { hash } from 'node:crypto'
import safeStableStringify from 'safe-stable-stringify'
import type { z } from 'zod'
import { compiled } from '../schemas/compiled.ts'
import { TallystickError } from '../schemas/errors.ts'
import { type Draft, FORMAT, getFormat, keyOf, LedgerEvent } from '../schemas/events.ts'
import { fieldName } from '../schemas/parse.ts'
import { parseJson } from '../schemas/plain.ts'
import type { Hex } from '../schemas/primitives.ts'
import { LedgerCorruptError } from './errors.ts'
import type { Row, Store } from './store.ts'

/** The last event of a ledger. Its hash stands for every event up to it. */
export type Tip = { seq: number; hash: Hex }
export type Entry = { event: LedgerEvent; row: Row }

export const EMPTY: Tip = { seq: 0, hash: `0x${'0'.repeat(64)}` }

export const PAGE_ROWS = 200

export const sha256 = (data: string | Uint8Array): Hex => `0x${hash('sha256', data)}`

const sortedJson = safeStableStringify.configure({ strict: true })
/** JSON escapes a surrogate only where it is half of no pair. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/

/** RFC 8785: equal values give equal text. It throws on what that form cannot hold. */
export function canonical(value: unknown): string {
  const text = sortedJson(value) ?? 'null'
  if (text.includes('\\ud') && LONE_SURROGATE.test(text)) throw new TypeError('The text is not Unicode.')
  return text
}

export const digest = (value: unknown): Hex => sha256(canonical(value))

/** Gives an event its place after `tip`. */
export function link(draft: Draft, tip: Tip, at: number): Row {
  const event: LedgerEvent = { ...draft, format: getFormat(draft), seq: tip.seq + 1, prev: tip.hash, at }
  const body = canonical(event)
  return { seq: event.seq, hash: sha256(body), key: keyOf(event), body }
}

const SCHEMAS = new Map<unknown, z.ZodType>(LedgerEvent.options.map((schema) => [schema.shape.type.value, schema]))

/** The event in a row, if the row is as it was written. */
export function eventIn(row: Row): LedgerEvent {
  if (sha256(row.body) === row.hash) return readBack(row)
  const problem =
    row.body.startsWith('{') && parseJson(row.body)
      ? 'does not match its hash: it was changed after it was written'
      : 'is cut short or is not a JSON object. An export has one on each line, with no array, comma, comment or fence'
  throw new LedgerCorruptError(`Event ${row.seq} ${problem}.`, row.seq)
}

/** The event in a row whose hash is known to be good. */
export function readBack({ seq, key, body }: Row): LedgerEvent {
  const damaged = (problem: string): Error => new LedgerCorruptError(`Event ${seq} ${problem}.`, seq)
  const event = parseJson(body) as LedgerEvent | undefined
  if (Number(event?.format) > FORMAT) {
    throw new TallystickError('LEDGER_TOO_NEW', `Event ${seq} is in ledger format ${Number(event?.format)}.`, {
      next: 'Upgrade tallystick to open it.',
      details: { seq },
    })
  }
  const schema = SCHEMAS.get(event?.type) ?? LedgerEvent
  if (!event || !compiled(schema).validate(event)) {
    throw damaged(`is not a valid event, at "${fieldName(schema.safeParse(event).error?.issues[0]?.path ?? [])}"`)
  }
  if (event.format !== getFormat(event)) throw damaged('is not a valid event, at "format"')
  if (event.seq !== seq) throw damaged(`is missing: event ${event.seq} stands in its place`)
  if (keyOf(event) !== key) throw damaged('is indexed under the wrong key')
  return event
}

/** Streams the events after `tip`, checking each link of the hash chain. */
export async function* entriesAfter(store: Store, tip: Tip, knownLength?: number): AsyncGenerator<Entry> {
  const length = knownLength ?? (await store.length())
  const missing = (seq: number): Error => new LedgerCorruptError(`Event ${seq} is missing.`, seq)
  if (length < tip.seq) throw missing(length + 1)
  let last = tip
  for (let rows = await store.read(last.seq, PAGE_ROWS); rows.length; rows = await store.read(last.seq, PAGE_ROWS)) {
    for (const row of rows) {
      if (row.seq !== last.seq + 1) throw missing(last.seq + 1)
      const event = eventIn(row)
      if (event.prev !== last.hash) {
        const happened = `Event ${row.seq} does not follow event ${last.seq}: one of the two was rewritten.`
        throw new LedgerCorruptError(happened, last.seq || row.seq)
      }
      last = row
      yield { event, row }
    }
    if (rows.length < PAGE_ROWS && last.seq >= length) return
  }
  if (last.seq >= length) return
  const happened = `Event ${last.seq + 1} is missing, with all up to ${length}. If an import was cut short, run it again.`
  throw new LedgerCorruptError(happened, last.seq + 1)
}
