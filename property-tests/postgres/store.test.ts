import { setTimeout as sleep } from 'node:timers/promises'
import { inspect } from 'node:util'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { openLedger } from '../../ledger/ledger.ts'
import { readStore } from '../../ledger/openStore.ts'
import { openPostgres } from '../../ledger/postgres/openPostgres.ts'
import { verifyStore } from '../../ledger/verify.ts'
import { append, counting, queued, storeContract } from '../storeContract.ts'
import { relayTo } from './relay.ts'
import { sql, startServer } from './server.ts'

const server = await startServer()
afterAll(server.stop)

const WALLET = `0x${'ab'.repeat(20)}`
const AN_APPEND = 'INSERT INTO tallystick.events'

async function ledgerAt(url, timeouts = {}, wallet = WALLET) {
  const store = await openPostgres(url, { wallet, create: true, timeouts })
  onTestFinished(() => store.close())
  return openLedger(store, counting())
}
const eventsAt = async (url) => (await readStore(url, verifyStore)).events

async function relayed(timeouts?) {
  const url = await server.newDatabase()
  const relay = await relayTo(url)
  return { url, relay, ledger: await ledgerAt(relay.url, timeouts) }
}

/** Loses the race once, so that its second decision is made in its turn. */
function inItsTurn(ledger, rival, meanwhile = async () => {}) {
  let decisions = 0
  return ledger.commit(async () => {
    if (++decisions === 1) await append(rival, queued(1))
    if (decisions === 2) await meanwhile()
    return { at: 1, drafts: [queued(2)] }
  })
}

describe('in PostgreSQL', () => storeContract(server.newDatabase))

test('an append takes two round trips', async () => {
  const { relay, ledger } = await relayed()
  const before = relay.roundTrips()
  await append(ledger, queued(1), queued(2))
  expect(relay.roundTrips() - before).toBe(2)
})

describe('a connection that is lost during an append', () => {
  test.each([
    ['before the server has it', async ({ hangUp }) => hangUp()],
    ['after the server has committed it', ({ deliver, hangUp }) => deliver().then(hangUp)],
    ['with no word of that', ({ deliver }) => deliver()],
  ])('%s leaves the event written once', async (_, fault) => {
    const { url, relay, ledger } = await relayed({ replyMs: 2000 })
    const faulting = relay.intercept(AN_APPEND).then(fault)
    expect(await append(ledger, queued(1))).toMatchObject({ state: 1 })
    await faulting
    expect(await eventsAt(url)).toBe(1)
  })

  test.each([
    ['before', async ({ hangUp }) => hangUp()],
    ['after', ({ deliver, hangUp }) => deliver().then(hangUp)],
  ])("%s the server has a turn's COMMIT leaves the event written once", async (_, fault) => {
    const { url, relay, ledger } = await relayed({ turnMs: 1000 })
    const faulting = relay.intercept('COMMIT\0').then(fault)
    expect(await inItsTurn(ledger, await ledgerAt(url))).toMatchObject({ state: 2 })
    await faulting
    expect(await eventsAt(url)).toBe(2)
  })

  test('writes nothing when the lost message turns up later', async () => {
    const { url, relay, ledger } = await relayed()
    const [caught, appending] = [relay.intercept(AN_APPEND), append(ledger, queued(1))]
    const { hangUp, deliver } = await caught
    hangUp()
    await appending
    await deliver()
    expect(await eventsAt(url)).toBe(1)
  })

  test("does not take another process's identical event for its own", async () => {
    const { url, relay, ledger } = await relayed()
    const [caught, appending] = [relay.intercept(AN_APPEND), append(ledger, queued(1))]
    const { hangUp } = await caught
    await append(await ledgerAt(url), queued(1))
    hangUp()
    expect((await appending).events).toMatchObject([{ seq: 2 }])
  })

  test('for longer than its patience is an error, and the ledger goes on from what was really written', async () => {
    const { relay, ledger } = await relayed({ outageMs: 200 })
    relay.intercept(AN_APPEND).then(({ deliver }) => deliver().then(() => relay.setDown(true)))
    await expect(append(ledger, queued(1))).rejects.toMatchObject({ code: 'LEDGER_UNAVAILABLE' })
    relay.setDown(false)
    expect(await append(ledger, queued(2))).toMatchObject({ state: 2 })
  })
})

