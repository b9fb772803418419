import { randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { DatabaseSync, type StatementSync } from 'node:sqlite'
import { TallystickError } from '../schemas/errors.ts'
import { LedgerCorruptError, LedgerUnavailableError } from './errors.ts'
import { highWaterOf } from './highWater.ts'
import { scrub } from './scrub.ts'
import { openExistingDatabase, readPragma, runInTransaction } from './sqlite.ts'
import { type Checkpoint, PAGE_BYTES, type Row, type Store } from './store.ts'

/** "taly", which tells our files from other SQLite databases. */
const APPLICATION_ID = 0x74616c79
const BUSY_TIMEOUT_MS = 20_000
/** `SQLITE_ERROR` (such as a missing table), `SQLITE_CORRUPT` and `SQLITE_NOTADB`. */
const DAMAGE_CODES = [1, 11, 26]

const SCHEMA = `
  PRAGMA application_id = ${APPLICATION_ID};
  CREATE TABLE events (seq INTEGER PRIMARY KEY, hash TEXT NOT NULL, key TEXT, body TEXT NOT NULL) STRICT;
  CREATE INDEX events_by_key ON events (key) WHERE key IS NOT NULL;
  CREATE TABLE head (seq INTEGER NOT NULL) STRICT;
  INSERT INTO head VALUES (0);
  CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, seq INTEGER NOT NULL, digest TEXT NOT NULL, state TEXT NOT NULL) STRICT;
`

/** The ledger in this file, which is made if there is none. Any number of processes may share it. */
export function sqliteStore(path: string): Store {
  return explaining(path, () => {
    const hasWal = existsSync(`${path}-wal`)
    if (!existsSync(path)) {
      if (hasWal) throw new LedgerCorruptError(`${path} is gone, though its -wal file is still there.`)
      create(path)
    }
    const database = openExistingDatabase(path, BUSY_TIMEOUT_MS)
    try {
      if (readPragma(database, 'application_id') !== APPLICATION_ID) throw notALedger(path)
      // SQLite forgets this between opens, and in WAL mode its default can lose the last commits to a power cut.
      database.exec('PRAGMA synchronous = FULL')
      return withHighWater(storeOn(database, path), path)
    } catch (error) {
      database.close()
      throw error
    }
  })
}

/** A store that spills to disk as it grows and is gone once closed. */
export function scratchStore(): Store {
  const database = new DatabaseSync('')
  database.exec(SCHEMA)
  return storeOn(database, 'in the temporary folder')
}

/** The file appears whole or not at all, so an empty one has lost its contents and is never taken for a new budget. */
function create(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  const draft = `${path}.${randomUUID()}`
  try {
    // It will hold signatures that can still be spent. SQLite gives its WAL the same mode.
    writeFileSync(draft, '', { mode: 0o600 })
    {
      using database = openExistingDatabase(draft, BUSY_TIMEOUT_MS)
      database.exec(`${SCHEMA} PRAGMA journal_mode = WAL;`)
    }
    highWaterOf(path).remove()
    linkSync(draft, path)
  } catch (error) {
    if (!existsSync(path)) throw error
  } finally {
    rmSync(draft, { force: true })
  }
}

/** A store that is shorter than it once was still gives its old length, so the events that it lost show as missing. */
function withHighWater(store: SqliteStore, path: string): Store {
  const highWater = highWaterOf(path)
  const noted = highWater.read()
  const isShort = store.length() < noted
  return {
    ...store,
    length: () => Math.max(store.length(), noted),
    append(rows) {
      const isWritten = store.append(rows)
      if (isWritten) explaining(path, () => highWater.note(rows.at(-1)?.seq ?? 0))
      return isWritten
    },
    reserve: (was, length) => store.reserve(was === noted ? Math.min(was, store.length()) : was, length),
    close() {
      store.close()
      // The last to close moves the WAL into the file, which then stands alone.
      if (!isShort && !existsSync(`${path}-wal`)) highWater.remove()
    },
  }
}

type SqliteStore = Omit<Store, 'append' | 'length'> & { append(rows: readonly Row[]): boolean; length(): number }

function storeOn(database: DatabaseSync, path: string): SqliteStore {
  const length = database.prepare('SELECT seq FROM head')
  const advance = database.prepare('UPDATE head SET seq = ? WHERE seq = ?')
  const insert = database.prepare('INSERT INTO events VALUES (?, ?, ?, ?)')
  const insertIfNew = database.prepare('INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)')
  const read = database.prepare('SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT ?')
  const latest = database.prepare('SELECT * FROM events WHERE key = ? AND seq < ? ORDER BY seq DESC LIMIT 1')
  const newestFirst = database.prepare('SELECT * FROM events ORDER BY seq DESC')
  const load = database.prepare('SELECT seq, digest, state FROM checkpoint')
  const save = database.prepare('REPLACE INTO checkpoint VALUES (1, ?, ?, ?)')
  const reserve = (was: number, raised: number): boolean => advance.run(raised, was).changes > 0
  const findLatest = (key: string, beforeSeq: number) => latest.get(key, beforeSeq) as Row | undefined
  function insertRows(statement: StatementSync, rows: readonly Row[]): void {
    for (const { seq, hash, key, body } of rows) statement.run(seq, hash, key, body)
  }
  function append(rows: readonly Row[]): boolean {
    const was = (rows[0]?.seq ?? 0) - 1
    if (!reserve(was, was + rows.length)) return false
    insertRows(insert, rows)
    return true
  }

  return {
    append: (rows) => explaining(path, () => runInTransaction(database, () => append(rows))),
    read: (afterSeq, limit) => explaining(path, () => pageOf(read.iterate(afterSeq, limit) as Iterable<Row>)),
    latest: (key, beforeSeq) => explaining(path, () => findLatest(key, beforeSeq)),
    length: () => explaining(path, () => Number(length.get()?.seq ?? 0)),
    reserve: (was, raised) => explaining(path, () => reserve(was, raised)),
    fill: (rows) => explaining(path, () => runInTransaction(database, () => insertRows(insertIfNew, rows))),
    checkpoints: {
      load: () =>
        explaining(path, () => {
          scrub(newestFirst.iterate() as Iterable<Row>, (key, before) => findLatest(key, before)?.seq)
          return load.get() as Checkpoint | undefined
        }),
      save: ({ seq, digest, state }) => explaining(path, () => void save.run(seq, digest, state)),
    },
    close: () => database[Symbol.dispose](),
  }
}

function pageOf(rows: Iterable<Row>): Row[] {
  const page: Row[] = []
  let bytes = 0
  for (const row of rows) {
    page.push(row)
    bytes += Buffer.byteLength(row.body)
    if (bytes >= PAGE_BYTES) break
  }
  return page
}

const notALedger = (path: string): Error =>
  new LedgerCorruptError(`${path} is empty, damaged or not a tallystick ledger.`)

function explaining<T>(path: string, act: () => T): T {
  try {
    return act()
  } catch (error) {
    if (error instanceof TallystickError) throw error
    const { code, errcode = 0, message } = error as NodeJS.ErrnoException & { errcode?: number }
    // The low byte of an extended result code is its primary code. No sound ledger holds an integer above 2^53.
    if (DAMAGE_CODES.includes(errcode & 0xff) || code === 'ERR_OUT_OF_RANGE') throw notALedger(path)
    const next = 'Check the path, its permissions and the free disk space, then repeat the request with its id.'
    throw new LedgerUnavailableError(`The ledger ${path} could not be used: ${message}.`, next, error)
  }
}
