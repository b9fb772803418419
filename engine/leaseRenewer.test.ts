import { EventEmitter, once } from 'node:events'
import { setImmediate } from 'node:timers/promises'
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { openLedger } from '../ledger/ledger.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { aLoan, engineOn, eventsOf, eventsOfType, forge, intercept } from '../property-tests/rig.ts'
import { incidentOf } from './history/incident.ts'
import { pastOf } from './history/past.ts'
import { journalReducer } from './journal.ts'
import { openEngine } from './openEngine.ts'

const sandbox = await createSandbox()
const initialSnapshot = await sandbox.snapshot()
const slowLoan = { ...aLoan, requestId: 'slow' }
const otherLoan = { ...aLoan, requestId: 'other' }
const exitOperation = { action: 'collect' }
let ledger = memoryStore()

afterEach(async () => {
  if (ledger.length()) expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
  await sandbox.revert(initialSnapshot)
})

const createTestEngine = (methods = {}, options = {}) =>
  engineOn(sandbox, { ledger, provider: intercept(sandbox.provider, methods), ...options })

/** The outcome of `intent` in another process that does not wait. */
async function tryRival(intent) {
  const rival = await createTestEngine()
  const { status, code } = await rival.run(intent, { signal: AbortSignal.abort() }).catch((error) => error)
  return (status ?? code) === 'WALLET_BUSY' ? 'blocked' : 'admitted'
}

function useFakeTimers() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
  onTestFinished(() => vi.useRealTimers())
}

/** Advances the sandbox's clock and the system timers together. */
async function elapse(seconds) {
  for (let elapsed = 0; elapsed < seconds; elapsed += 5) {
    await sandbox.clock.sleep(5000)
    await vi.advanceTimersByTimeAsync(5000)
  }
}

/** Runs `slowLoan`, whose first read of the tip lasts as long as `whileStalled`. */
async function runStalled(whileStalled, options = {}, engineOptions = {}) {
  useFakeTimers()
  let stall
  function eth_maxPriorityFeePerGas(_, pass) {
    stall ??= whileStalled()
    return stall.then(pass)
  }
  const engine = await createTestEngine({ eth_maxPriorityFeePerGas }, engineOptions)
  const { status, code } = await engine.run(slowLoan, options).catch((error) => error)
  return [await stall, status ?? code]
}

test('a quick run renews nothing', async () => {
  const engine = await createTestEngine()
  await engine.run(aLoan)
  await engine.run({ action: 'pay', url: sandbox.sellerUrl })
  expect(new Set((await eventsOf(ledger)).map(({ format }) => format))).toEqual(new Set([1]))
})

test('a plan whose reads take 19 s each keeps its lease, while no exit operation is queued', async () => {
  const outcomes = []
  async function eth_call(_, pass) {
    if (!(await eventsOfType(ledger, 'Planned')).length) {
      await sandbox.advanceTime(19)
      outcomes.push(await tryRival(exitOperation))
    }
    return pass()
  }
  expect((await (await createTestEngine({ eth_call })).run(slowLoan)).status).toBe('done')
  expect(outcomes.length * 19).toBeGreaterThan(30)
  expect(new Set(outcomes)).toEqual(new Set(['blocked']))
  expect((await replay(await incidentOf('slow', await pastOf(ledger)))).error).toBeNull()
})

test('a slow plan renews no more once an exit operation is queued, which then waits for one lease at most', async () => {
  let queuedAt
  let exiting
  const ticks = new EventEmitter()
  const rival = await createTestEngine({}, { clock: { ...sandbox.clock, sleep: () => once(ticks, 'tick') } })
  async function eth_call(_, pass) {
    queuedAt ??= sandbox.clock.now()
    exiting ??= rival.run(exitOperation)
    for (let second = 0; second < 19; second++) {
      await sandbox.advanceTime(1)
      ticks.emit('tick')
      await setImmediate()
    }
    return pass()
  }
  await expect((await createTestEngine({ eth_call })).run(slowLoan)).rejects.toMatchObject({ code: 'LEASE_LOST' })
  await exiting
  const [, { at }] = await eventsOfType(ledger, 'Started')
  expect(at - queuedAt).toBe(30)
})

