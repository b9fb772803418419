import { readdirSync, rmSync, truncateSync } from 'node:fs'
import { setTimeout as delay } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { journalReducer } from '../../engine/journal.ts'
import { openLedger } from '../../ledger/ledger.ts'
import { readStore } from '../../ledger/openStore.ts'
import { coreAbi } from '../../planner/gage/abi.ts'
import { balanceOf, nonceOf } from '../rig.ts'
import { loanOf, passOn, servedSandbox } from './servedSandbox.ts'
import { startServer } from './server.ts'

const { provider, logsOf, tokenOf, newWallet } = await servedSandbox()
const aLoan = { ...loanOf(20), requestId: 'a' }

const closeStdin = ({ child }) => child.stdin.end()
const terminate = ({ child }) => child.kill('SIGTERM')
const ENDINGS = {
  'closing stdin': closeStdin,
  SIGTERM: terminate,
  SIGINT: ({ child }) => child.kill('SIGINT'),
  'a client that dies': ({ child }) => [child.stdout, child.stdin].map((pipe) => pipe.destroy()),
}
const REVISIONS = ['2025-06-18', '2026-07-28']
const CASES = REVISIONS.flatMap((revision) => Object.keys(ENDINGS).map((ending) => [ending, revision]))

/** It exited by itself with nothing to complain of, and closed its ledger. */
async function expectCleanEnd({ ended }, { folder, ledger }) {
  const { code, signal, log } = await ended
  expect([code, signal]).toEqual([0, null])
  for (const line of log.split('\n').filter(Boolean)) expect(JSON.parse(line).event).toMatch(/ready|warning/)
  expect(readdirSync(folder).filter((name) => name.includes('.sqlite-'))).toEqual([])
  expect((await replay(ledger)).error).toBeNull()
}

/** No lease was left behind: the next server does not have to wait 30 s to take the request up. */
async function expectResumed(wallet) {
  wallet.relay = passOn
  const { books } = (
    await readStore(wallet.ledger, async (store) => (await openLedger(store, journalReducer)).current())
  ).state
  expect(books.open.filter(({ activeUntil }) => activeUntil !== undefined)).toEqual([])
  const { status, sent } = await startServer(wallet).call('gage_borrow', aLoan)
  expect(status).toBe('done')
  expect(await logsOf(coreAbi, 'Listed', { borrower: wallet.address })).toMatchObject([{ hash: sent[1].hash }])
  expect(await nonceOf({ provider, wallet: wallet.address })).toBe(2)
}

/** A server whose borrow is at its first broadcast, which `then` deals with. */
async function inMidCall(wallet, then) {
  const server = startServer(wallet)
  await new Promise((resolve) => {
    wallet.relay = (exchange) => {
      if (!exchange.spends) return exchange.pass()
      resolve()
      return then(exchange)
    }
    server.answer = server.call('gage_borrow', aLoan)
  })
  return server
}
const slowly = ({ pass }) => delay(300).then(pass)
const never = () => new Response(null, { status: 502 })

test.each(CASES)('%s ends an idle server on %s cleanly', async (ending, revision) => {
  const wallet = await newWallet()
  const server = startServer({ ...wallet, revision })
  await server.ready
  ENDINGS[ending](server)
  await expectCleanEnd(server, wallet)
})

test.each(CASES)(
  '%s ends a server on %s cleanly in mid-call, and the request is done once',
  async (ending, revision) => {
    const wallet = Object.assign(await newWallet(), { revision })
    const server = await inMidCall(wallet, slowly)
    // This reply is the first to find that nobody reads.
    void server.call('gage_wallet')
    ENDINGS[ending](server)
    await expectCleanEnd(server, wallet)
    if (ending === 'closing stdin') expect((await server.answer).status).toBe('done')
    await expectResumed(wallet)
  },
)

test.each(REVISIONS)(
  '`notifications/cancelled` on %s ends a call whose transaction is not being mined',
  async (revision) => {
    const wallet = Object.assign(await newWallet(), { revision })
    const server = await inMidCall(wallet, never)
    server.child.stdin.end('{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}\n')
    await expectCleanEnd(server, wallet)
    // Without the cancellation, the call would have been answered at its timeout.
    expect(await server.answer).toBeUndefined()
    await expectResumed(wallet)
  },
)

test("closing stdin and then SIGTERM, as MCP's clients do, ends a call whose transaction is not being mined", async () => {
  const wallet = await newWallet()
  const server = await inMidCall(wallet, never)
  closeStdin(server)
  await delay(300)
  terminate(server)
  await expectCleanEnd(server, wallet)
  // Had it ignored the signal, it would have answered once the call timed out.
  expect(await server.answer).toBeUndefined()
  await expectResumed(wallet)
})

test('SIGTERM ends a server cleanly while it is still sending what the last one left', async () => {
  const wallet = await newWallet()
  const first = await inMidCall(wallet, never)
  terminate(first)
  await first.ended
  const second = await inMidCall(wallet, slowly)
  terminate(second)
  await expectCleanEnd(second, wallet)
  await expectResumed(wallet)
})

test.each([
  ['is cut to nothing', ({ ledger }) => truncateSync(ledger, 0)],
  ['has lost its WAL', ({ ledger }) => rmSync(`${ledger}-wal`)],
])('a server whose ledger %s does not start, and its advice on repaying works', async (_, damage) => {
  const wallet = await newWallet()
  const killed = startServer(wallet)
  await killed.funded((await killed.call('gage_borrow', aLoan)).loan)
  await killed.kill()
  damage(wallet)

  const { code, log } = await startServer(wallet).ended
  const refusal = JSON.parse(log.split('\n')[0])
  expect([code, refusal.code]).toEqual([1, 'LEDGER_CORRUPT'])
  const [, flag, name] = /To repay a loan now, .*\((--\w+) (\S+)\)/.exec(refusal.message)
  const { call } = startServer(wallet, flag, `${wallet.folder}/${name}`)
  const [{ engine, loanId }] = (await call('gage_portfolio')).loans
  expect((await call('gage_reclaim', { engine, loanId })).status).toBe('done')
  expect(await balanceOf({ provider }, tokenOf('NVDA'), wallet.address)).toBe(10n ** 19n)
})
