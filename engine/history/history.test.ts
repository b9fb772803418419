import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { aLoan, crashing, engineOn, eventsOf, forge } from '../../property-tests/rig.ts'
import { IntentSummary } from '../../schemas/history.ts'
import { parseMoment } from './filter.ts'
import { intentsIn } from './intentsIn.ts'
import { MOST_EVENTS_SEARCHED } from './lookUp.ts'
import { pastOf } from './past.ts'

async function summariesOf(store, now?) {
  const summaries = []
  for await (const summary of intentsIn(await pastOf(store, now))) summaries.push(IntentSummary.parse(summary))
  return summaries
}
const outline = (summaries) => summaries.map(({ id, status, runs, error }) => [id, status, runs, error?.code])
const aPayment = { action: 'pay', url: SELLER_URL } as const
const ignore = () => {}

test('a summary says what the result said, and holds nothing that was signed', async () => {
  const { engine } = await createSandbox()
  const { balanceChanges, sent, gasFeeWei } = await engine.run(aLoan)
  const paid = await engine.run(aPayment)
  const summaries = await summariesOf(engine.ledger)
  expect(summaries).toMatchObject([
    { action: 'borrow', status: 'done', balanceChanges, sent, gasFeeWei },
    { action: 'pay', status: 'done', balanceChanges: paid.balanceChanges, payment: paid.payment },
  ])
  const signed = (await eventsOf(engine.ledger)).flatMap((event) => event.raw ?? event.payment?.signature ?? [])
  expect(signed).toHaveLength(3)
  for (const bytes of signed) expect(JSON.stringify(summaries)).not.toContain(bytes.slice(-64))
})

test('the runs of one id are one intent, a request that was turned away is its own, and what was undone is none', async () => {
  const sandbox = await createSandbox({ policy: { pay: { perDay: '0.001 USDG' } } })
  const pay = (requestId, url = SELLER_URL) => sandbox.engine.run({ ...aPayment, url, requestId }).catch(ignore)
  await pay('first')
  await pay('second')
  await pay('third')
  await sandbox.advanceTime('2 days')
  const snapshot = await sandbox.snapshot()
  await pay('third')
  await pay('undone')
  await sandbox.revert(snapshot)
  await pay('second')
  await pay('first', `${SELLER_URL}?other`)
  expect(outline(await summariesOf(sandbox.engine.ledger))).toEqual([
    ['first', 'done', 1, undefined],
    ['third', 'refused', 1, 'SPEND_LIMIT_DAY'],
    ['second', 'done', 2, undefined],
    ['first', 'refused', 0, 'ID_REUSED'],
  ])
})

test('a run that crashed is running, then pending, and stands as the chain left it once that is known', async () => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const doomed = await engineOn(sandbox, { ledger: crashing(ledger, 4, 'after') })
  await expect(doomed.run({ ...aLoan, requestId: 'loan' })).rejects.toThrow('crash')
  const statusAfter = async (seconds) => outline(await summariesOf(ledger, sandbox.clock.now() + seconds))
  expect(await statusAfter(0)).toEqual([['loan', 'running', 1, undefined]])
  expect(await statusAfter(60)).toEqual([['loan', 'pending', 1, undefined]])
  const engine = await engineOn(sandbox, { ledger })
  expect(await statusAfter(60)).toEqual([['loan', 'interrupted', 1, undefined]])
  await engine.run({ ...aLoan, requestId: 'loan' })
  expect(await statusAfter(60)).toEqual([['loan', 'done', 2, undefined]])
})

test('an agent finds its refusal by status or by id, and an id that was reused still gives the first request', async () => {
  const { engine } = await createSandbox({ policy: { pay: { perDay: '0.001 USDG' } } })
  await engine.run({ ...aPayment, requestId: 'paid' })
  const refusal = await engine.run({ ...aPayment, requestId: 'over' }).catch((error) => error.toJSON())
  await expect(engine.run({ action: 'collect', requestId: 'paid' })).rejects.toMatchObject({ code: 'ID_REUSED' })

  const { intents, next } = await engine.read({ action: 'history', status: 'refused' })
  expect([intents.map(({ id }) => id), next]).toEqual([['paid', 'over'], null])
  const statusOf = async (id) => (await engine.read({ action: 'request_status', id })).intent
  expect(await statusOf('over')).toMatchObject({ status: 'refused', error: refusal })
  expect(await statusOf('paid')).toMatchObject({ action: 'pay', status: 'done' })
  expect(await statusOf('never')).toBeNull()
})

test('on a long ledger a page searches only so far, and verification lets others run and goes on in parts', async () => {
  const sandbox = await createSandbox()
  const short = await engineOn(sandbox, { ledger: memoryStore() })
  await short.run(aPayment)
  const filler = Array(MOST_EVENTS_SEARCHED).fill({ type: 'SessionOpened', at: sandbox.clock.now() })
  const ledger = forge([...(await eventsOf(short.ledger)), ...filler])
  const engine = await engineOn(sandbox, { ledger })

  const page = await engine.read({ action: 'history' })
  expect(page.intents).toEqual([])
  expect(await engine.read({ action: 'history', before: page.next })).toMatchObject({
    intents: [{ id: 'auto:1' }],
    next: null,
  })

  const stopping = new AbortController()
  setImmediate(() => stopping.abort())
  const part = await engine.read({ action: 'verify_ledger' }, { signal: stopping.signal })
  expect(part.ok).toBeNull()
  const { seq: events, hash: head } = await engine.head()
  expect(await engine.read({ action: 'verify_ledger', after: part.events })).toMatchObject({ ok: true, events, head })
  expect(await engine.read({ action: 'verify_ledger' }, { timeoutMs: 0 })).toMatchObject({ ok: null, events: 1 })

  const [row] = await ledger.read(4, 1)
  row.body = row.body.replace('"at":', '"at":1')
  expect(await engine.read({ action: 'verify_ledger' })).toMatchObject({ ok: false, error: { details: { seq: 5 } } })
})

const NOON = Date.UTC(2027, 0, 31, 12) / 1000
test.each([
  ['2027-01-31', [-43_200, 43_199]],
  [' 2027-01-31 12:00 ', [0, 59]],
  ['2027-01-31t12:00:01.5z', [1, 1]],
  ['2027-01-31 12:00:00 UTC', [0, 0]],
  ['2027-01-31T13:00+01:00', [0, 59]],
  [`${NOON}`, [0, 0]],
  ['2 Days ago', [-172_800, -172_800]],
  ['90m', [-5400, -5400]],
  ...['2027-02-30', '01/02/2027', '2027', '2027-01-31 25:00', '2027-01-31 12:00 PM', '1 month', ''].map((text) => [
    text,
  ]),
])('at noon, "%s" is the seconds %j from now', (text, range?) => {
  expect(parseMoment(text, NOON)?.map((at) => at - NOON)).toEqual(range)
})