describe('a run that waits on one read', () => {
  test('keeps its lease against another plan', async () => {
    expect(await runStalled(() => elapse(100).then(() => tryRival(otherLoan)))).toEqual(['blocked', 'done'])
  })

  test('loses it to an exit operation after 30 s', async () => {
    const tryTwice = async () => [
      await elapse(25).then(() => tryRival(exitOperation)),
      await elapse(5).then(() => tryRival(exitOperation)),
    ]
    expect(await runStalled(tryTwice)).toEqual([['blocked', 'admitted'], 'LEASE_LOST'])
  })

  test('renews no more once its caller has timed out', async () => {
    const [outcome] = await runStalled(() => elapse(50).then(() => tryRival(otherLoan)), { timeoutMs: 25_000 })
    expect(outcome).toBe('admitted')
  })

  test('loses it 30 s after its process can no longer write', async () => {
    let isDead = false
    const store = { ...ledger, append: (rows) => (isDead ? Promise.reject(new Error('crash')) : ledger.append(rows)) }
    async function dieAndExpire() {
      await elapse(40)
      isDead = true
      return [await elapse(25).then(() => tryRival(otherLoan)), await elapse(5).then(() => tryRival(otherLoan))]
    }
    expect((await runStalled(dieAndExpire, {}, { ledger: store }))[0]).toEqual(['blocked', 'admitted'])
  })
})

test('a run that waits for a person does not block other plans beyond 30 s', async () => {
  useFakeTimers()
  let outcome
  async function approve() {
    outcome = await elapse(30).then(() => tryRival(otherLoan))
    return false
  }
  const engine = await createTestEngine({}, { policy: { approvalAbove: '1' } })
  await expect(engine.run(slowLoan, { approve })).rejects.toMatchObject({ code: 'APPROVAL_DECLINED' })
  expect(outcome).toBe('admitted')
})

test('a payment whose signer is slow keeps its hold', async () => {
  useFakeTimers()
  const engine = await createTestEngine()
  const signTypedData = async (message) => {
    await elapse(120)
    await engine.run({ action: 'pay', url: `${sandbox.sellerUrl}?other` })
    return sandbox.account.signTypedData(message)
  }
  const slowEngine = await createTestEngine({}, { account: { ...sandbox.account, signTypedData } })
  expect((await slowEngine.run({ action: 'pay', url: sandbox.sellerUrl })).status).toBe('done')
})

describe("on the sandbox's clock, a wait for a receipt", async () => {
  async function waitForReceipt() {
    const { connect, network, ledger: store } = await createSandbox()
    const { ports } = await connect()
    const provider = intercept(ports.provider, { eth_sendRawTransaction: () => null })
    const engine = await openEngine({
      network,
      ledger: await openLedger(store, journalReducer),
      ports: { ...ports, provider },
    })
    await engine.run(slowLoan, { timeoutMs: 60_000 })
    return eventsOf(store)
  }
  const events = await waitForReceipt()
  const renewals = events.filter(({ type }) => type === 'LeaseRenewed')

  test('renews the lease by virtual time, so the ledger is the same each time', async () => {
    expect(renewals.map(({ at }) => at - renewals[0].at)).toEqual([0, 10, 20, 30, 40])
    expect(await waitForReceipt()).toEqual(events)
    expect((await replay(forge(events))).error).toBeNull()
  })

  test.each([
    ['that is not due', { at: renewals[0]?.at - 5 }],
    ['of another intent', { id: 'other' }],
    ['of no run', { run: undefined }],
  ])('fails replay with a renewal %s', async (_, change) => {
    const { seq } = renewals[0]
    const { error } = await replay(forge(events.with(seq - 1, { ...renewals[0], ...change })))
    expect(error).toMatchObject({ code: 'REPLAY_MISMATCH', details: { seq } })
  })
})
