import { open } from 'node:fs/promises'
import type { Address } from '../schemas/primitives.ts'
import type { OnLoaded } from './jsonLines.ts'
import { memoryStore } from './memoryStore.ts'
import { invalidLedger, isPostgres, NoLedgerError } from './source.ts'
import type { Store } from './store.ts'

/** A path, a `postgres://` URL, or a store such as `engine.ledger`. */
export type LedgerSource = string | Store

/** In a database, the stream of engines that have no key. */
const NO_WALLET = `0x${'0'.repeat(40)}` as const

const postgres = () => import('./postgres/openPostgres.ts')

/** What may be shown of a ledger's path or URL. */
export const nameOf = async (source: string): Promise<string> =>
  isPostgres(source) ? (await import('./postgres/address.ts')).addressOf(source).name : source

/** A ledger to write to, made if need be: a SQLite file, the wallet's stream in a database, or else memory. */
export async function openStore(source: LedgerSource | undefined, wallet: Address = NO_WALLET): Promise<Store> {
  if (source === undefined || source === ':memory:') return memoryStore()
  if (typeof source !== 'string') return { ...source, close() {} }
  if (isPostgres(source)) return (await postgres()).openPostgres(source, { wallet, create: true })
  if (/\.(jsonl|ndjson|json)$/i.test(source)) {
    throw invalidLedger('JSON Lines is only for export; name a SQLite file such as ledger.sqlite')
  }
  return (await import('./sqliteStore.ts')).sqliteStore(source)
}

/**
 * Lends `read` a ledger that already exists: a store, a SQLite file, a JSON Lines export or a stream in a database.
 * That is the one that the URL names, or else `wallet`'s, or else the only one.
 */
export async function readStore<Result>(
  source: LedgerSource,
  read: (store: Store) => Promise<Result>,
  { wallet, onLoaded }: { wallet?: Address; onLoaded?: OnLoaded } = {},
): Promise<Result> {
  if (typeof source !== 'string') {
    if (typeof source?.read !== 'function') throw invalidLedger('expected a path, a URL, or the `ledger` of an engine')
    return read(source)
  }
  const store = isPostgres(source)
    ? await (await postgres()).openPostgres(source, { wallet })
    : await openFile(source, onLoaded)
  try {
    return await read(store)
  } finally {
    await store.close()
  }
}

async function openFile(path: string, onLoaded?: OnLoaded): Promise<Store> {
  const start = await firstBytes(path).catch(({ code }) => {
    throw code === 'ENOENT'
      ? new NoLedgerError(`${path} does not exist`)
      : invalidLedger(
          `${path} ${code === 'ESPIPE' ? 'is a pipe; save it to a file' : `is not a readable file (${code})`}`,
        )
  })
  if (start.startsWith('SQLite format 3')) return (await import('./sqliteStore.ts')).sqliteStore(path)
  if (start.includes('\0')) throw invalidLedger(`${path} is neither SQLite nor UTF-8 text; save an export as UTF-8`)
  const [{ scratchStore }, { loadJsonLines }] = await Promise.all([
    import('./sqliteStore.ts'),
    import('./jsonLines.ts'),
  ])
  const store = scratchStore()
  try {
    await loadJsonLines(path, store, onLoaded)
    return store
  } catch (error) {
    await store.close()
    throw error
  }
}

/** Reading by position fails on a pipe, which would otherwise lose these bytes and pass for a damaged ledger. */
async function firstBytes(path: string): Promise<string> {
  const file = await open(path)
  const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(16), position: 0 }).finally(() => file.close())
  return buffer.toString('latin1', 0, bytesRead)
}
