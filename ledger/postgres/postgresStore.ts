import { randomUUID } from 'node:crypto'
import pg from 'pg'
import { TallystickError } from '../../schemas/errors.ts'
import { EMPTY, type Tip } from '../chain.ts'
import { type Checkpoint, PAGE_BYTES, type Row, type Store } from '../store.ts'
import type { Connection } from './connection.ts'
import { LOCK_CLASS } from './tables.ts'

/** Advisory locks are granted in the order they were asked for, which row locks are not. */
const lockOf = (wallet: string): string => `pg_advisory_xact_lock(${LOCK_CLASS}, hashtext(${wallet}))`

/** Whether the event `$2` still has the hash `$3`. */
const STILL_THERE = `($2::bigint = 0 OR EXISTS (SELECT FROM tallystick.events WHERE wallet = $1 AND seq = $2 AND hash = $3))`

/** Moves the length from `$4` to `$5`. Whatever the server's default, the commit waits for its disk and standbys. */
const ADVANCE = `
  WITH turn AS MATERIALIZED (
    SELECT ${lockOf('$1')}, CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'
      THEN set_config('synchronous_commit', 'on', true) END
  ), advanced AS (
    UPDATE tallystick.streams SET length = $5 FROM turn WHERE wallet = $1 AND length = $4 AND ${STILL_THERE} RETURNING 1
  )`

const APPEND = `${ADVANCE}
  INSERT INTO tallystick.events
  SELECT $1, added.*, $6::uuid FROM advanced, unnest($7::bigint[], $8::text[], $9::text[], $10::text[]) AS added
  RETURNING 1`

const FILL = `
  INSERT INTO tallystick.events SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::text[], $5::text[])
  ON CONFLICT DO NOTHING`

const SAVE = `
  INSERT INTO tallystick.checkpoints VALUES ($1, $2, $3, $4)
  ON CONFLICT (wallet) DO UPDATE SET seq = $2, digest = $3, state = $4`

const ROWS = 'SELECT seq, hash, key, body FROM tallystick.events WHERE wallet = $1'

/** The server knows a text's length without reading it. */
const PAGE = `
  SELECT seq, hash, key, body FROM (
    SELECT *, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS bytes_before
    FROM (${ROWS} AND seq > $2 ORDER BY seq LIMIT $3) AS counted
  ) AS measured WHERE bytes_before < ${PAGE_BYTES} ORDER BY seq`

const columnsOf = (rows: readonly Row[]): unknown[][] =>
  (['seq', 'hash', 'key', 'body'] as const).map((column) => rows.map((row) => row[column]))

/** One wallet's stream in a database. Any number of machines may share it. */
export function postgresStore(connection: Connection, wallet: string): Store {
  const { query } = connection
  /** The newest event that this process knows of. A database that lacks it has gone back in time. */
  let seen: Tip = EMPTY
  const see = ({ seq, hash }: Tip = EMPTY): void => {
    if (seq > seen.seq) seen = { seq, hash }
  }
  const known = (): unknown[] => [wallet, seen.seq, seen.hash]

  return {
    async append(rows) {
      const [first, last, id] = [rows[0] as Row, rows.at(-1) as Row, randomUUID()]
      let isInDoubt = false
      const onDoubt = (): void => {
        isInDoubt = true
      }
      const values = [...known(), first.seq - 1, last.seq, id, ...columnsOf(rows)]
      let written = await query(APPEND, values, { commits: true, onDoubt })
      // The repeat has waited behind any earlier attempt, so the place is taken by now, perhaps by that attempt.
      // The hash alone would not tell: two processes with the same request in the same second write the same event.
      if (written.length === 0 && isInDoubt) {
        written = await query(`${ROWS} AND seq = $2 AND hash = $3 AND append = $4`, [wallet, last.seq, last.hash, id])
      }
      if (written.length > 0) see(last)
      return written.length > 0
    },
    async read(afterSeq, limit) {
      const most = Number.isFinite(limit) ? limit : null
      const rows = await query<Row>(PAGE, [wallet, afterSeq, most])
      see(rows.at(-1))
      return rows
    },
    async latest(key, beforeSeq) {
      const before = Math.min(beforeSeq, Number.MAX_SAFE_INTEGER)
      return (await query<Row>(`${ROWS} AND key = $2 AND seq < $3 ORDER BY seq DESC LIMIT 1`, [wallet, key, before]))[0]
    },
    async length() {
      const { seq } = seen
      const text = `SELECT length FROM tallystick.streams WHERE wallet = $1 AND ${STILL_THERE}`
      const [stream] = await query<{ length: number }>(text, known())
      if (stream) return stream.length
      throw new TallystickError(
        'LEDGER_CORRUPT',
        `The database has lost or changed event ${seq}, which this process saw there.`,
        {
          next: 'It failed over or was restored, and may have forgotten spending. Stop every agent of this wallet, and recover the lost events before any starts again.',
          details: { seq },
        },
      )
    },
    inTurn: (task) => connection.inTurn(`SELECT ${lockOf(pg.escapeLiteral(wallet))}`, task),
    async reserve(was, length) {
      return (await query(`${ADVANCE} SELECT FROM advanced`, [...known(), was, length], { commits: true })).length > 0
    },
    fill: async (rows) => void (await query(FILL, [wallet, ...columnsOf(rows)], { commits: true })),
    checkpoints: {
      async load() {
        const text = 'SELECT seq, digest, state FROM tallystick.checkpoints WHERE wallet = $1'
        return (await query<Checkpoint>(text, [wallet]))[0]
      },
      save: async ({ seq, digest, state }) => void (await query(SAVE, [wallet, seq, digest, state])),
    },
    close: connection.close,
  }
}
