import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { replay, verify } from '../adapters/audit.ts'
import { replayStore } from '../engine/replay.ts'
import { SELLER_URL } from '../fixtures/world/createSeller.ts'
import { canonical } from '../ledger/chain.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { PLANNER_VERSION } from '../planner/operation.ts'
import { history, live } from './histories.ts'
import { aLoan, eventsOf, forge } from './rig.ts'
import { assertProperty } from './seeded.ts'

test('P2: every plan, rehearsal and decision is derived again from the ledger alone', async () => {
  await assertProperty(
    fc.property(history, async (lived) => {
      const { engine, ledger } = await live(lived)
      const events = await eventsOf(ledger)
      const intents = events.filter(({ type }) => ['Started', 'TurnedAway', 'Ran'].includes(type))
      // A copy made from the events' text, with no engine, chain or key behind it.
      expect(await replay(forge(events))).toEqual({
        ok: true,
        error: null,
        events: events.length,
        head: (await engine.head()).hash,
        derived: intents.length,
        notDerived: 0,
      })
    }),
    { numRuns: 10 },
  )
})

describe('a ledger that was changed', async () => {
  const intents = [
    aLoan,
    { action: 'roll', loanId: '1' },
    { action: 'pay', url: SELLER_URL },
    { ...aLoan, principal: '100.5 USDG' },
  ]
  const { ledger } = await live({ seed: 0, moves: intents.map((intent) => ({ intent })) })
  const events = await eventsOf(ledger)

  const leavesOf = (value, path = []) =>
    typeof value === 'object' && value
      ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]))
      : [path]
  const nudge = (value) =>
    typeof value === 'number'
      ? value + 1
      : typeof value === 'string'
        ? value.slice(0, -1) + (value.endsWith('1') ? '2' : '1')
        : !value

  function changed(event, path, change = nudge) {
    const copy = structuredClone(event)
    const parent = path.slice(0, -1).reduce((inner, key) => inner[key], copy)
    parent[path.at(-1)] = change(parent[path.at(-1)])
    return copy
  }

  const anyLeaf = (candidates, isWanted = () => true) =>
    fc
      .constantFrom(...candidates)
      .chain((event) => fc.tuple(fc.constant(event.seq), fc.constantFrom(...leavesOf(event).filter(isWanted))))
  const rehashed = (event) => forge(events.with(event.seq - 1, event))

  test('in any one value fails verification at that event', async () => {
    const rows = await ledger.read(0, events.length)
    await assertProperty(
      fc.property(anyLeaf(events), async ([seq, path]) => {
        const store = memoryStore()
        store.append(rows.with(seq - 1, { ...rows[seq - 1], body: canonical(changed(events[seq - 1], path)) }))
        expect((await verify(store)).error).toMatchObject({ code: 'LEDGER_CORRUPT', details: { seq } })
      }),
      { numRuns: 50 },
    )
  })

  test('in any one decision, with its hashes made good, fails replay at that event', async () => {
    const isDecided = ([field]) => !['format', 'seq', 'prev', 'at', 'answers'].includes(field)
    await assertProperty(
      fc.property(
        anyLeaf(
          events.filter(({ run }) => run),
          isDecided,
        ),
        async ([seq, path]) => {
          expect((await replay(rehashed(changed(events[seq - 1], path)))).error?.details).toEqual({ seq })
        },
      ),
      { numRuns: 40 },
    )
  })

  const zeroed = (slots) => Object.fromEntries(Object.keys(slots).map((key) => [key, '0x0']))
  const { token } = events.find(({ type }) => type === 'Started').input

  test.each([
    ['a contract read', 'Planned', 'read', ['answer'], (outputs) => outputs.map(() => `0x${'0'.repeat(64)}`)],
    ["a service's reply", 'Planned', 'service', ['answer', 'body'], () => '{}'],
    ['the state that a rehearsal read', 'Planned', 'rehearse', ['answer', 'slots', token.toLowerCase()], zeroed],
    ['state that a rehearsal needs', 'Planned', 'rehearse', ['answer', 'slots'], () => ({})],
    ['a signature', 'Signed', 'signTransaction', ['answer'], (signature) => `0x11${signature.slice(4)}`],
    ['a receipt', 'Resolved', 'confirm', ['answer', 'outcome'], () => 'reverted'],
    ["a seller's price", 'Held', 'seller', ['answer', 'offers', '0', 'amount'], () => '1'],
    ["a payment's entropy", 'Authorized', 'entropy', ['answer'], nudge],
  ])('in %s, with its hashes made good, fails replay at that event', async (_, type, kind, path, change) => {
    const event = events.find(
      (candidate) => candidate.type === type && candidate.answers?.some((answer) => answer.kind === kind),
    )
    const forged = rehashed(
      changed(event, ['answers', event.answers.findIndex((answer) => answer.kind === kind), ...path], change),
    )
    expect((await verify(forged)).ok).toBe(true)
    const { error } = await replay(forged)
    expect(error).toMatchObject({ code: 'REPLAY_MISMATCH', details: { seq: event.seq } })
    expect(error.message).toContain(`Event ${event.seq} (${type})`)
  })

  test("in a payment's signature, wherever that stands, fails replay at that event", async () => {
    const event = events.find(({ type }) => type === 'Authorized')
    const { signature } = event.payment
    const ofAnother = `${signature.slice(0, -1)}${signature.endsWith('b') ? 'c' : 'b'}`
    const forged = JSON.parse(JSON.stringify(event).replaceAll(signature, ofAnother))
    expect((await replay(rehashed(forged))).error?.details).toEqual({ seq: event.seq })
  })

  test('by being cut inside one append fails replay', async () => {
    const { seq } = events.find(({ type }) => type === 'Settled')
    expect((await replay(forge(events.slice(0, seq)))).error?.details).toEqual({ seq })
  })

  test('by claiming unknown planners fails replay, while an older version is only not derived again', async () => {
    const { seq } = events.find(({ type }) => type === 'Started')
    for (const [planner, code] of [
      [0, 'REPLAY_MISMATCH'],
      [PLANNER_VERSION + 1, 'LEDGER_TOO_NEW'],
    ]) {
      expect((await replay(rehashed({ ...events[seq - 1], planner }))).error).toMatchObject({ code, details: { seq } })
    }
    expect(await replayStore(ledger, PLANNER_VERSION + 1)).toMatchObject({
      ok: true,
      derived: 0,
      notDerived: intents.length,
    })
  })
})
