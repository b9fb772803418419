import { encodeFunctionData, erc20Abi, keccak256, maxUint256 } from 'viem'
import { expect, test } from 'vitest'
import { SELLER_ADDRESS } from '../../fixtures/world/createSeller.ts'
import { readStore } from '../../ledger/openStore.ts'
import { coreAbi } from '../../planner/gage/abi.ts'
import { balanceOf, eventsOfType, nonceOf } from '../rig.ts'
import { killAt } from './moments.ts'
import { loanOf, passOn, servedSandbox } from './servedSandbox.ts'
import { startServer } from './server.ts'

// Faults that other wallets have been reported to have, each tried on real processes.

const { network, provider, logsOf, tokenOf, newWallet } = await servedSandbox()
const [{ core }] = network.gage.generations
const aLoan = { ...loanOf(20), requestId: 'a' }

const recorded = ({ ledger }, type) => readStore(ledger, (store) => eventsOfType(store, type))
const listingsBy = async ({ address }) =>
  (await logsOf(coreAbi, 'Listed', { borrower: address })).map(({ hash }) => hash)
const paymentsBy = ({ address }) => logsOf(erc20Abi, 'Transfer', { from: address, to: SELLER_ADDRESS })
const sendAs = ({ address }, call) =>
  provider.request({ method: 'eth_sendTransaction', params: [{ from: address, ...call }] })
const broadcastIn = (body) => [JSON.parse(body)].flat().find(({ method }) => method === 'eth_sendRawTransaction')
const lostReply = () => new Response(null, { status: 502 })

async function startServers(wallet, length) {
  const servers = Array.from({ length }, () => startServer(wallet))
  await Promise.all(servers.map(({ ready }) => ready))
  return servers
}

test.each([
  [
    'the reply to its broadcast is lost',
    async (server, wallet) => {
      wallet.relay = ({ spends, pass }) => (spends ? pass().then(lostReply) : pass())
      await server.call('gage_borrow', aLoan)
      return server
    },
  ],
  [
    'the process is killed just after its broadcast',
    async (server, wallet) => {
      await killAt({ landmark: 'sent', nth: 2, afterMs: 0 }, { server, wallet }, () =>
        server.call('gage_borrow', aLoan),
      )
      return startServer(wallet)
    },
  ],
])('an intent that is repeated after %s is done once, and its caller gets the hash', async (_, firstTry) => {
  const wallet = await newWallet()
  const server = await firstTry(startServer(wallet), wallet)
  const listings = await listingsBy(wallet)
  expect((await server.call('gage_borrow', { ...aLoan, cap: '20.6 USDG' })).error.code).toBe('ID_REUSED')
  const { status, repeat, sent } = await server.call('gage_borrow', aLoan)
  expect([status, repeat, [sent[1].hash]]).toEqual(['done', true, listings])
  expect(await listingsBy(wallet)).toEqual(listings)
})

test.each(['already known', 'nonce too low'])(
  'a node that takes a transaction and says "%s" changes nothing',
  async (message) => {
    const wallet = await newWallet()
    const [broadcast, inLedger] = [[], []]
    wallet.relay = async ({ spends, body, pass }) => {
      if (!spends) return pass()
      const {
        id,
        params: [raw],
      } = broadcastIn(body)
      broadcast.push({ raw, txHash: keccak256(raw) })
      inLedger.push((await recorded(wallet, 'Signed')).at(-1))
      await pass()
      return Response.json([{ jsonrpc: '2.0', id, error: { code: -32000, message } }])
    }
    const { status, sent } = await startServer(wallet).call('gage_borrow', aLoan)
    expect(inLedger).toMatchObject(broadcast)
    expect([status, [sent[1].hash]]).toEqual(['done', await listingsBy(wallet)])
    expect((await recorded(wallet, 'Signed')).map(({ txHash }) => txHash)).toEqual(sent.map(({ hash }) => hash))
  },
)

