import { afterAll, describe, expect, test } from 'vitest'
import { mutate } from './simulator/bundle.ts'
import { FINDS } from './simulator/finds.ts'
import { MUTANTS } from './simulator/mutants.ts'
import { openSimulator, withSimulator } from './simulator/simulate.ts'
import { HAZARDS } from './simulator/trial.ts'

const SEEDS = 100
const MOST_SEEDS_A_GAP = 40
/** What must come about beside the named hazards, each with what a trial needs for it. */
const OUTCOMES = {
  repriced: ['fee-spike'],
  outbid: ['fee-spike'],
  cancelled: ['fee-spike', 'cancel_transaction'],
  SPEND_LIMIT_DAY: [],
  DEBT_LIMIT: ['totalDebt', 'borrow'],
  RISK_LIMIT: ['atRisk', 'borrow'],
  APPROVAL_NEEDED: ['approvalAbove'],
  FROZEN: ['freeze'],
  POLICY_CHANGED: ['bind'],
  LEASE_LOST: ['late-reply'],
  TX_FAILED: ['take-nonce'],
  TX_PENDING: [],
  OUTCOME_UNKNOWN: ['paid'],
  PAID_WITHOUT_REPLY: ['paid'],
}

const simulator = await openSimulator()
afterAll(simulator.close)
const runs = [await simulator.explore(1, ({ seeds }) => seeds < SEEDS)]
const hasMet = ({ fired, answers }, name) => fired[name] > 0 || name in answers
const gaps = () => [...HAZARDS, ...Object.keys(OUTCOMES)].filter((name) => !runs.some((run) => hasMet(run, name)))
// What chance has left out is sought in the next seeds that could bring it.
for (const name of gaps()) {
  const goesOn = (soFar) => !hasMet(soFar, name) && soFar.seeds < MOST_SEEDS_A_GAP
  if (gaps().includes(name)) runs.push(await simulator.explore(SEEDS + 1, goesOn, OUTCOMES[name] ?? [name]))
}

async function expectKept(promise) {
  const failure = runs.flatMap(({ failures }) => failures).find((failure) => failure.promise === promise)
  if (failure) expect.fail(await simulator.explain(failure))
}

describe('with several agents on one wallet, under seeded faults', () => {
  test('P4: no limit is exceeded, and no freeze or approval is slipped past', () => expectKept('P4'))
  test('P5: a repeated request, a lost reply or a crash never moves the money twice', () => expectKept('P5'))
  test('P6: whatever was signed is in the ledger first, and ends in a known outcome', () => expectKept('P6'))
  test('P7: repaying needs only the chain and a writable ledger', () => expectKept('P7'))
  test('P8: no secret appears in a result, an error or the ledger', () => expectKept('P8'))
  test('once the faults stop, every request is answered and the wallet can send', () => expectKept('liveness'))
  test('the ledger replays', () => expectKept('P2'))

  test('every kind of fault has fired, and every limit and control was met', () => expect(gaps()).toEqual([]))
})

test.each(FINDS)('$rule', async ({ trial }) => {
  expect((await simulator.run(trial)).violations).toEqual([])
})

test('a seed gives the same ledger whatever ran before it', async () => {
  const heads = async (...seeds) => (await Promise.all(seeds.map(simulator.runSeed))).map(({ head }) => head)
  expect((await heads(3, 2, 1)).reverse()).toEqual(await heads(1, 2, 3))
})

test('a fault in the engine is caught, shrunk and told with its seed', async () => {
  const mutant = MUTANTS.find(({ name }) => name === 'record after sending')
  const report = await withSimulator({ mutant }, async ({ explore, explain }) => {
    const { failures } = await explore(1, ({ seeds, failures }) => seeds < SEEDS && !failures.length)
    return explain(failures[0])
  })
  expect(report).toMatch(/^Seed (\d+) breaks P6: whatever is signed is in the ledger before.*--from \1 --seeds 1$/s)
  // The last check of every trial sends a transaction, so this fault needs no step at all.
  expect(report).toContain('with the steps\nThe callers')
})

test('every mutant still fits the source', async () => {
  await Promise.all([...MUTANTS, ...FINDS.map(({ undo }) => undo)].map(mutate))
})
