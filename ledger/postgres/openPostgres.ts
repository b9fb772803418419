import { invalidLedger, NoLedgerError } from '../source.ts'
import type { Store } from '../store.ts'
import { addressOf } from './address.ts'
import { connect, TIMEOUTS } from './connection.ts'
import { postgresStore } from './postgresStore.ts'
import { ensureStream, walletsIn } from './tables.ts'

const MOST_WALLETS_LISTED = 10

/** `wallet` is whose stream to take if the URL names none. Without it, the database must hold only one. */
export type Wanted = { wallet?: string; create?: boolean; timeouts?: Partial<typeof TIMEOUTS> }

/** A stream is only ever made under its own wallet's name, so no wallet can have two budgets in one database. */
export async function openPostgres(url: string, { create, timeouts, ...wanted }: Wanted): Promise<Store> {
  const address = addressOf(url)
  const connection = connect(address, { ...TIMEOUTS, ...timeouts })
  const own = wanted.wallet?.toLowerCase()
  const named = address.wallet ?? own
  try {
    if (create && own && named === own) {
      await ensureStream(connection, own)
      return postgresStore(connection, own)
    }
    const wallets = await walletsIn(connection)
    const [wallet, another] = wallets.filter((wallet) => named === undefined || wallet === named)
    if (wallet && !another) return postgresStore(connection, wallet)
    if (!wallet) {
      const problem = `${address.name} holds no ledger${named ? ` of wallet ${named}` : ''}`
      throw named === own ? new NoLedgerError(problem) : invalidLedger(problem)
    }
    const listed = `${wallets.slice(0, MOST_WALLETS_LISTED).join(', ')}${wallets.length > MOST_WALLETS_LISTED ? ', ...' : ''}`
    throw invalidLedger(`${address.name} holds ${wallets.length} ledgers; add ?wallet=ADDRESS to choose from ${listed}`)
  } catch (error) {
    await connection.close()
    throw error
  }
}