test('twenty intents at once from two processes get twenty consecutive nonces, and each is mined once', async () => {
  const wallet = await newWallet()
  // With this approval in place, each loan is one transaction.
  await sendAs(wallet, {
    to: tokenOf('NVDA'),
    data: encodeFunctionData({ abi: erc20Abi, functionName: 'approve', args: [core, maxUint256] }),
  })
  const servers = await startServers(wallet, 2)
  const twenty = Array.from({ length: 20 }, (_, index) => index + 1)
  const small = { ...loanOf(10), collateral: '0.25 NVDA' }
  const results = await Promise.all(
    twenty.map((n) => servers[n % 2].call('gage_borrow', { ...small, requestId: `loan ${n}` })),
  )

  expect(results.map(({ status }) => status)).toEqual(twenty.map(() => 'done'))
  expect((await recorded(wallet, 'Signed')).map(({ nonce }) => nonce)).toEqual(twenty)
  expect((await listingsBy(wallet)).sort()).toEqual(results.map(({ sent }) => sent[0].hash).sort())
  expect(await nonceOf({ provider, wallet: wallet.address })).toBe(21)
})

test("a step whose nonce another's transaction takes ends as replaced, names it, and is the last", async () => {
  const wallet = await newWallet()
  let foreign
  wallet.relay = async ({ spends, pass }) => {
    if (spends) foreign ??= await sendAs(wallet, { to: wallet.address })
    return pass()
  }
  expect(await startServer(wallet).call('gage_borrow', aLoan)).toMatchObject({
    status: 'stopped',
    sent: [{ outcome: 'replaced' }],
    unsent: ['Borrow'],
    error: { details: { replacedBy: foreign } },
  })
  expect(await recorded(wallet, 'Signed')).toHaveLength(1)
  expect(await nonceOf({ provider, wallet: wallet.address })).toBe(1)
})

test('with 10 left, eight processes that each ask for 8 make one hold and seven refusals', async () => {
  // A plan waits for the lease and a payment does not, so both are tried. The seller asks 1,000 units.
  const wallet = await newWallet({ deposit: { perDay: '10 USDG' }, pay: { perDay: '0.00125 USDG' } })
  const servers = await startServers(wallet, 8)
  const [{ vault }] = (await servers[0].call('gage_earn_vaults')).vaults
  const asks = { gage_earn_deposit: { vault, amount: '8 USDG' }, x402_pay: { url: wallet.sellerUrl } }

  for (const [tool, input] of Object.entries(asks)) {
    const results = await Promise.all(
      servers.map(({ call }, index) => call(tool, { ...input, requestId: `${tool} ${index}` })),
    )
    expect(results.map(({ status, error }) => status ?? error.code).sort()).toEqual([
      ...Array(7).fill('SPEND_LIMIT_DAY'),
      'done',
    ])
    expect((await recorded(wallet, 'Held')).filter(({ id }) => id.startsWith(tool))).toHaveLength(1)
  }
  expect(await balanceOf({ provider }, tokenOf('USDG'), wallet.address)).toBe(1_000_000_000n - 8_000_000n - 1000n)
})

test.each([
  ['402', () => new Response('{}', { status: 402 })],
  ['503', () => new Response('', { status: 503 })],
  ['nothing', ({ hangUp }) => hangUp()],
])('a seller that settles and answers %s gets no second authorization, and the amount stays held', async (_, reply) => {
  const wallet = await newWallet({ pay: { perDay: '0.001 USDG' } })
  const { call } = startServer(wallet)
  const pay = (requestId) => call('x402_pay', { url: wallet.sellerUrl, requestId })
  // The node is down too, so that nothing can show what became of the payment.
  wallet.relay = (exchange) => {
    if (exchange.spends) return exchange.pass().then(() => reply(exchange))
    return exchange.body ? lostReply() : exchange.pass()
  }
  for (const id of ['a', 'a']) expect((await pay(id)).error.code).toBe('OUTCOME_UNKNOWN')
  expect((await pay('b')).error.code).toBe('SPEND_LIMIT_DAY')

  wallet.relay = passOn
  const { payment } = await pay('a')
  expect(await paymentsBy(wallet)).toMatchObject([{ hash: payment.transaction, value: 1000n }])
  expect([payment.state, (await recorded(wallet, 'Authorized')).length]).toEqual(['settled', 1])
})
