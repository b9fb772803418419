import { existsSync } from 'node:fs'
import { expect, test } from 'vitest'
import { importLedger, replay } from '../../adapters/audit.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { BASE_OFFER, challenging, openShop, SHOP, stillClock, walletAt } from '../../property-tests/payRig.ts'
import {
  aLoan,
  crashing,
  engineOn,
  eventsOf,
  eventsOfType,
  forge,
  intercept,
  scratchFile,
} from '../../property-tests/rig.ts'
import { incidentOf } from './incident.ts'
import { findIntent } from './lookUp.ts'
import { pastOf } from './past.ts'

const aPayment = { action: 'pay', url: SELLER_URL } as const
const ignore = () => {}

/** An incident, which must replay and tell the same story as its ledger. */
async function exported(id, ledger, now?) {
  const past = await pastOf(ledger, now)
  const incident = await incidentOf(id, past)
  expect(await replay(incident)).toMatchObject({ error: null, notDerived: 0, excerpt: { id, head: past.head } })
  const { seq, ...story } = await findIntent(id, past)
  expect(await findIntent(id, await pastOf(incident))).toMatchObject(story)
  return incident
}
const textOf = async (store) => JSON.stringify(await eventsOf(store))

test('each of many payments at once replays alone, duplicates and session caps included, with no signature of another', async () => {
  const { engine, ledger } = await createSandbox({ policy: { pay: { perSession: '0.004 USDG' } } })
  const items = [1, 2, 1, 3, 4, 5, 6]
  const results = await Promise.allSettled(
    items.map((item) => engine.run({ ...aPayment, url: `${SELLER_URL}?${item}` })),
  )
  expect(new Set(results.map(({ reason }) => reason?.code))).toEqual(
    new Set([undefined, 'DUPLICATE_PAYMENT', 'SPEND_LIMIT_SESSION']),
  )
  const authorized = await eventsOfType(ledger, 'Authorized')
  for (const { id } of await eventsOfType(ledger, 'Started')) {
    const text = await textOf(await exported(id, ledger))
    for (const other of authorized) expect(text.includes(other.payment.signature.slice(2))).toBe(other.id === id)
  }
})

test("a loan that took several runs replays alone, though another's run learnt the outcome of its first step", async () => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const other = await engineOn(sandbox, { ledger })
  const doomed = await engineOn(sandbox, { ledger: crashing(ledger, 3, 'after') })
  await expect(doomed.run({ ...aLoan, requestId: 'loan' })).rejects.toThrow('crash')
  await expect(exported('loan', ledger)).rejects.toMatchObject({ code: 'SIGNATURE_LIVE' })

  await sandbox.advanceTime(60)
  await other.run({ action: 'collect', requestId: 'other' })
  await other.run({ ...aLoan, requestId: 'loan' })
  expect((await eventsOfType(await exported('loan', ledger), 'Started')).map(({ id }) => id)).toEqual(['loan', 'loan'])
  await exported('other', ledger)
})

test("an incident that needs another's transaction waits for it to be mined, and a payment beside it leaves it out", async () => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const provider = intercept(sandbox.provider, { eth_sendRawTransaction: async () => null })
  const engine = await engineOn(sandbox, { ledger, provider })
  await engine.run({ ...aLoan, requestId: 'stuck' }, { timeoutMs: 1000 })
  await engine.run({ ...aLoan, requestId: 'behind' }).catch(ignore)
  await engine.run({ ...aPayment, requestId: 'beside' })
  const [{ raw }] = await eventsOfType(ledger, 'Signed')

  await expect(exported('behind', ledger)).rejects.toMatchObject({ code: 'SIGNATURE_LIVE', details: { id: 'stuck' } })
  expect(await textOf(await exported('beside', ledger))).not.toContain(raw.slice(-64))
  await engineOn(sandbox, { ledger })
  await exported('behind', ledger)
})

test.each([
  ['never confirmed', 500],
  ['confirmed without naming a transaction', 200],
])('a payment that the seller %s is not exported until it has expired', async (_, status) => {
  const [ledger, clock] = [memoryStore(), stillClock()]
  const shop = openShop({ challenge: () => challenging(BASE_OFFER), paid: () => new Response('', { status }) })
  await (await walletAt(shop, {}, { ledger, clock })).fetch(SHOP).catch(ignore)
  const expiry = clock.now() + BASE_OFFER.maxTimeoutSeconds
  await expect(exported('auto:1', ledger, expiry)).rejects.toMatchObject({ code: 'SIGNATURE_LIVE' })
  await exported('auto:1', ledger, expiry + 60)
})

test.each([aLoan, aPayment])('a signature that a $action made and never sent is live all the same', async (intent) => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const { owner } = await engineOn(sandbox, { ledger })
  const thenFreezing = (sign) => (what) => owner.freeze().then(() => sign(what))
  const { signTransaction, signTypedData } = sandbox.account
  const account = {
    ...sandbox.account,
    signTransaction: thenFreezing(signTransaction),
    signTypedData: thenFreezing(signTypedData),
  }
  await expect((await engineOn(sandbox, { ledger, account })).run(intent)).rejects.toMatchObject({ code: 'FROZEN' })
  await expect(exported('auto:1', ledger, sandbox.clock.now())).rejects.toMatchObject({ code: 'SIGNATURE_LIVE' })
})

test("an approved loan replays alone, and its file never becomes a wallet's ledger", async () => {
  const sandbox = await createSandbox({ policy: { approvalAbove: '50 USDG' } })
  await sandbox.engine.run(aPayment)
  await sandbox.engine.run({ ...aLoan, requestId: 'loan' }, { approve: () => true })
  const incident = await exported('loan', sandbox.ledger)
  const length = await incident.length()

  const target = scratchFile('wallet.sqlite')
  const refusal = { code: 'LEDGER_MISMATCH', message: expect.stringContaining('incident') }
  await expect(engineOn(sandbox, { ledger: incident })).rejects.toMatchObject(refusal)
  await expect(importLedger(incident, target)).rejects.toMatchObject(refusal)
  expect([await incident.length(), existsSync(target)]).toEqual([length, false])

  const [{ excerpt, ...opened }, ...events] = await eventsOf(incident)
  const disguised = forge([opened, ...events])
  expect((await replay(disguised)).error.message).toContain('belongs only in an incident')
  await expect(engineOn(sandbox, { ledger: disguised })).rejects.toMatchObject(refusal)
  await expect(importLedger(disguised, target)).rejects.toMatchObject(refusal)
})
