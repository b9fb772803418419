import { numberToHex, parseEther, parseTransaction } from 'viem'
import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { addressOf } from '../fixtures/world/World.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { aLoan, balanceOf, buryLoans, engineOn, eventsOfType, intercept, nonceOf, WEEK } from '../property-tests/rig.ts'

const sandbox = await createSandbox()
const { provider, wallet, world } = sandbox
const fresh = await sandbox.snapshot()
let ledger = memoryStore()

afterEach(async () => {
  expect((await replay(ledger)).error).toBeNull()
  ledger = memoryStore()
  await sandbox.revert(fresh)
})

const open = (policy = {}, methods = {}) =>
  engineOn(sandbox, { ledger, policy, provider: intercept(provider, methods) })
const codeOf = (call) =>
  call.then(
    ({ status, error }) => error?.code ?? status,
    ({ code }) => code,
  )
const aPayment = { action: 'pay', url: sandbox.sellerUrl } as const
const loanOf = (dollars, fields = {}) => ({
  ...aLoan,
  principal: `${dollars} USDG`,
  cap: `${dollars + 1} USDG`,
  ...fields,
})
const aGoldLoan = { ...aLoan, lendAsset: 'GLD', principal: '0.4 GLD', cap: '0.404 GLD' }
const OWNER = addressOf('owner')

describe('a bound policy', () => {
  test('holds an engine that is already open, in place of the defaults, and an engine can only tighten it', async () => {
    const [plain, loose, tight] = [
      await open(),
      await open({ borrow: { perAction: 'off' }, deposit: { perDay: 'off' } }),
      await open({ borrow: { perAction: '50 USDG' } }),
    ]
    await plain.owner.setPolicy({ borrow: { perAction: '110 USDG' } })
    const limits = await Promise.all([plain, loose, tight].map((engine) => engine.read({ action: 'limits' })))
    expect(limits.map(({ borrow }) => borrow.perAction)).toEqual(['110000000', '110000000', '50000000'])
    expect(limits[1].deposit.per24Hours).toBe('250000000')
    expect(await codeOf(loose.run(loanOf(111)))).toBe('SPEND_LIMIT')
    expect(await codeOf(plain.run(loanOf(105)))).toBe('done')
    await plain.owner.setPolicy(null)
    expect((await loose.owner.standing()).policy.borrow.perAction).toBe('off')
  })

  test('with a session cap gives a session to an engine that had none', async () => {
    const engine = await open()
    await engine.owner.setPolicy({ pay: { perSession: '0.001 USDG', duplicateWindowSeconds: 0 } })
    expect([await codeOf(engine.run(aPayment)), await codeOf(engine.run(aPayment))]).toEqual([
      'done',
      'SPEND_LIMIT_SESSION',
    ])
  })
})

test.each([
  ['a freeze', (owner) => owner.freeze(), 'FROZEN'],
  ['a new policy', (owner) => owner.setPolicy({}), 'POLICY_CHANGED'],
])('%s stops a plan between two of its steps', async (_, act, code) => {
  const { owner } = await open()
  const engine = await open({}, { eth_sendRawTransaction: (_, pass) => act(owner).then(pass) })
  expect(await engine.run(aLoan)).toMatchObject({ status: 'stopped', error: { code }, unsent: ['Borrow'] })
  expect((await engine.read({ action: 'limits' })).borrow.used).toBe('0')
})

test('a frozen wallet spends nothing new, and every way out stays open', async () => {
  const engine = await open()
  const { loan } = await engine.run(aLoan)
  await (await open()).owner.freeze()
  for (const intent of [aPayment, loanOf(20), { action: 'roll', ...loan }]) {
    expect(await codeOf(engine.run(intent))).toBe('FROZEN')
    expect((await engine.preview(intent)).limits.refusal.code).toBe('FROZEN')
  }
  for (const intent of [{ action: 'collect' }, { action: 'reclaim', ...loan }]) {
    expect(await codeOf(engine.run(intent))).toBe('done')
  }
  await engine.owner.unfreeze()
  expect(await codeOf(engine.run(aPayment))).toBe('done')
})

