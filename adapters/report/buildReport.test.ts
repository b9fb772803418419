import { gunzipSync } from 'node:zlib'
import * as fc from 'fast-check'
import { formatUnits } from 'viem'
import { describe, expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { createFaults } from '../../fixtures/faults/createFaults.ts'
import { SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { busyAgent } from '../../property-tests/busyAgent.ts'
import { history, live } from '../../property-tests/histories.ts'
import { aLoan, engineOn, eventsOf, forge, intercept, WEEK } from '../../property-tests/rig.ts'
import { assertProperty } from '../../property-tests/seeded.ts'
import { buildReport } from './buildReport.ts'
import { Series } from './Series.ts'
import { totals } from './totals.ts'

const aPayment = { action: 'pay', url: SELLER_URL } as const
const unpack = (text) => JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString())
const words = (amounts) => amounts.map(({ value, symbol }) => `${value} ${symbol}`)
const titles = ({ alerts }) => alerts.map(({ title }) => title)
const standings = ({ positions }) =>
  positions.map((loans) => loans.map(({ loanId, standing }) => `${loanId} ${standing}`))

async function reportOf(store, options = {}) {
  const { overview, ...blocks } = await buildReport(store, { callTrees: 0, ...options })
  return { ...overview, ...Object.fromEntries(Object.entries(blocks).map(([name, text]) => [name, unpack(text)])) }
}

describe('after three busy weeks', async () => {
  const { engine } = await busyAgent()
  const report = await reportOf(engine.ledger, { callTrees: Infinity })

  test('what it holds, owes and may spend is what the chain and the engine say', async () => {
    const { eth, usdg, tokens } = await engine.read({ action: 'wallet' })
    const others = tokens.map(({ balance, decimals, symbol }) => `${formatUnits(balance, decimals)} ${symbol}`)
    expect(words(report.balances.map(({ amount }) => amount))).toEqual([
      `${formatUnits(usdg, 6)} USDG`,
      ...others,
      `${formatUnits(eth, 18)} ETH`,
    ])
    const { loans, earn } = await engine.read({ action: 'portfolio' })
    const running = loans.filter(({ state }) => state === 'ACTIVE')
    expect(report.positions.flat().filter(({ standing }) => standing === 'running')).toMatchObject(
      running
        .sort((a, b) => a.endsAt - b.endsAt)
        .map(({ loanId, endsAt, repay }) => ({ loanId, endsAt, repay: { value: formatUnits(repay, 6) } })),
    )
    expect(words(report.owed.running)).toEqual(['251.4 USDG'])
    expect(report.stakes).toMatchObject([{ name: earn[0].name, shares: { value: formatUnits(earn[0].shares, 18) } }])
    const { day, week } = await engine.read({ action: 'spending' })
    expect(report.budgets.filter(({ title }) => title.startsWith('Payments')).map(({ used }) => used.value)).toEqual(
      [day, week].map(({ used }) => formatUnits(used, 6)),
    )
  })

  test('every dollar is accounted for', () => {
    const [held, spent, paidIn] = [report.balances[0].amount, report.spent.total[0], report.stakes[0].paidIn]
    const [startedWith, stillBorrowed] = [1000, 250]
    expect(Number(held.value) + Number(spent.value) + Number(paidIn.value)).toBeCloseTo(startedWith + stillBorrowed, 6)
    expect(Number(report.balances.at(-1).amount.value) + Number(report.spent.gas[0].value)).toBeCloseTo(10, 12)
  })

  test("rolls are joined, the keeper's too, and what needs the owner is named", () => {
    expect(standings(report)).toEqual([['5 running'], ['1 rolled', '3 rolled', '4 rolled', '6 running'], ['2 repaid']])
    expect(titles(report)).toEqual(['Loan 5 ends within a day', '1 outcome is unknown'])
    expect(report.open).toMatchObject([{ title: 'Pay for maps.example.localhost/route', held: [{ value: '0.2' }] }])
    expect(report.sellers.at(-1)).toMatchObject({ paid: { value: '0' }, unknown: { value: '0.2' } })
    expect(report.refusals).toMatchObject([{ code: 'SPEND_LIMIT_DAY', count: 1 }])
  })

  test('a budget rises with a loan and is free again a day later', () => {
    const { points } = report.budgets[0]
    expect(points.map(([, used]) => used)).toEqual([100, 0, 200, 0, 150, 0, 0])
    expect((points[1][0] - points[0][0]) / 86_400).toBeCloseTo(1, 0)
  })

  test('every transaction has its call tree, and no part of any signature comes with it', async () => {
    const transactions = report['details-0'].flatMap((detail) => detail.transactions)
    expect(transactions.filter(({ hash }) => !report['trees-0'][hash]?.length)).toEqual([])
    const [roll] = report['trees-0'][transactions.find(({ label }) => label === 'Roll over').hash]
    expect(roll.text).toMatch(/^roll\(\{ loanId: 1, maxTopUp: 2000000, withRewards: false, .*\[\(bytes\), /)

    const answers = (await eventsOf(engine.ledger)).flatMap(({ answers = [] }) => answers)
    const signatures = JSON.stringify(answers.filter(({ kind }) => /^(sign|service)/.test(kind))).match(/0x\w{130}\b/g)
    expect(signatures.length).toBeGreaterThan(transactions.length + 100)
    const shown = JSON.stringify(report)
    const halves = signatures.flatMap((signature) => [signature.slice(2, 22), signature.slice(66, 86)])
    expect(halves.filter((half) => shown.includes(half))).toEqual([])
  })
})

test('whatever happened, after a collect the balances and the loans are those on the chain', async () => {
  await assertProperty(
    fc.property(history, async (lived) => {
      const { engine } = await live(lived)
      await engine.run({ action: 'collect' })
      const { balances, positions } = await reportOf(engine.ledger)
      const { usdg, eth } = await engine.read({ action: 'wallet' })
      expect([balances[0].amount.value, balances.at(-1).amount.value]).toEqual([
        formatUnits(usdg, 6),
        formatUnits(eth, 18),
      ])
      const { loans } = await engine.read({ action: 'portfolio' })
      const states = {
        FUNDING: /listed|unfunded/,
        ACTIVE: /running|forfeited/,
        REPAID: /repaid|rolled/,
        DEFAULTED: /forfeited/,
        CANCELLED: /cancelled/,
      }
      expect(Object.fromEntries(positions.flat().map(({ loanId, standing }) => [loanId, standing]))).toEqual(
        Object.fromEntries(loans.map(({ loanId, state }) => [loanId, expect.stringMatching(states[state])])),
      )
    }),
    { numRuns: 4 },
  )
})

test('a loan is owed for certain only once it was seen funded, and lost only once that was seen', async () => {
  const { engine, advanceTime } = await createSandbox()
  const look = async () => {
    const report = await reportOf(engine.ledger)
    const owed = Object.keys(report.owed).filter((kind) => report.owed[kind].length)
    return [...standings(report).flat(), ...owed, ...titles(report), ...words(report.spent.forfeited)]
  }
  await engine.run(aLoan)
  expect(await look()).toEqual(['1 listed', 'listed'])
  await engine.run({ action: 'collect' })
  expect(await look()).toEqual(['1 running', 'running'])
  await advanceTime('8 days')
  expect(await look()).toEqual(['1 overdue', 'overdue', 'Loan 1 may be past its end'])
  await engine.run({ action: 'collect' })
  expect(await look()).toEqual(['1 forfeited', 'Loan 1 was forfeited', '1 NVDA'])
})

test("the owner's freeze, policy and withdrawal show, and so does a request that waits for them", async () => {
  const { engine } = await createSandbox({ policy: { approvalAbove: '50 USDG' } })
  await engine.run(aPayment)
  await expect(engine.run(aLoan)).rejects.toMatchObject({ code: 'APPROVAL_NEEDED' })
  await engine.owner.setPolicy({ pay: { perDay: '2 USDG' } })
  await engine.owner.freeze()
  await engine.owner.run({ action: 'withdraw', to: `0x${'12'.repeat(20)}`, token: 'ETH', amount: '1 ETH' })
  const report = await reportOf(engine.ledger, { callTrees: 1 })
  expect(titles(report)).toEqual([
    'The wallet is frozen',
    '1 request waits for your approval',
    'A policy was bound',
    '1 request was refused in the last 24 hours',
  ])
  expect(report.budgets[0].limit.value).toBe('2')
  expect(words(report.withdrawn)).toEqual(['1 ETH'])
  expect(report.balances.at(-1).amount.value).toBe(formatUnits((await engine.read({ action: 'wallet' })).eth, 18))
  expect(Object.values(report['trees-0'])).toMatchObject([[{ text: 'receives 1 ETH' }]])

  await engine.owner.unfreeze()
  await engine.owner.approve((await engine.owner.standing()).waiting[0])
  expect((await reportOf(engine.ledger)).alerts.filter(({ tone }) => tone !== 'info')).toEqual([])
})

test('a leveraged position and its cash-out show as a loan, each with a call tree', async () => {
  const { engine } = await createSandbox()
  const { loan } = await engine.run({
    action: 'leverage',
    token: 'WETH',
    own: '0.02 WETH',
    multiple: 1.5,
    term: WEEK,
    maxCostBps: 41,
  })
  expect(standings(await reportOf(engine.ledger))).toEqual([['1 running']])
  await engine.run({ action: 'cash_out', ...loan })
  const report = await reportOf(engine.ledger, { callTrees: Infinity })
  expect(standings(report)).toEqual([['1 repaid']])
  expect(Object.values(report['trees-0'])).not.toContain(null)
})

test('a receipt unlike its rehearsal asks for attention, and keeps its call tree when newer ones follow', async () => {
  const { engine } = await createSandbox()
  await engine.run(aLoan)
  await engine.run({ action: 'collect' })
  const events = await eventsOf(engine.ledger)
  const odd = events.find(({ type }) => type === 'Resolved')
  odd.resolution.asRehearsed = false
  const report = await reportOf(forge(events), { callTrees: 2 })
  expect(report.alerts).toMatchObject([{ title: '1 intent did not go as rehearsed', intents: [{ id: odd.id }] }])
  expect(report['trees-0'][odd.txHash]).toMatchObject([{ to: 'NVDA' }])
})

test('tokens of two chains are never added up', () => {
  const on = (chainId, value) => ({ value, symbol: 'USDG', chainId })
  expect(totals([on(4663, '0.1'), on(46630, '5'), on(4663, '0.2')])).toEqual([on(4663, '0.3'), on(46630, '5')])
})

test('what a revert undid is not counted', async () => {
  const { engine, snapshot, revert } = await createSandbox()
  await engine.run(aPayment)
  const before = await snapshot()
  await engine.run(aLoan)
  await engine.run({ ...aPayment, requestId: 'undone' })
  await revert(before)
  const report = await reportOf(engine.ledger)
  expect(report).toMatchObject({ intents: 1, positions: [], balances: [], sellers: [{ count: 1 }] })
  expect(report.budgets.map(({ used }) => used.value)).toEqual(['0.001', '0.001'])
})

test('a balance is not known once more was paid than it held when it was read', async () => {
  const sandbox = await createSandbox({ policy: { pay: { perAction: 'off', perDay: 'off', perWeek: 'off' } } })
  const { engine, faucet, addSeller } = sandbox
  await engine.run(aLoan)
  await faucet()
  addSeller({ url: 'http://dear.localhost/', price: '1001 USDG' })
  await engine.run({ action: 'pay', url: 'http://dear.localhost/' })
  expect((await reportOf(engine.ledger)).balances[0]).toMatchObject({ isKnown: false })
  await engine.run({ action: 'collect' })
  const { usdg } = await engine.read({ action: 'wallet' })
  expect((await reportOf(engine.ledger)).balances[0]).toMatchObject({
    isKnown: true,
    amount: { value: formatUnits(usdg, 6) },
  })
})

test('a transaction in flight is an unknown outcome that holds its budget, and only the newest gets a call tree', async () => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const { provider } = createFaults([{ kind: 'drop-transaction', skip: 1, times: 'always' }]).wrap({
    ...sandbox,
    store: ledger,
  })
  await (await engineOn(sandbox, { ledger, provider })).run(aLoan)
  const report = await reportOf(ledger, { callTrees: 1, now: sandbox.clock.now() })
  expect(titles(report)).toEqual(['1 outcome is unknown'])
  expect(report.open).toMatchObject([{ waitsFor: 'The receipt of "Borrow"' }])
  expect(words(report.open[0].held)).toEqual(['100 USDG', '1 NVDA'])
  const [approve, borrow] = report['details-0'][0].transactions
  expect([approve.receipt.asRehearsed, borrow.receipt]).toEqual([true, undefined])
  expect(Object.keys(report['trees-0'])).toEqual([borrow.hash])
})

test('a node that will not read balances stops no transaction, and no token balance is made up', async () => {
  const sandbox = await createSandbox()
  const ledger = memoryStore()
  const weth = sandbox.network.tokens
    .find(({ symbol }) => symbol === 'WETH')
    .address.slice(2)
    .toLowerCase()
  const eth_call = ([{ data }], pass) => (data.includes(weth) ? Promise.reject(new Error('too large')) : pass())
  const engine = await engineOn(sandbox, { ledger, provider: intercept(sandbox.provider, { eth_call }) })
  expect(await engine.run(aLoan)).toMatchObject({ status: 'done' })
  const { balances } = await reportOf(ledger, { now: sandbox.clock.now() })
  expect(balances.map(({ amount }) => amount.symbol)).toEqual(['ETH'])
})

test('a receipt that two processes recorded is counted once', async () => {
  const { engine } = await createSandbox()
  await engine.run(aLoan)
  const events = await eventsOf(engine.ledger)
  const twice = forge([...events, { ...events.findLast(({ type }) => type === 'Resolved'), run: undefined }])
  expect((await reportOf(twice)).balances).toEqual((await reportOf(engine.ledger)).balances)
})

test('a long series stays small, and keeps its peak', () => {
  const series = new Series({ from: 0, now: 100_000 })
  for (let at = 0; at < 100_000; at++) series.add(at, at === 54_321 ? 99 : at % 7)
  expect(series.points().length).toBeLessThan(1000)
  expect(series.points()).toContainEqual([54_321, 99])
})