test('an idle connection that the server ends is made again', async () => {
  const url = await server.newDatabase()
  const ledger = await ledgerAt(url)
  const ours = "datname = current_database() AND application_name = 'tallystick'"
  expect(await sql(url, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE ${ours}`)).toHaveLength(1)
  await sleep(100)
  expect(await append(ledger, queued(1))).toMatchObject({ state: 1 })
})

test('an append is durable even where the default is synchronous_commit = off', async () => {
  const url = await server.newDatabase()
  await sql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET synchronous_commit = off`)
  const ledger = await ledgerAt(url)
  await sql(
    url,
    `CREATE TABLE noted (setting text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN INSERT INTO noted VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON tallystick.events INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION note()`,
  )
  await inItsTurn(ledger, await ledgerAt(url))
  expect(await sql(url, 'SELECT * FROM noted')).toEqual([{ setting: 'on' }, { setting: 'on' }])
})

test.each([0, 1, 2, 3])(
  'a process stops for good once an event that it saw is gone, and %i others follow',
  async (others) => {
    const url = await server.newDatabase()
    const ledger = await ledgerAt(url)
    await append(ledger, queued(1), queued(2), queued(3))
    const restore = async () => {
      await sql(url, 'DELETE FROM tallystick.events WHERE seq > 1; UPDATE tallystick.streams SET length = 1')
      await append(await ledgerAt(url), ...Array(others).fill(queued(9)))
      return { at: 1, drafts: [queued(4)] }
    }
    const lost = 'The database has lost or changed event 3, which this process saw there.'
    await expect(ledger.commit(restore)).rejects.toThrow(lost)
    await expect(ledger.current()).rejects.toThrow(lost)
    expect(await readStore(url, verifyStore)).toMatchObject({ ok: true, events: 1 + others })
  },
)

test('a slow writer among fifteen quick ones decides twice at most', async () => {
  const url = await server.newDatabase()
  const patient = { turnMs: 60_000, replyMs: 60_000 }
  const [slow, ...quick] = await Promise.all(Array.from({ length: 16 }, () => ledgerAt(url, patient)))
  let isOver = false
  const rivals = quick.map(async (ledger) => {
    while (!isOver) await append(ledger, queued(1))
  })
  const decisions = [0, 0, 0, 0, 0]
  for (const round of decisions.keys()) {
    await slow.commit(async () => {
      isOver = ++decisions[round] > 5
      return sleep(100, { at: 1, drafts: [queued(2)] })
    })
  }
  isOver = true
  await Promise.all(rivals)
  expect(Math.max(...decisions)).toBe(2)
})

test('a process that freezes in its turn holds the others up only until the turn runs out', async () => {
  const url = await server.newDatabase()
  const [frozen, rival] = [await ledgerAt(url, { turnMs: 200 }), await ledgerAt(url)]
  const { events } = await inItsTurn(frozen, rival, () => append(rival, queued(3)))
  expect(events).toMatchObject([{ seq: 3, chainId: 2 }])
})

test('sixteen processes may make the tables at once, and writers get on under any default isolation', async () => {
  const url = await server.newDatabase()
  await sql(url, `ALTER DATABASE ${new URL(url).pathname.slice(1)} SET default_transaction_isolation = serializable`)
  await Promise.all(Array.from({ length: 16 }, async () => append(await ledgerAt(url), queued(1))))
  expect(await eventsAt(url)).toBe(16)
})

test('each wallet has its own stream, and a reader is told how to choose', async () => {
  const [url, other] = [await server.newDatabase(), `0x${'cd'.repeat(20)}`]
  const choosing = (wallet) => `${url}${url.includes('?') ? '&' : '?'}wallet=${wallet}`
  await expect(eventsAt(url)).rejects.toThrow('holds no ledger)')
  expect(await sql(url, "SELECT FROM pg_namespace WHERE nspname = 'tallystick'")).toEqual([])

  await append(await ledgerAt(url), queued(1))
  await expect(ledgerAt(choosing(other))).rejects.toThrow(`holds no ledger of wallet ${other}`)
  await append(await ledgerAt(url, {}, other), queued(1), queued(2))
  await expect(eventsAt(url)).rejects.toThrow(`holds 2 ledgers; add ?wallet=ADDRESS to choose from ${WALLET}, ${other}`)
  expect([await eventsAt(choosing(`0x${'AB'.repeat(20)}`)), await eventsAt(choosing(other))]).toEqual([1, 2])
})

test('a database that could not hold every event is refused', async () => {
  const url = await server.newDatabase("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
  await expect(ledgerAt(url)).rejects.toThrow("the database's encoding is LATIN1")
})

test('no error holds the password', async () => {
  const { url, relay, ledger } = await relayed({ outageMs: 0 })
  relay.setDown(true)
  const wrongly = (part) => eventsAt(Object.assign(new URL(url), part).href)
  const failing = [ledger.current(), eventsAt(relay.url), wrongly({ pathname: 'none' }), wrongly({ username: 'none' })]
  for (const { reason } of await Promise.allSettled(failing)) {
    expect(reason.code).toBe('LEDGER_UNAVAILABLE')
    expect(inspect(reason, { depth: null, showHidden: true })).not.toContain(new URL(url).password || 'no password')
  }
})