describe('a standing limit', () => {
  test('on debt outlasts the day, counts loans made elsewhere, and is freed by repaying', async () => {
    const { loan } = await sandbox.engine.run(aLoan)
    const engine = await open({ borrow: { totalDebt: '150 USDG' } })
    await sandbox.advanceTime('2 days')
    await expect(engine.run(loanOf(51))).rejects.toThrow(
      'To borrow 51 USDG would pass the limit of 150 USDG on all open loans, of which 50 USDG is left. Ask for less, repay a loan, or have the owner raise borrow.totalDebt.',
    )
    expect(await codeOf(engine.run(aGoldLoan))).toBe('DEBT_LIMIT')
    expect(await codeOf(engine.run(loanOf(50)))).toBe('done')
    await engine.run({ action: 'reclaim', ...loan })
    expect(await codeOf(engine.run(aLoan))).toBe('done')
  })

  test('on a pledge counts listings, other assets, and what a loop buys', async () => {
    const engine = await open({ tokens: { NVDA: { atRisk: '1.4 NVDA' }, GLD: { perDay: '1 GLD' } } })
    await sandbox.keeper.hold()
    await engine.run(aGoldLoan)
    const aLoop = { action: 'leverage', token: 'NVDA', own: '0.3 NVDA', multiple: 1.5, term: WEEK, maxCostBps: 100 }
    expect([await codeOf(engine.run(aLoop)), await codeOf(engine.run(aLoan))]).toEqual(['RISK_LIMIT', 'RISK_LIMIT'])
  })

  test.each([
    ['are refused', () => Promise.reject(new Error())],
    ['lag behind its blocks', () => []],
  ])('counts a very old loan, and refuses if the logs that would show it %s', async (_, eth_getLogs) => {
    await sandbox.engine.run(aLoan)
    const policy = { borrow: { totalDebt: '150 USDG' } }
    const [sighted, blind] = [await open(policy), await open(policy, { eth_getLogs })]
    expect(await codeOf(blind.run(aLoan))).toBe('DEBT_LIMIT')
    await buryLoans(sandbox)
    expect(await codeOf(sighted.run(aLoan))).toBe('DEBT_LIMIT')
    expect(await codeOf(blind.run(aLoan))).toBe('LOANS_UNREADABLE')
  })

  test('reads no loan that is closed', async () => {
    for (let taken = 0; taken < 3; taken++) await sandbox.engine.run(loanOf(20))
    for (const loanId of ['1', '3']) await sandbox.engine.run({ action: 'reclaim', loanId })
    const engine = await open({ borrow: { totalDebt: '150 USDG' } })
    await engine.run(aLoan)
    const [{ answers }] = await eventsOfType(ledger, 'Planned')
    expect(answers.filter(({ kind }) => kind === 'logs' || kind === 'noteLoans')).toMatchObject([
      { answer: [{ loanId: '2' }] },
    ])
  })
})

describe('an approval', () => {
  const policy = { approvalAbove: '50 USDG' }
  const approveAll = async ({ owner }) => Promise.all((await owner.standing()).waiting.map(owner.approve))

  test('is asked for above the threshold, lets one request through, and expires', async () => {
    const engine = await open(policy)
    expect(await codeOf(engine.run(loanOf(50)))).toBe('done')
    expect(await codeOf(engine.run(loanOf(60, { requestId: 'big' })))).toBe('APPROVAL_NEEDED')
    const { waiting } = await engine.owner.standing()
    expect(waiting).toMatchObject([{ id: 'big', summary: { title: 'Borrow 60 USDG for 7 days' } }])
    // The agent asks again while the owner is still reading.
    await codeOf(engine.run(loanOf(60, { requestId: 'big' })))
    await engine.owner.approve(waiting[0])
    expect(await codeOf(engine.run(loanOf(61)))).toBe('APPROVAL_NEEDED')
    expect(await codeOf(engine.run(loanOf(60, { requestId: 'big' })))).toBe('done')
    expect(await codeOf(engine.run(loanOf(60, { requestId: 'twin' })))).toBe('APPROVAL_NEEDED')

    await approveAll(engine)
    await sandbox.advanceTime('1 hour')
    expect(await codeOf(engine.run(loanOf(61)))).toBe('APPROVAL_NEEDED')
    const [late] = (await engine.owner.standing()).waiting
    await sandbox.advanceTime('1 day')
    await expect(engine.owner.approve(late)).rejects.toMatchObject({ code: 'APPROVAL_GONE' })
  })

  test('does not cover a higher price', async () => {
    const engine = await open({ approvalAbove: '0' })
    const url = 'http://shop.localhost/goods'
    const costing = (price) => {
      sandbox.addSeller({ url, price })
      return codeOf(engine.run({ action: 'pay', url, requestId: 'goods' }))
    }
    await costing('0.002 USDG')
    await approveAll(engine)
    expect([await costing('0.003 USDG'), await costing('0.001 USDG')]).toEqual(['APPROVAL_NEEDED', 'done'])
  })

  test('that is given both at the terminal and in person still lets only one payment through', async () => {
    const engine = await open({ approvalAbove: '0' })
    const approve = () => approveAll(engine).then(() => true)
    expect(await codeOf(engine.run({ ...aPayment, requestId: 'asked' }, { approve }))).toBe('done')
    expect(await codeOf(engine.run({ ...aPayment, requestId: 'twin' }))).toBe('APPROVAL_NEEDED')
  })

  test('can be given in person, however long they take, and a loan of gold always needs one', async () => {
    const engine = await open({ approvalAbove: '1000 USDG', tokens: { GLD: { perDay: '1 GLD' } } })
    expect(await codeOf(engine.run(aGoldLoan, { approve: () => false }))).toBe('APPROVAL_DECLINED')
    const approve = () => sandbox.advanceTime('10 minutes').then(() => true)
    expect(await codeOf(engine.run(aGoldLoan, { approve }))).toBe('done')
    expect((await engine.owner.standing()).waiting).toEqual([])
  })
})

