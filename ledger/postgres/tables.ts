import { invalidLedger } from '../source.ts'
import type { Connection } from './connection.ts'

/** "taly": the first half of every advisory lock of ours. */
export const LOCK_CLASS = 0x74616c79

// Names are always qualified: by the search path, two roles could each get tables, and so budgets, of their own.
// Sent as one message, this is one transaction. `IF NOT EXISTS` alone fails when processes race, hence the lock.
const CREATE = `
  SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  SELECT pg_advisory_xact_lock(${LOCK_CLASS}, 0);
  DO $$ BEGIN
    -- An administrator may have made the schema for a role that has no right to make one.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'tallystick') THEN CREATE SCHEMA tallystick; END IF;
  END $$;
  CREATE TABLE IF NOT EXISTS tallystick.streams (wallet text COLLATE "C" PRIMARY KEY, length bigint NOT NULL);
  CREATE TABLE IF NOT EXISTS tallystick.events (
    wallet text COLLATE "C", seq bigint, hash text NOT NULL, key text COLLATE "C", body text NOT NULL, append uuid,
    PRIMARY KEY (wallet, seq)
  );
  CREATE INDEX IF NOT EXISTS events_by_key ON tallystick.events (wallet, key, seq) WHERE key IS NOT NULL;
  CREATE TABLE IF NOT EXISTS tallystick.checkpoints (
    wallet text COLLATE "C" PRIMARY KEY, seq bigint NOT NULL, digest text NOT NULL, state text NOT NULL
  );
`

async function hasTables({ query }: Connection): Promise<boolean> {
  const [found] = await query<{ exists: boolean; encoding: string }>(
    `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'tallystick' AND tablename = 'streams'),
      current_setting('server_encoding') AS encoding`,
  )
  // Any other would refuse some events, perhaps the one that records a payment's end.
  if (found?.encoding === 'UTF8' || found?.encoding === 'SQL_ASCII') return found.exists
  throw invalidLedger(`the database's encoding is ${found?.encoding}; make one with ENCODING 'UTF8'`)
}

/** The wallets that have a ledger here, in lower case. It writes nothing. */
export async function walletsIn(connection: Connection): Promise<string[]> {
  if (!(await hasTables(connection))) return []
  const rows = await connection.query<{ wallet: string }>(
    `SELECT wallet FROM tallystick.streams WHERE length > 0 ORDER BY wallet`,
  )
  return rows.map(({ wallet }) => wallet)
}

/** Makes the tables and the wallet's stream, if they are not there. */
export async function ensureStream(connection: Connection, wallet: string): Promise<void> {
  if (!(await hasTables(connection))) await connection.query(CREATE)
  await connection.query('INSERT INTO tallystick.streams VALUES ($1, 0) ON CONFLICT DO NOTHING', [wallet])
}
