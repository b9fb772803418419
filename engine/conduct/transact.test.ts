import { keccak256, numberToHex, parseTransaction } from 'viem'
import { afterEach, describe, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import {
  aLoan,
  crashing,
  engineOn,
  eventsOf,
  eventsOfType,
  intercept,
  nonceOf,
  poke,
} from '../../property-tests/rig.ts'
import { localAccount } from '../localAccount.ts'

const sandbox = await createSandbox()
const { provider, wallet, world } = sandbox
const fresh = await sandbox.snapshot()
const engines = []

afterEach(async () => {
  for (const { ledger } of engines.splice(0)) expect((await replay(ledger)).error).toBeNull()
  await sandbox.revert(fresh)
})

async function open(options = {}, methods = {}) {
  engines.push(await engineOn(sandbox, { provider: intercept(provider, methods), ...options }))
  return engines.at(-1)
}
const outcomes = ({ sent }) => sent.map(({ outcome }) => outcome)
const isListing = ([raw]) => parseTransaction(raw).to === world.generations[0].core.toLowerCase()
const budgetLeft = async (engine) => (await engine.preview(aLoan)).limits.refusal?.details.left.raw ?? 'all'
const oneLoanADay = { borrow: { perDay: '100 USDG' } }

describe('a request id', () => {
  test('returns the first result, however the request is spelt and after a restart', async () => {
    const ledger = memoryStore()
    const first = await (await open({ ledger })).run({ ...aLoan, requestId: 'a' })
    const respelt = { ...aLoan, token: world.tokens.NVDA.toLowerCase(), principal: '100000000', requestId: 'a' }
    expect(await (await open({ ledger })).run(respelt)).toEqual({ ...first, repeat: true })
    expect(await nonceOf(sandbox)).toBe(2)
  })

  test('with other content is refused, and still answers for the first', async () => {
    const engine = await open()
    await engine.run({ ...aLoan, requestId: 'a' })
    await expect(engine.run({ ...aLoan, cap: '102 USDG', requestId: 'a' })).rejects.toMatchObject({ code: 'ID_REUSED' })
    await expect(engine.run({ action: 'collect', requestId: 'a' })).rejects.toMatchObject({ code: 'ID_REUSED' })
    expect((await engine.run({ ...aLoan, requestId: 'a' })).repeat).toBe(true)
  })

  test('that was refused can be tried again', async () => {
    const engine = await open({ policy: oneLoanADay })
    await engine.run(aLoan)
    await expect(engine.run({ ...aLoan, requestId: 'b' })).rejects.toMatchObject({ code: 'SPEND_LIMIT_DAY' })
    await sandbox.advanceTime('1 day')
    expect(await engine.run({ ...aLoan, requestId: 'b' })).toMatchObject({ status: 'done', repeat: false })
  })

  test('cannot claim an id that the engine will give out', async () => {
    await expect((await open()).run({ ...aLoan, requestId: 'auto:2' })).rejects.toMatchObject({ code: 'ID_RESERVED' })
  })

  test('used by two calls at once does the work once', async () => {
    const engine = await open()
    const results = await Promise.all([1, 2].map(() => engine.run({ ...aLoan, requestId: 'a' })))
    expect(results.map(({ repeat, loan }) => [repeat, loan.loanId])).toEqual([
      [false, '1'],
      [true, '1'],
    ])
  })
})

describe('sending', () => {
  test('happens only once the bytes are in the ledger', async () => {
    const ledger = memoryStore()
    const recorded = []
    const check = async ([raw], pass) => {
      recorded.push((await eventsOf(ledger)).at(-1).raw === raw)
      return pass()
    }
    await (await open({ ledger }, { eth_sendRawTransaction: check })).run(aLoan)
    expect(recorded).toEqual([true, true])
  })

  test('looks for the receipt even when the node answers with an error', async () => {
    const lost = (_, pass) => pass().then(() => Promise.reject(new Error('nonce too low')))
    const result = await (await open({}, { eth_sendRawTransaction: lost })).run(aLoan)
    expect(result).toMatchObject({ status: 'done', loan: { loanId: '1' } })
    expect(await nonceOf(sandbox)).toBe(2)
  })

  test('that stays unconfirmed keeps its hold, and is joined by the same request', async () => {
    let isDropping = true
    const drop = (params, pass) => (isDropping && isListing(params) ? keccak256(params[0]) : pass())
    const engine = await open({ policy: oneLoanADay }, { eth_sendRawTransaction: drop })
    const pending = await engine.run(aLoan, { timeoutMs: 3000 })
    expect(pending).toMatchObject({ status: 'stopped', error: { code: 'TX_PENDING' }, unsent: [] })
    expect(outcomes(pending)).toEqual(['succeeded', 'pending'])
    expect(await budgetLeft(engine)).toBe('0')
    await expect(engine.run({ ...aLoan, token: 'SPY', collateral: '1 SPY' })).rejects.toMatchObject({
      code: 'SPEND_LIMIT_DAY',
    })

    isDropping = false
    expect(await engine.run(aLoan)).toMatchObject({
      id: pending.id,
      status: 'done',
      repeat: true,
      loan: { loanId: '1' },
    })
    expect(await nonceOf(sandbox)).toBe(2)
  })

  test('stops at a step that is mined but reverts, and gives the hold back', async () => {
    const pauseFirst = async (params, pass) => {
      if (isListing(params)) await poke(sandbox, standIn.Token(world.tokens.NVDA).setPaused(true))
      return pass()
    }
    const engine = await open({ policy: oneLoanADay }, { eth_sendRawTransaction: pauseFirst })
    const result = await engine.run(aLoan)
    expect(result).toMatchObject({ status: 'stopped', error: { code: 'TX_FAILED' }, loan: null, balanceChanges: [] })
    expect(outcomes(result)).toEqual(['succeeded', 'reverted'])
    await poke(sandbox, standIn.Token(world.tokens.NVDA).setPaused(false))
    expect(await budgetLeft(engine)).toBe('all')
  })

  test('names the transaction that took its nonce, and sends nothing after it', async () => {
    let foreign
    const race = async (_, pass) => {
      foreign ??= await provider.request({ method: 'eth_sendTransaction', params: [{ from: wallet, to: wallet }] })
      return pass()
    }
    const result = await (await open({}, { eth_sendRawTransaction: race })).run(aLoan)
    expect(result).toMatchObject({ status: 'stopped', error: { details: { replacedBy: foreign } }, unsent: ['Borrow'] })
    expect(outcomes(result)).toEqual(['replaced'])
  })

  test('does not take a node that has lost the receipt for a replacement', async () => {
    const result = await (await open({}, { eth_getTransactionReceipt: () => null })).run(aLoan, { timeoutMs: 2000 })
    expect(outcomes(result)).toEqual(['pending'])
  })

  test("waits for the network's confirmations", async () => {
    const engine = await open({ network: { ...sandbox.network, confirmations: 4 } })
    await engine.run(aLoan)
    const [{ resolution }] = await eventsOfType(engine.ledger, 'Resolved')
    const [, second] = await eventsOfType(engine.ledger, 'Signed')
    expect(second.rehearsed.block).toBeGreaterThanOrEqual(resolution.block + 3)
  })

  test('a caller who has left is sent nothing more, and the same request takes up the rest', async () => {
    const controller = new AbortController()
    const leave = (_, pass) => pass().finally(() => controller.abort())
    const engine = await open({}, { eth_sendRawTransaction: leave })
    const left = await engine.run(aLoan, { signal: controller.signal })
    expect(left).toMatchObject({ status: 'stopped', error: { code: 'TIMED_OUT' }, unsent: ['Borrow'] })
    expect(await engine.run(aLoan)).toMatchObject({ id: left.id, status: 'done', repeat: false })
    expect(await nonceOf(sandbox)).toBe(2)
  })
})

describe('a transaction that is stuck', () => {
  /** A node that mines nothing with a tip as low as the first that it is sent once `isStingy`. */
  function stingy() {
    const node = { isStingy: false, floor: undefined }
    const methods = {
      eth_sendRawTransaction([raw], pass) {
        const tip = parseTransaction(raw).maxPriorityFeePerGas
        if (node.isStingy) node.floor ??= tip
        if (tip <= node.floor) return Promise.reject(new Error('underpriced'))
        node.isStingy = false
        return pass().finally(() => Object.assign(node, { floor: undefined }))
      },
    }
    return { node, methods }
  }

  test('blocks other plans, but a repayment takes its nonce and frees its hold', async () => {
    const { node, methods } = stingy()
    const engine = await open({}, methods)
    await engine.run(aLoan)
    node.isStingy = true
    const stuck = await engine.run({ ...aLoan, requestId: 'stuck' }, { timeoutMs: 1000 })
    expect(outcomes(stuck)).toEqual(['pending'])
    await expect(engine.run({ action: 'roll', loanId: '1' })).rejects.toMatchObject({ code: 'WALLET_BUSY' })

    expect((await engine.run({ action: 'reclaim', loanId: '1' })).status).toBe('done')
    expect(outcomes(await engine.run({ ...aLoan, requestId: 'stuck' }))).toEqual(['replaced', 'succeeded', 'succeeded'])
  })

  test("is outbid by its own repayment's retry", async () => {
    const { node, methods } = stingy()
    const engine = await open({}, methods)
    await engine.run(aLoan)
    node.isStingy = true
    await engine.run({ action: 'reclaim', loanId: '1' }, { timeoutMs: 1000 })
    const retry = await engine.run({ action: 'reclaim', loanId: '1' })
    expect([retry.status, ...outcomes(retry)]).toEqual(['done', 'replaced', 'succeeded', 'succeeded', 'succeeded'])
  })

  test('on a nonce that was used long before ends as replaced', async () => {
    const foreign = await provider.request({ method: 'eth_sendTransaction', params: [{ from: wallet, to: wallet }] })
    await provider.request({ method: 'anvil_mine', params: [9] })
    let isSent = false
    const methods = {
      eth_getTransactionCount: (_, pass) => (isSent ? pass() : '0x0'),
      eth_sendRawTransaction(_, pass) {
        isSent = true
        return pass()
      },
    }
    expect((await (await open({}, methods)).run(aLoan)).error.details.replacedBy).toBe(foreign)
  })

  test('whose nonce is spent holds up nothing else, even while its outcome is unknown', async () => {
    const ledger = memoryStore()
    await (await open({ ledger }, { eth_getTransactionReceipt: () => null })).run(aLoan, { timeoutMs: 1000 })
    const [{ txHash }] = await eventsOfType(ledger, 'Signed')
    const forgetful = await open(
      { ledger },
      { eth_getTransactionReceipt: ([hash], pass) => (hash === txHash ? null : pass()) },
    )
    expect((await forgetful.run({ ...aLoan, token: 'SPY', collateral: '1 SPY' })).status).toBe('done')
  })
})

describe('a request without an id', () => {
  test('joins its twin that is still running, and is a new request once that has been answered', async () => {
    const engine = await open()
    const twins = await Promise.all([engine.run(aLoan), engine.run(aLoan)])
    expect([...twins, await engine.run(aLoan)].map(({ loan, repeat }) => [loan.loanId, repeat])).toEqual([
      ['1', false],
      ['1', true],
      ['2', false],
    ])
  })

  test('gets a result that its caller left before hearing, once', async () => {
    const controller = new AbortController()
    const leave = (params, pass) => pass().finally(() => isListing(params) && controller.abort())
    const engine = await open({}, { eth_sendRawTransaction: leave })
    await engine.run(aLoan, { signal: controller.signal })
    expect(await engine.run(aLoan)).toMatchObject({ repeat: true, loan: { loanId: '1' } })
    expect(await engine.run(aLoan)).toMatchObject({ repeat: false, loan: { loanId: '2' } })
  })
})

test('a call that is cancelled while it waits its turn leaves at once', async () => {
  const stall = {}
  stall.promise = new Promise((resolve) => Object.assign(stall, { resolve }))
  const engine = await open({ fetch: (url, init) => stall.promise.then(() => sandbox.fetch(url, init)) })
  const slow = engine.run(aLoan)
  await expect(engine.run({ action: 'collect' }, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    code: 'WALLET_BUSY',
  })
  stall.resolve()
  expect((await slow).status).toBe('done')
})

describe('a crash at any ledger write', () => {
  const places = [2, 3, 4, 5, 6, 7, 8].flatMap((write) => [
    [write, 'before'],
    [write, 'after'],
  ])

  test.each(places)('(number %i, %s it) leaves one loan once the request is repeated', async (write, when) => {
    const ledger = memoryStore()
    const doomed = await engineOn(sandbox, { ledger: crashing(ledger, write, when) })
    await expect(doomed.run({ ...aLoan, requestId: 'a' })).rejects.toThrow('crash')
    const signed = (await eventsOfType(ledger, 'Signed')).length

    const restarted = await open({ ledger })
    expect(await nonceOf(sandbox)).toBe(signed)
    expect(await restarted.run({ ...aLoan, requestId: 'a' })).toMatchObject({ status: 'done', loan: { loanId: '1' } })
    expect(await nonceOf(sandbox)).toBe(2)
  })
})

describe('two processes on one wallet', () => {
  test('take turns, and use each nonce once', async () => {
    const ledger = memoryStore()
    const clock = { ...sandbox.clock, sleep: () => new Promise(setImmediate) }
    const pair = [await open({ ledger, clock }), await open({ ledger, clock })]
    const small = (index) => ({ ...aLoan, principal: '10 USDG', cap: '10.1 USDG', requestId: `loan ${index}` })
    const results = await Promise.all(Array.from({ length: 10 }, (_, index) => pair[index % 2].run(small(index))))
    expect(new Set(results.map(({ loan }) => loan.loanId)).size).toBe(10)
    expect((await eventsOfType(ledger, 'Signed')).map(({ nonce }) => nonce)).toEqual([...Array(20).keys()])
  })

  test('a run that was taken over signs nothing more', async () => {
    const ledger = memoryStore()
    const successor = await open({ ledger })
    let takeover
    const stall = async (_, pass) => {
      takeover ??= sandbox.advanceTime(31).then(() => successor.run({ ...aLoan, requestId: 'a' }))
      return takeover.then(pass)
    }
    const stalled = await open({ ledger }, { eth_maxPriorityFeePerGas: stall })
    await expect(stalled.run({ ...aLoan, requestId: 'a' })).rejects.toMatchObject({ code: 'LEASE_LOST' })
    expect(await stalled.run({ ...aLoan, requestId: 'a' })).toEqual({ ...(await takeover), repeat: true })
    expect(await nonceOf(sandbox)).toBe(2)
  })

  test('a way out goes ahead of the plans that are waiting', async () => {
    const engine = await open()
    await Promise.all([aLoan, { ...aLoan, cap: '102 USDG' }, { action: 'collect' }].map((intent) => engine.run(intent)))
    expect((await eventsOfType(engine.ledger, 'Started')).map(({ action }) => action)).toEqual([
      'borrow',
      'collect',
      'borrow',
    ])
  })
})

describe('gas', () => {
  test("is never tipped above the policy's ceiling, whatever the node suggests", async () => {
    const engine = await open({}, { eth_maxPriorityFeePerGas: () => numberToHex(10n ** 13n) })
    await engine.run(aLoan)
    const tips = (await eventsOfType(engine.ledger, 'Signed')).map(
      ({ raw }) => parseTransaction(raw).maxPriorityFeePerGas,
    )
    expect(tips).toEqual([2_000_000_000n, 2_000_000_000n])
  })

  test('over the limit for one action refuses a loan, but not its repayment', async () => {
    await sandbox.engine.run(aLoan)
    const frugal = await open({ policy: { gas: { perAction: '0.000001 ETH' } } })
    await expect(frugal.run(aLoan)).rejects.toMatchObject({ code: 'GAS_TOO_HIGH' })
    expect((await frugal.run({ action: 'reclaim', loanId: '1' })).status).toBe('done')
  })

  const L1_GAS = 400_000n
  const withL1 = { eth_estimateGas: async (_, pass) => numberToHex(BigInt(await pass()) + L1_GAS) }

  test("covers the L1 part of the node's estimate, in the limit and in the preview", async () => {
    const [plain, rollup] = [await open(), await open({}, withL1)]
    const [without, including] = [await plain.preview(aLoan), await rollup.preview(aLoan)]
    expect(including.steps.map(({ gas }) => BigInt(gas) - L1_GAS)).toEqual(without.steps.map(({ gas }) => BigInt(gas)))
    await rollup.run(aLoan)
    const [first] = await eventsOfType(rollup.ledger, 'Signed')
    expect(parseTransaction(first.raw).gas).toBe((BigInt(including.next.transaction.gas) * 6n) / 5n)

    await sandbox.revert(fresh)
    await provider.request({ method: 'anvil_setBalance', params: [wallet, numberToHex(BigInt(without.maxGasFeeWei))] })
    await expect((await open({}, withL1)).run(aLoan)).rejects.toMatchObject({ code: 'INSUFFICIENT_GAS' })
    expect((await plain.run(aLoan)).status).toBe('done')
  })
})

describe('code that our EVM cannot run', () => {
  // A token that first asks ArbGasInfo something, and then behaves like the real one.
  async function onArbitrum(methods) {
    const { USDG } = world.tokens
    const original = `0x${'77'.repeat(20)}`
    await provider.request({
      method: 'anvil_setCode',
      params: [original, await provider.request({ method: 'eth_getCode', params: [USDG, 'latest'] })],
    })
    const code = `0x5f5f60045f606c5afa50365f5f375f5f365f73${original.slice(2)}5af43d5f5f3e6033573d5ffd5b3d5ff3`
    await provider.request({ method: 'anvil_setCode', params: [USDG, code] })
    return open(
      {},
      { eth_getBlockByNumber: async (_, pass) => ({ ...(await pass()), l1BlockNumber: '0x1' }), ...methods },
    )
  }
  const noSimulation = { eth_simulateV1: () => Promise.reject(new Error('no such method')) }

  test('refuses the plan when the node cannot rehearse it either', async () => {
    await sandbox.engine.run(aLoan)
    const refused = (await onArbitrum(noSimulation)).run({ action: 'roll', loanId: '1' })
    await expect(refused).rejects.toMatchObject({
      code: 'CANNOT_SIMULATE',
      details: { address: expect.stringMatching(/006c$/i) },
    })
    expect(await nonceOf(sandbox)).toBe(2)
  })

  test('never blocks a repayment', async () => {
    await sandbox.engine.run(aLoan)
    const engine = await onArbitrum(noSimulation)
    expect(outcomes(await engine.run({ action: 'reclaim', loanId: '1' }))).toEqual(Array(3).fill('succeeded'))
    expect((await eventsOfType(engine.ledger, 'Signed')).map(({ rehearsed }) => rehearsed.by)).toEqual([
      'eth_call',
      'eth_call',
      'eth_call',
    ])
  })
})

test('a signer that signs something else is found out before anything is sent', async () => {
  const account = {
    ...sandbox.account,
    signTransaction: (transaction) => sandbox.account.signTransaction({ ...transaction, value: 1n }),
  }
  await expect((await open({ account })).run(aLoan)).rejects.toMatchObject({ code: 'SIGNER_FAILED' })
  expect(await nonceOf(sandbox)).toBe(0)
})

test('a node of another chain is refused', async () => {
  const refused = (await open({}, { eth_chainId: () => '0x1' })).run(aLoan)
  await expect(refused).rejects.toMatchObject({ code: 'CHAIN_MISMATCH', details: { expected: 31337, actual: 1 } })
})

test("a node's error, which may quote its URL, goes no further", async () => {
  const leak = () => Promise.reject(new Error('https://rpc.invalid/SECRET'))
  const engine = await open(
    { network: { ...sandbox.network, rpcUrl: 'http://127.0.0.1:9/SECRET' } },
    { eth_call: leak },
  )
  const error = await engine.run(aLoan).catch((thrown) => thrown)
  expect(error).toMatchObject({ code: 'UNAVAILABLE', retryable: true })
  expect(
    JSON.stringify([error, error.stack, error.cause, engine.network, await eventsOf(engine.ledger)]),
  ).not.toContain('SECRET')
})

test('logs are read in full from a node that caps their range', async () => {
  await sandbox.engine.run(aLoan)
  await sandbox.engine.run(aLoan)
  await sandbox.advanceTime('1 day')
  const capped = ([{ fromBlock, toBlock }], pass) =>
    toBlock - fromBlock > 1 ? Promise.reject(new Error('range')) : pass()
  expect((await (await open({}, { eth_getLogs: capped })).preview({ action: 'collect' })).then).toEqual([
    'Claim rewards',
    'Claim rewards',
  ])
})

test("one wallet's ledger is not another's", async () => {
  const { ledger } = await open()
  await expect(open({ ledger, account: localAccount(keccak256('0x01')) })).rejects.toMatchObject({
    code: 'LEDGER_MISMATCH',
  })
})

test('a node that gives no state and suggests no tip still takes a repayment', async () => {
  await sandbox.engine.run(aLoan)
  const refuse = () => Promise.reject(new Error('not offered'))
  const engine = await open(
    {},
    { eth_getStorageAt: refuse, eth_getProof: refuse, eth_simulateV1: refuse, eth_maxPriorityFeePerGas: refuse },
  )
  expect((await engine.run({ action: 'reclaim', loanId: '1' })).status).toBe('done')
})

test('a ledger that was opened with no wallet belongs to the first that uses it', async () => {
  const { ledger } = await open({ account: undefined })
  expect((await (await open({ ledger })).run(aLoan)).status).toBe('done')
})

test("a node that is behind the wallet's last transaction is waited for, and a chain that was started afresh is not", async () => {
  const ledger = memoryStore()
  const stale = await provider.request({ method: 'eth_getBlockByNumber', params: ['latest', false] })
  await (await open({ ledger })).run(aLoan)
  let staleAnswers = 3
  const lagging = await open({ ledger }, { eth_getBlockByNumber: (_, pass) => (staleAnswers-- > 0 ? stale : pass()) })
  expect((await lagging.read({ action: 'loan', loanId: '1' })).state).toBe('ACTIVE')

  await sandbox.revert(fresh)
  await sandbox.advanceTime(60)
  expect((await (await open({ ledger })).run(aLoan)).loan.loanId).toBe('1')
})