describe('withdrawing', () => {
  test('is for the owner alone, passes a freeze and the caps, and warns of open loans', async () => {
    const engine = await open({ tokens: { USDG: { perAction: '0' } } })
    await engine.run(aLoan)
    await engine.owner.freeze()
    const all = { action: 'withdraw', to: OWNER, token: 'USDG', requestId: 'home' } as const
    await expect(engine.run(all)).rejects.toThrow('withdraw is for the owner alone')
    expect((await engine.owner.preview({ ...all, amount: '899 USDG' })).notes).toEqual([])
    expect((await engine.owner.run(all)).notes[0]).toMatch(/^Open loans need 101 USDG to be repaid/)
    expect((await engine.owner.run(all)).repeat).toBe(true)
    expect(await balanceOf(sandbox, world.tokens.USDG, OWNER)).toBe(1_000_000_000n)
  })

  test('all ETH leaves only dust, as rehearsed', async () => {
    const { owner } = await open()
    const { balanceChanges, notes } = await owner.run({ action: 'withdraw', to: OWNER, token: 'eth' })
    const arrived = BigInt(await provider.request({ method: 'eth_getBalance', params: [OWNER, 'latest'] }))
    expect([balanceChanges, notes]).toMatchObject([[{ symbol: 'ETH', change: `-${arrived}` }], []])
    expect(parseEther('10') - arrived).toBeLessThan(parseEther('0.001'))
  })

  test.each([
    [wallet, 'BAD_RECIPIENT'],
    [world.tokens.SPY, 'BAD_RECIPIENT'],
    [world.generations[0].core, 'BAD_RECIPIENT'],
    [`0x${'0'.repeat(40)}`, 'BAD_RECIPIENT'],
    [OWNER.replace(/[a-f]/, (letter) => letter.toUpperCase()), 'INVALID_INPUT'],
  ])('to %s is refused', async (to, code) => {
    expect(await codeOf((await open()).owner.run({ action: 'withdraw', to, token: 'USDG' }))).toBe(code)
  })
})

