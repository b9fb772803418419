import * as fc from 'fast-check'
import { parseUnits } from 'viem'
import { expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { view } from '../fixtures/world/calls.ts'
import { sum } from '../planner/amount.ts'
import { TRANSFER } from '../planner/effects.ts'
import { coreAt } from '../planner/gage/market.ts'
import { erc20At } from '../planner/steps.ts'
import { DAY } from '../planner/time.ts'
import { balanceOf, WEEK } from './rig.ts'
import { assertProperty } from './seeded.ts'

// The model knows which loans exist, what each budget has left, and what the wallet should hold. From those alone it
// says whether each intent goes through. It never looks at a price when it decides a loan's state.

const LIMITS = { borrow: 250, deposit: 120, pay: 0.003 }
const policy = { deposit: { perDay: '120 USDG' }, pay: { perDay: '0.003 USDG', duplicateWindowSeconds: 0 } }
const sandbox = await createSandbox({ policy })
const { engine, provider, wallet, world, clock } = sandbox
const [{ core, vault, rolloverRouter }] = world.generations
const { USDG, NVDA } = world.tokens
const usdg = (dollars) => parseUnits(`${dollars}`, 6)
const ONE = 10n ** 18n
const exercised = new Set()

const newModel = () => ({
  loans: [],
  spent: [],
  credit: 0n,
  wallet: { USDG: usdg(1000), NVDA: 10n * ONE },
  isCrashed: false,
  isKeeperHeld: false,
  hasShares: false,
  hasRated: false,
})

const usedToday = (model, budget) =>
  sum(
    model.spent.filter((spend) => spend.budget === budget && spend.at > clock.now() - DAY).map(({ amount }) => amount),
  )
const overLimit = (model, budget, amount) =>
  usedToday(model, budget) + amount > usdg(LIMITS[budget]) && 'SPEND_LIMIT_DAY'
const hasEnded = (loan) => loan.state === 'ACTIVE' && clock.now() >= loan.endsAt
const notRunning = (loan, code) => (loan.state !== 'ACTIVE' ? code : hasEnded(loan) && 'TERM_ENDED')
const changeOf = ({ balanceChanges }, symbol) =>
  BigInt(balanceChanges.find((change) => change.symbol === symbol)?.change ?? 0)

/** Runs an intent that the model expects to be refused with `refusal`, or else to go through. */
async function attempt(model, intent, refusal, charge) {
  const result = await engine.run(intent).catch((error) => error)
  expect(result.code ?? result.error?.code ?? false, `${intent.action}: ${result.message}`).toBe(refusal || false)
  if (refusal) return undefined
  if (result.status === 'done') exercised.add(intent.action)
  if (charge) model.spent.push({ ...charge, at: clock.now() })
  for (const symbol of ['USDG', 'NVDA']) model.wallet[symbol] += changeOf(result, symbol)
  return result
}

/** A loan's cost and starting second are gage's to choose, so those two are learnt and not predicted. */
async function activate(loan) {
  const { fundedAt, cap } = await view(provider, coreAt(core).getLoan(BigInt(loan.id)))
  Object.assign(loan, { state: 'ACTIVE', cap, endsAt: fundedAt + WEEK })
}

function open(model, terms) {
  const loan = { ...terms, id: `${model.loans.length + 1}`, state: 'FUNDING', listingEnds: clock.now() + DAY }
  model.loans.push(loan)
  return loan
}

/** A roll repays the old loan out of the new one, and pays out any older credit with it. */
async function rollOver(model, loan, rollsLeft) {
  const paid = (loan.principal * 99n) / 100n + model.credit - loan.cap
  Object.assign(loan, { state: 'REPAID', rollsLeft: 0 })
  await activate(open(model, { principal: loan.principal, collateral: loan.collateral, rollsLeft }))
  model.credit = 0n
  return paid
}

/** What the keeper does, up to now. It lends nothing against a pledge that has crashed. */
async function keeperWorks(model) {
  if (model.isKeeperHeld) return
  for (const loan of model.loans) {
    const isDue =
      loan.state === 'ACTIVE' && loan.rollsLeft > 0 && clock.now() >= loan.endsAt - 21_600 && !loan.wasMissed
    if (isDue && !model.isCrashed) model.wallet.USDG += await rollOver(model, loan, loan.rollsLeft - 1)
    if (hasEnded(loan)) loan.state = 'DEFAULTED'
  }
  for (const loan of model.loans.filter(
    ({ state, listingEnds }) => state === 'FUNDING' && clock.now() < listingEnds && !model.isCrashed,
  )) {
    await activate(loan)
    model.credit += (loan.principal * 99n) / 100n
  }
}

const intents = {
  async borrow(model, dollars) {
    const principal = usdg(dollars)
    const intent = {
      action: 'borrow',
      token: 'NVDA',
      collateral: `${ONE}`,
      principal: `${principal}`,
      cap: `${(principal * 101n) / 100n}`,
      term: WEEK,
    }
    const refusal =
      (model.wallet.NVDA < ONE && 'INSUFFICIENT_BALANCE') ||
      (model.isCrashed && 'ABOVE_MARKET_LIMIT') ||
      (dollars > 100 && 'SPEND_LIMIT')
    const result = await attempt(model, intent, refusal || overLimit(model, 'borrow', principal), {
      budget: 'borrow',
      amount: principal,
    })
    if (result)
      expect([result.loan.loanId, changeOf(result, 'NVDA')]).toEqual([
        open(model, { principal, collateral: ONE }).id,
        -ONE,
      ])
  },

  async leverage(model) {
    if (model.isCrashed || model.wallet.NVDA < ONE) return
    // 60% of half a token at 180, and half as much again.
    const principal = usdg(81)
    const intent = { action: 'leverage', token: 'NVDA', own: '0.5 NVDA', multiple: 1.5, term: WEEK, maxCostBps: 100 }
    const result = await attempt(model, intent, overLimit(model, 'borrow', principal), {
      budget: 'borrow',
      amount: principal,
    })
    if (!result) return
    expect(changeOf(result, 'NVDA')).toBe(-ONE / 2n)
    expect(changeOf(result, 'USDG')).toBeGreaterThanOrEqual(model.credit)
    await activate(open(model, { principal, collateral: (ONE * 3n) / 4n }))
    model.credit = 0n
  },

  async collect(model) {
    const result = await attempt(model, { action: 'collect' })
    const expired = model.loans.filter(({ state, listingEnds }) => state === 'FUNDING' && clock.now() >= listingEnds)
    for (const loan of expired) loan.state = 'CANCELLED'
    // A depositor is also owed parts of early interest and of defaulted pledges.
    const atLeast = model.wasDepositor ? 'toBeGreaterThanOrEqual' : 'toBe'
    expect(changeOf(result, 'USDG'))[atLeast](model.credit)
    expect(changeOf(result, 'NVDA'))[atLeast](BigInt(expired.length) * ONE)
    model.credit = 0n
  },

  async earn_deposit(model, dollars) {
    const amount = usdg(dollars)
    const refusal = (dollars > 100 && 'SPEND_LIMIT') || overLimit(model, 'deposit', amount)
    const result = await attempt(model, { action: 'earn_deposit', vault, amount: `${amount}` }, refusal, {
      budget: 'deposit',
      amount,
    })
    if (!result) return
    expect(changeOf(result, 'USDG')).toBe(-amount)
    Object.assign(model, { hasShares: true, wasDepositor: true })
    for (const loan of model.loans.filter(hasEnded)) loan.state = 'DEFAULTED'
  },

  async earn_redeem(model) {
    if (!(await attempt(model, { action: 'earn_redeem', vault }, !model.hasShares && 'EXCEEDS_BALANCE'))) return
    model.hasShares = false
    for (const loan of model.loans.filter(hasEnded)) loan.state = 'DEFAULTED'
  },

  async feedback(model) {
    await attempt(model, { action: 'feedback', score: 80 }, model.hasRated && 'ALREADY_RATED')
    model.hasRated = true
  },

  pay: (model) =>
    attempt(model, { action: 'pay', url: sandbox.sellerUrl }, overLimit(model, 'pay', 1000n), {
      budget: 'pay',
      amount: 1000n,
    }),
}

const onLoans = {
  async cancel(model, loan) {
    const isListing = loan.state === 'FUNDING'
    const result = await attempt(
      model,
      { action: 'cancel', loanId: loan.id },
      !isListing && loan.state !== 'CANCELLED' && 'NOT_CANCELLABLE',
    )
    if (!result) return
    expect(changeOf(result, 'NVDA')).toBe(isListing ? loan.collateral : 0n)
    loan.state = 'CANCELLED'
  },

  async reclaim(model, loan) {
    const result = await attempt(
      model,
      { action: 'reclaim', loanId: loan.id },
      loan.state !== 'REPAID' && notRunning(loan, 'NOT_REPAYABLE'),
    )
    if (!result) return
    expect([changeOf(result, 'USDG'), changeOf(result, 'NVDA')]).toEqual(
      loan.state === 'REPAID' ? [0n, 0n] : [-loan.cap, loan.collateral],
    )
    loan.state = 'REPAID'
  },

  async cash_out(model, loan) {
    const refusal = notRunning(loan, 'NOT_RUNNING') || (model.isCrashed && 'NO_SALE')
    if (await attempt(model, { action: 'cash_out', loanId: loan.id }, refusal)) loan.state = 'REPAID'
  },

  async roll(model, loan) {
    const refusal = notRunning(loan, 'NOT_ROLLABLE') || (model.isCrashed && 'ABOVE_MARKET_LIMIT')
    const result = await attempt(model, { action: 'roll', loanId: loan.id }, refusal)
    if (result) expect(changeOf(result, 'USDG')).toBe(await rollOver(model, loan, 0))
  },

  async auto_roll(model, loan) {
    const isListed = loan.state === 'FUNDING' && clock.now() < loan.listingEnds
    const refusal = !isListed && notRunning(loan, 'NOT_ROLLABLE')
    if (await attempt(model, { action: 'auto_roll', loanId: loan.id, maxCost: '5 USDG' }, refusal)) loan.rollsLeft = 4
  },

  async cancel_auto_roll(model, loan) {
    const allowance = () => view(provider, erc20At(USDG).allowance(wallet, rolloverRouter))
    const needed = model.loans
      .filter((other) => other !== loan && other.rollsLeft && (other.state === 'FUNDING' || !notRunning(other, 'no')))
      .reduce((sum, { cap, principal, rollsLeft }) => sum + cap + BigInt(rollsLeft - 1) * (principal + 5_000_000n), 0n)
    const isOperator = await view(provider, coreAt(core).isApprovedForAll(wallet, rolloverRouter))
    const hasWork = loan.rollsLeft || (await allowance()) > needed || (isOperator && needed === 0n)
    await attempt(model, { action: 'cancel_auto_roll', loanId: loan.id }, !hasWork && 'NO_AUTO_ROLL')
    loan.rollsLeft = 0
    expect(await allowance()).toBe(needed)
  },
}

const ofWorld = {
  // No run of these comes within minutes of a day or of a roll's window, so the model need not count seconds.
  async wait(model, hours) {
    await sandbox.advanceTime(hours * 3600)
    if (model.isKeeperHeld || model.isCrashed) for (const loan of model.loans.filter(hasEnded)) loan.wasMissed = true
  },
  async price(model, isCrashed) {
    await sandbox.setPrice('NVDA', isCrashed ? '18 USDG' : '180 USDG')
    model.isCrashed = isCrashed
  },
  async keeper(model, isHeld) {
    await sandbox.keeper[isHeld ? 'hold' : 'release']()
    model.isKeeperHeld = isHeld
  },
}

const command = (name, act, argument = fc.constant(undefined)) =>
  argument.map((value) => ({
    check: () => true,
    async run(model) {
      await act(model, value)
      await keeperWorks(model)
      await expectAsModelled(model)
    },
    toString: () => `${name}(${value ?? ''})`,
  }))

const dollars = fc.constantFrom(40, 70, 100, 101)
const commands = [
  ...Object.entries(intents).map(([name, act]) => command(name, act, dollars)),
  ...Array(2).fill(command('borrow', intents.borrow, dollars)),
  ...Object.entries(onLoans).map(([name, act]) =>
    command(
      name,
      (model, back) => model.loans.length && act(model, model.loans.at(-1 - (back % model.loans.length))),
      fc.constantFrom(0, 0, 1, 2),
    ),
  ),
  ...Array(2).fill(command('wait', ofWorld.wait, fc.constantFrom(7, 28, 84, 168))),
  command('crash', ofWorld.price, fc.boolean()),
  command('holdKeeper', ofWorld.keeper, fc.boolean()),
]

async function expectAsModelled(model) {
  const [{ loans, usdgCredit }, limits] = [
    await engine.read({ action: 'portfolio' }),
    await engine.read({ action: 'limits' }),
  ]
  expect(loans.reverse().map(({ loanId, state, principal }) => [loanId, state, BigInt(principal)])).toEqual(
    model.loans.map(({ id, state, principal }) => [id, state, principal]),
  )
  expect(BigInt(usdgCredit)).toBe(model.credit)
  expect([limits.borrow.used, limits.deposit.used].map(BigInt)).toEqual([
    usedToday(model, 'borrow'),
    usedToday(model, 'deposit'),
  ])
  expect({ USDG: await balanceOf(sandbox, USDG, wallet), NVDA: await balanceOf(sandbox, NVDA, wallet) }).toEqual(
    model.wallet,
  )
  for (const loan of model.loans.filter(({ state }) => state === 'FUNDING' || state === 'ACTIVE')) {
    const { account } = await view(provider, coreAt(core).getLoan(BigInt(loan.id)))
    expect(await balanceOf(sandbox, NVDA, account)).toBe(loan.collateral)
  }
}

/** What everyone who ever received a token holds of it. */
async function heldByAll(token) {
  const logs = await provider.request({
    method: 'eth_getLogs',
    params: [{ address: token, topics: [TRANSFER], fromBlock: '0x0' }],
  })
  const holders = new Set(logs.map(({ topics }) => `0x${topics[2].slice(26)}`))
  return sum(await Promise.all([...holders].map((holder) => balanceOf(sandbox, token, holder))))
}

test('loans, budgets and balances follow the model; tokens are conserved, and no price move closes a loan', async () => {
  const start = await sandbox.snapshot()
  const supplies = [await heldByAll(USDG), await heldByAll(NVDA)]
  await assertProperty(
    fc.property(fc.commands(commands, { maxCommands: 30, size: 'max' }), async (sequence) => {
      await sandbox.revert(start)
      await fc.asyncModelRun(() => ({ model: newModel(), real: sandbox }), sequence)
      expect([await heldByAll(USDG), await heldByAll(NVDA)]).toEqual(supplies)
    }),
    { numRuns: 25 },
  )
  expect([...exercised].sort()).toEqual(Object.keys({ ...intents, ...onLoans }).sort())
  expect((await replay(sandbox.ledger)).error).toBeNull()
})
