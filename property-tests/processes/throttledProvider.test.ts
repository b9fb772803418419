import { erc20Abi } from 'viem'
import { expect, test, vi } from 'vitest'
import { SELLER_ADDRESS } from '../../fixtures/world/createSeller.ts'
import { mcpClient, tallystick } from '../cli.ts'
import { createErrorReply, refuseBatch } from '../mockProvider.ts'
import { loanOf, servedSandbox } from './servedSandbox.ts'

const { newWallet, logsOf, tokenOf } = await servedSandbox()

test.each([
  { provider: 'drpc', size: 3 },
  { provider: 'base', size: 10 },
])('over stdio, an agent borrows, rolls, pays and repays through a throttling proxy like $provider', async (limit) => {
  const wallet = await newWallet()
  const refusals = { rateLimit: 0, batchLimit: 0, lag: 0 }
  function countRefusal(kind, response) {
    refusals[kind]++
    return response
  }
  let [requestCount, throttledUntilMs] = [0, 0]
  wallet.relay = async ({ body, pass }) => {
    if (!body) return pass()
    const calls = [JSON.parse(body)].flat()
    if (++requestCount % 50 === 1) throttledUntilMs = performance.now() + 1000
    if (performance.now() < throttledUntilMs) return countRefusal('rateLimit', new Response(null, { status: 429 }))
    const refusal = refuseBatch(calls, limit)
    if (refusal) return countRefusal('batchLimit', refusal)
    if (calls[0].method !== 'eth_getStorageAt' || refusals.lag > 0) return pass()
    return countRefusal('lag', Response.json(calls.map(({ id }) => createErrorReply(id, -32000, 'header not found'))))
  }

  const { call, client } = await mcpClient(wallet.args, wallet.env)
  const waitUntilState = (loan, state) =>
    vi.waitFor(async () => expect((await call('gage_loan', loan)).state).toBe(state), {
      timeout: 60_000,
      interval: 250,
    })
  const { loan } = await call('gage_borrow', loanOf(100))
  await waitUntilState(loan, 'ACTIVE')
  const rolled = await call('gage_roll', loan)
  expect(rolled.status).toBe('done')
  expect((await call('x402_pay', { url: wallet.sellerUrl })).payment.state).toBe('settled')
  expect((await call('gage_reclaim', rolled.loan)).status).toBe('done')
  await waitUntilState(rolled.loan, 'REPAID')
  await client.close()

  expect(Math.min(...Object.values(refusals))).toBeGreaterThan(0)
  const payment = { from: wallet.address, to: SELLER_ADDRESS }
  expect(await logsOf(erc20Abi, 'Transfer', payment, tokenOf('USDG'))).toHaveLength(1)
  const { stdout } = await tallystick(['replay', wallet.ledger, '--json'])
  expect(JSON.parse(stdout)).toMatchObject({ ok: true, derived: 4, notDerived: 0 })
})