describe('a loan that is stuck below the going fee', () => {
  const GWEI = 10n ** 9n
  const stuck = { ...aLoan, requestId: 'stuck' }

  /** Its last step meets a node that from then on takes no tip under 2 gwei. */
  async function strand(policy = {}) {
    let floor = 0n
    const methods = {
      eth_maxPriorityFeePerGas: () => numberToHex(floor),
      eth_sendRawTransaction([raw], pass) {
        const { to, maxPriorityFeePerGas = 0n } = parseTransaction(raw)
        if (floor === 0n && to === world.generations[0].core.toLowerCase()) floor = 2n * GWEI
        return maxPriorityFeePerGas < floor ? Promise.reject(new Error('underpriced')) : pass()
      },
    }
    expect(await codeOf((await open({}, methods)).run(stuck, { timeoutMs: 1000 }))).toBe('TX_PENDING')
    const original = (await eventsOfType(ledger, 'Signed')).at(-1).raw
    return { engine: await open(policy, methods), original }
  }
  const outcomes = ({ sent }) => sent.map(({ outcome }) => outcome)
  const used = async (engine) => (await engine.read({ action: 'limits' })).borrow.used

  test('is repriced under the same nonce when it is resumed, and counted once', async () => {
    const { engine } = await strand()
    const result = await engine.owner.resume('stuck')
    expect([result.status, outcomes(result), result.loan.loanId]).toEqual([
      'done',
      ['succeeded', 'replaced', 'succeeded'],
      '1',
    ])
    expect([await nonceOf(sandbox), await used(engine)]).toEqual([2, '100000000'])
    await expect(engine.owner.resume('stuck')).rejects.toMatchObject({ code: 'NOT_RESUMABLE' })
  })

  test.each([{ dryRun: true }, { agreed: { view: {} } }])(
    'is not resumed with %j, which it cannot obey',
    async (options) => {
      const { engine } = await strand()
      const head = await engine.head()
      await expect(engine.owner.resume('stuck', options)).rejects.toThrow(`${Object.keys(options)}: no such field`)
      expect(await engine.head()).toEqual(head)
    },
  )

  test('is counted once if the first is mined after all', async () => {
    const { original } = await strand()
    const engine = await open(
      {},
      {
        eth_maxPriorityFeePerGas: () => numberToHex(2n * GWEI),
        eth_sendRawTransaction: ([raw]) =>
          raw !== original && provider.request({ method: 'eth_sendRawTransaction', params: [original] }),
      },
    )
    expect(outcomes(await engine.run(stuck))).toEqual(['succeeded', 'succeeded', 'replaced'])
    expect([await nonceOf(sandbox), await used(engine)]).toEqual([2, '100000000'])
  })

  test('is not repriced past the ceiling on gas, but can be cancelled within it', async () => {
    const { engine } = await strand({ gas: { perAction: '0.0005 ETH' } })
    const { error } = await engine.run(stuck, { timeoutMs: 15_000 })
    expect(error).toMatchObject({ code: 'TX_PENDING', details: { notRepriced: 'GAS_TOO_HIGH' } })
    const cancel = { action: 'cancel_transaction' } as const
    const miser = await open({ gas: { perAction: '1' } }, { eth_sendRawTransaction() {} })
    expect(await codeOf(miser.owner.run(cancel))).toBe('GAS_TOO_HIGH')
    expect([await codeOf(engine.owner.run(cancel)), await codeOf(engine.owner.run(cancel))]).toEqual([
      'done',
      'nothing_to_do',
    ])
    expect([await nonceOf(sandbox), await used(engine)]).toEqual([2, '0'])
  })
})

describe('a way out that is stuck', () => {
  const home = { action: 'withdraw', to: OWNER, token: 'USDG', amount: '1 USDG', requestId: 'home' } as const
  const losing = { eth_sendRawTransaction() {} }
  /** A node that loses the transactions signed so far, and takes new ones. */
  async function takingOnlyNew() {
    const lost = (await eventsOfType(ledger, 'Signed')).map(({ raw }) => raw)
    return { eth_sendRawTransaction: ([raw], pass) => (lost.includes(raw) ? undefined : pass()) }
  }

  test('waits 10 s for its nonce, however many bids are stuck there', async () => {
    const { owner } = await open({}, losing)
    for (let bids = 0; bids < 3; bids++) await owner.run(home, { timeoutMs: 30_000 })
    const engine = await open({}, await takingOnlyNew())
    expect(await codeOf(engine.owner.run(home, { timeoutMs: 20_000 }))).toBe('done')
    expect(await balanceOf(sandbox, world.tokens.USDG, OWNER)).toBe(1_000_000n)
  })

  test('stops outbidding itself while its fee is not what holds it up', async () => {
    const { owner } = await open({}, losing)
    for (let tries = 0; tries < 7; tries++) await owner.run(home, { timeoutMs: 15_000 })
    expect(await eventsOfType(ledger, 'Signed')).toHaveLength(5)
    const dearer = { ...(await takingOnlyNew()), eth_maxPriorityFeePerGas: () => numberToHex(2n * 10n ** 9n) }
    expect(await codeOf((await open({}, dearer)).owner.run(home))).toBe('done')
  })

  test('is resumed at a fee above the one in its preview', async () => {
    const { owner } = await open({}, losing)
    const { view, maxGasFeeWei } = await owner.preview(home)
    expect(await codeOf(owner.run(home, { agreed: { view, maxGasFeeWei }, timeoutMs: 1000 }))).toBe('TX_PENDING')
    expect(await codeOf((await open({}, await takingOnlyNew())).owner.resume('home'))).toBe('done')
  })
})
