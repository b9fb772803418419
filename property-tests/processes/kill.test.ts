import { cpSync, existsSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import * as fc from 'fast-check'
import { erc20Abi } from 'viem'
import { expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { journalReducer } from '../../engine/journal.ts'
import { SELLER_ADDRESS } from '../../fixtures/world/createSeller.ts'
import { createMutex } from '../../ledger/mutex.ts'
import { readStore } from '../../ledger/openStore.ts'
import { coreAbi, vaultAbi } from '../../planner/gage/abi.ts'
import { balanceOf, eventsOf, nonceOf, scratchFile } from '../rig.ts'
import { killAt } from './moments.ts'
import { loanOf, servedSandbox } from './servedSandbox.ts'
import { startServer } from './server.ts'

// A killed run keeps its place for 30 s, and a payment for 90. Those waits are real, so many wallets go side by side.

const KILLS = Number(process.env.KILLS ?? 24)
const SEED = Number(process.env.SEED ?? 20270104)
const KILLS_PER_WALLET = 4
const AT_WORK_AT_ONCE = 2

const { network, provider, logsOf, tokenOf, newWallet } = await servedSandbox()
const [{ core }] = network.gage.generations

const at = (landmark, nth, latestMs) =>
  fc.record({ landmark: fc.constant(landmark), nth: fc.constant(nth), afterMs: fc.nat(latestMs) })
/** Dealt out in turn, so that even a short run meets each. */
const MOMENTS = {
  payment: [
    at('send', 1, 0),
    at('sent', 1, 0),
    at('append', 2, 0),
    at('append', 1, 5),
    at('call', 1, 200),
    at('sent', 1, 15),
    at('append', 4, 0),
  ],
  transaction: [
    ...[
      at('send', 2, 0),
      at('sent', 2, 0),
      at('append', 2, 0),
      at('append', 4, 10),
      at('append', 1, 50),
      at('start', 1, 400),
    ],
    ...[
      at('answer', 1, 5),
      at('append', 6, 0),
      at('send', 1, 0),
      at('sent', 1, 0),
      at('append', 7, 0),
      at('call', 1, 30),
    ],
    ...[at('call', 1, 1500), at('send', 2, 20), at('sent', 2, 20), at('append', 3, 5), at('append', 5, 5)],
  ],
}

/** For each wallet a payment, then three transaction plans. A quarter of those are killed again as they resume. */
async function scriptOf(index) {
  const dealt = (moments, turn) => moments[turn % moments.length]
  const script = fc.record({
    kinds: fc.shuffledSubarray(['loan', 'repayment', 'deposit'], { minLength: 3 }),
    resumes: fc.tuple(...Array(KILLS_PER_WALLET).fill(fc.nat(3))),
    moments: fc.tuple(
      dealt(MOMENTS.payment, index),
      ...[0, 1, 2].map((turn) => dealt(MOMENTS.transaction, 3 * index + turn)),
    ),
  })
  return (await fc.sample(script, { seed: SEED + index, numRuns: 1, plugins: [fc.unbiased()] }))[0]
}

const seats = Array.from({ length: AT_WORK_AT_ONCE }, createMutex)

/** From a copy, so that the next server is the first to open what the killed one left. */
async function eventsLeft({ folder, ledger }) {
  if (!existsSync(ledger)) return []
  const copy = scratchFile(basename(ledger))
  cpSync(folder, dirname(copy), { recursive: true })
  return readStore(copy, eventsOf)
}

const paymentsBy = ({ address }) => logsOf(erc20Abi, 'Transfer', { from: address, to: SELLER_ADDRESS }, tokenOf('USDG'))

/** Where a kill landed, by what the ledger and the chain hold. */
async function phaseOf({ id, result }, events, wallet, wasReady) {
  if (result) return 'answered'
  if (!wasReady) return 'starting up'
  const last = events.findLast((event) => event.id === id)
  if (last?.type === 'Signed') {
    return (await nonceOf({ provider, wallet: wallet.address })) > last.nonce
      ? 'mined, not recorded'
      : 'signed, not sent'
  }
  if (last?.type === 'Authorized')
    return (await paymentsBy(wallet)).length ? 'paid, not recorded' : 'authorized, not sent'
  if (last?.type === 'Resolved') return 'step recorded'
  const phases = {
    Started: 'planning',
    Planned: 'held, not signed',
    Held: 'held, not signed',
    Finished: 'finished, not answered',
  }
  return phases[last?.type] ?? 'not yet admitted'
}

async function liveAndDie(index, spread) {
  const { kinds, resumes, moments } = await scriptOf(index)
  const atWork = seats[index % AT_WORK_AT_ONCE]
  const wallet = await atWork(() => newWallet({ tokens: { GLD: { perAction: '7 GLD', perDay: '7 GLD' } } }))
  const requests = []
  let known = []

  async function send(server, request) {
    const result = await server.call(request.tool, { ...request.input, requestId: request.id })
    if (!result) return
    expect(result, `${request.id} of wallet ${index}`).toMatchObject({ status: 'done' })
    // An answer that was given once is given for ever.
    if (request.result)
      expect({ ...result, response: null }).toEqual({ ...request.result, response: null, repeat: true })
    request.result = result
  }
  const add = (id, tool, input) => requests[requests.push({ id, tool, input }) - 1]
  const unanswered = () => requests.filter(({ id, result }) => !result && id !== 'payment')

  async function waitOutLeases(isAwaited) {
    const { open } = known.reduce(journalReducer.evolve, journalReducer.initial).books
    const until = Math.max(0, ...open.filter(isAwaited).map(({ activeUntil = 0 }) => activeUntil))
    await delay(Math.max(0, until * 1000 - Date.now()))
  }

  let planned
  async function prepare(server) {
    const first = add('first loan', 'gage_borrow', loanOf(20))
    await send(server, first)
    const { loan } = first.result
    await server.funded(loan)
    const { vaults } = await server.call('gage_earn_vaults')
    // A deposit reverts with `SaleTooSoon()` in the second in which its vault has lent. The other wallets' loans are
    // funded at any time, and under this load most blocks share a timestamp, so it goes to a vault that funds none of them.
    const { vault } = vaults.find(({ asset }) => asset.symbol === 'GLD')
    planned = {
      loan: ['gage_borrow', loanOf(30)],
      repayment: ['gage_reclaim', loan],
      deposit: ['gage_earn_deposit', { vault, amount: '7 GLD' }],
    }
  }

  for (const [turn, moment] of moments.slice(0, KILLS - index * KILLS_PER_WALLET).entries()) {
    await waitOutLeases(({ lease }) => lease)
    await atWork(async () => {
      const server = startServer(wallet)
      if (turn === 0) await prepare(server)
      const [resumed] = resumes[turn] === 0 ? unanswered() : []
      if (moment.landmark !== 'start')
        for (const request of unanswered()) if (request !== resumed) await send(server, request)
      const kind = turn === 0 ? 'payment' : kinds[turn - 1]
      const target = resumed ?? add(kind, ...(turn === 0 ? ['x402_pay', { url: wallet.sellerUrl }] : planned[kind]))
      await killAt(moment, { server, wallet }, () => send(server, target))
      expect((await server.ended).signal).toBe('SIGKILL')

      const events = await eventsLeft(wallet)
      expect(events.slice(0, known.length)).toEqual(known)
      const finished = events.filter(({ type }) => type === 'Finished').map(({ id }) => id)
      for (const { id, result } of requests) if (result) expect(finished).toContain(id)
      const signed = events.filter(({ type }) => type === 'Signed')
      expect(await nonceOf({ provider, wallet: wallet.address })).toBeLessThanOrEqual(signed.length)
      known = events
      const phase = await phaseOf(target, events, wallet, await server.ready)
      spread[phase][target.id]++
    })
  }

  await waitOutLeases(() => true)
  await atWork(async () => {
    const server = startServer(wallet)
    for (const request of [...requests, ...requests]) await send(server, request)
    server.child.stdin.end()
    expect((await server.ended).code).toBe(0)
    await judge(wallet, Object.fromEntries(requests.map(({ id, result }) => [id, result])))
  })
}

/** By the chain's own logs and balances, each request was done exactly once, in the transaction that its result names. */
async function judge(wallet, { 'first loan': first, loan, repayment, deposit, payment }) {
  const { address } = wallet
  const hashesOf = (logs) => logs.map(({ hash }) => hash).sort()
  const sent = [first, loan, repayment, deposit].flatMap((result) => result?.sent ?? [])
  // A kill is no cause for a transaction to revert or to be replaced.
  expect(sent.filter(({ outcome }) => outcome !== 'succeeded')).toEqual([])
  const actionsOf = (...results) =>
    results.flatMap((result) => result?.sent.find(({ kind }) => kind === 'action').hash ?? []).sort()
  expect(hashesOf(await logsOf(coreAbi, 'Listed', { borrower: address }, core))).toEqual(actionsOf(first, loan))
  expect(hashesOf(await logsOf(coreAbi, 'Closed', { id: BigInt(first.loan.loanId) }, core))).toEqual(
    actionsOf(repayment),
  )
  expect(hashesOf(await logsOf(vaultAbi, 'Deposited', { account: address }))).toEqual(actionsOf(deposit))
  expect(hashesOf(await paymentsBy(wallet))).toEqual([payment.payment.transaction])

  const held = (symbol) => balanceOf({ provider }, tokenOf(symbol), address)
  const spent = 1000n + (repayment ? 20_500_000n : 0n)
  expect(await held('USDG')).toBe(1_000_000_000n - spent)
  expect(await held('NVDA')).toBe((9n - (loan ? 1n : 0n) + (repayment ? 1n : 0n)) * 10n ** 18n)
  expect(await held('GLD')).toBe((deposit ? 3n : 10n) * 10n ** 18n)
  expect(await nonceOf({ provider, wallet: address })).toBe(sent.length)
  expect((await replay(wallet.ledger)).error).toBeNull()
}

const PHASES = {
  /** The relay holds the server still at these, so even a short run on a busy machine lands there. */
  certain: ['signed, not sent', 'mined, not recorded', 'authorized, not sent', 'paid, not recorded', 'answered'],
  raced: ['starting up', 'not yet admitted', 'planning', 'held, not signed', 'step recorded', 'finished, not answered'],
}

test(`kill -9, ${KILLS} times, loses no acknowledged event and doubles no action (SEED=${SEED})`, {
  timeout: 300_000 + KILLS * 10_000,
}, async () => {
  const all = [...PHASES.raced, ...PHASES.certain]
  const spread = Object.fromEntries(all.map((phase) => [phase, { loan: 0, repayment: 0, deposit: 0, payment: 0 }]))
  await Promise.all(
    Array.from({ length: Math.ceil(KILLS / KILLS_PER_WALLET) }, (_, index) => liveAndDie(index, spread)),
  )

  console.table(spread)
  const killsIn = (phase) => Object.values(spread[phase]).reduce((a, b) => a + b)
  expect(all.reduce((kills, phase) => kills + killsIn(phase), 0)).toBe(KILLS)
  const expected = KILLS >= 200 ? all : KILLS >= 24 ? PHASES.certain : []
  expect(expected.filter((phase) => killsIn(phase) === 0)).toEqual([])
})
