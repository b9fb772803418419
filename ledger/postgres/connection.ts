import { setTimeout as sleep } from 'node:timers/promises'
import pg from 'pg'
import { LedgerUnavailableError } from '../errors.ts'
import { createMutex } from '../mutex.ts'
import type { DatabaseAddress } from './address.ts'

export const TIMEOUTS = {
  /** For a connection, and for the answer to one statement. */
  replyMs: 10_000,
  /** For a database that has answered before to come back. */
  outageMs: 30_000,
  /** For a process that has the turn and has gone silent. The server then hangs up on it. */
  turnMs: 3000,
}
export type Timeouts = typeof TIMEOUTS

const LONGEST_PAUSE_MS = 1000
/** SQLSTATEs that pass: a lost connection, a standby or an ended turn, a rollback, no room to connect, a shutdown. */
const PASSING = /^(08|25|40|53300|55P03|57)/

const types = new pg.TypeOverrides()
types.setTypeParser(pg.types.builtins.INT8, Number)

type Options = {
  /** Commits the turn, if there is one, so that an answer means that the statement is durable. */
  commits?: boolean
  /** Called when an attempt has failed, and so may or may not have taken effect. */
  onDoubt?(): void
}

export type Connection = {
  /** Repeats the statement through an outage, so it has to be one that is safe to repeat. */
  query<Row>(text: string, values?: unknown[], options?: Options): Promise<Row[]>
  /** Runs `task` in a transaction that begins with the statement `queue`. If that is cut short, the task goes on. */
  inTurn<Result>(queue: string, task: () => Promise<Result>): Promise<Result>
  close(): Promise<void>
}

/** One connection, made again whenever it is lost. It needs no session state, and keeps no idle process alive. */
export function connect({ url, name }: DatabaseAddress, { replyMs, outageMs, turnMs }: Timeouts): Connection {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: 'tallystick',
    max: 1,
    allowExitOnIdle: true,
    idleTimeoutMillis: 60_000,
    connectionTimeoutMillis: replyMs,
    query_timeout: replyMs,
    types,
  })
  // An error that nobody listens for ends the process. The next statement meets it again, and reconnects.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}))
  const oneAtATime = createMutex()
  /** The connection, while a turn keeps a transaction open on it. */
  let turn: pg.PoolClient | undefined
  let hasAnswered = false

  async function send(text: string, values: unknown[] | undefined, then?: 'hold' | 'commit'): Promise<unknown[]> {
    const isInTurn = turn !== undefined
    const client = turn ?? (await pool.connect())
    turn = undefined
    try {
      const { rows } = await client.query(text, values)
      if (isInTurn && then === 'commit') await client.query('COMMIT')
      if (then === 'hold' || (isInTurn && then !== 'commit')) turn = client
      else client.release()
      hasAnswered = true
      return rows
    } catch (error) {
      client.release(true)
      throw error
    }
  }

  /** A turn only orders the writers. Nothing depends on it, so its failures are left for the next statement to meet. */
  const ifPossible = (step: () => Promise<unknown> | undefined): Promise<unknown> =>
    oneAtATime(async () => step()).catch(() => {})

  return {
    async query<Row>(text: string, values?: unknown[], { commits, onDoubt }: Options = {}) {
      const giveUpAt = performance.now() + outageMs
      for (let pauseMs = 10; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
        try {
          return (await oneAtATime(() => send(text, values, commits ? 'commit' : undefined))) as Row[]
        } catch (error) {
          const mayPass = !(error instanceof pg.DatabaseError) || PASSING.test(error.code ?? '')
          if (!mayPass || !hasAnswered || pool.ending || performance.now() > giveUpAt) throw unavailable(name, error)
          onDoubt?.()
          await sleep(pauseMs)
        }
      }
    },
    async inTurn(queue, task) {
      const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${turnMs}`
      await ifPossible(() => (turn ? undefined : send(`${begin}; ${queue}`, undefined, 'hold')))
      return task().finally(() => ifPossible(() => turn && send('', undefined, 'commit')))
    },
    close: () =>
      oneAtATime(async () => {
        turn?.release(true)
        turn = undefined
        if (!pool.ending) await pool.end()
      }),
  }
}

/** The driver's error is not kept as the cause: it can hold the client, and with it the password. */
function unavailable(name: string, error: unknown): Error {
  const { message, code } = error as NodeJS.ErrnoException
  const cause = /client password must be/.test(message) ? 'it asks for a password, and none was given' : message || code
  return new LedgerUnavailableError(
    `The ledger ${name} could not be used: ${cause}.`,
    "Check the server, the URL and the role's rights, then repeat the request with its id.",
  )
}
