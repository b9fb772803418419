import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { CLI, isolated, mcpClient } from '../../property-tests/cli.ts'
import { aLoan, savedFile, scratchFile, WEEK } from '../../property-tests/rig.ts'
import { MAX_UINT256 } from '../../schemas/primitives.ts'
import { replay } from '../audit.ts'

const { action, ...loanTerms } = aLoan

test('a client borrows, rolls and pays in the sandbox, and the ledger replays', async () => {
  const ledger = scratchFile('agent.sqlite')
  const { call, client, strayOutput } = await mcpClient(['--ledger', ledger])
  const quote = await call('gage_borrow_quote', { token: 'NVDA', maxCollateral: '0.5 NVDA', term: WEEK })
  expect((await call('gage_prepare_borrow', quote.prepare)).status).toBe('approval_required')
  const { loan } = await call('gage_borrow', quote.prepare)
  expect((await call('gage_loan', loan)).state).toBe('ACTIVE')
  await call('sandbox_advance_time', { duration: '6 days' })
  expect(await call('gage_roll', loan)).toMatchObject({ network: 'sandbox', status: 'done', loan: { loanId: '2' } })

  const paid = await client.callTool({ name: 'x402_pay', arguments: { url: 'http://seller.sandbox.localhost/prices' } })
  expect(paid.structuredContent).toMatchObject({ status: 'done', payment: { state: 'settled' } })
  expect(JSON.parse(paid.content[0].text)).toEqual(paid.structuredContent)
  expect((await call('ledger_history')).intents.map(({ action }) => action)).toEqual(['pay', 'roll', 'borrow'])
  expect((await call('ledger_status', { id: paid.structuredContent.id })).intent.status).toBe('done')
  expect((await call('ledger_verify')).ok).toBe(true)
  expect(strayOutput).toEqual([])
  expect(await replay(ledger)).toMatchObject({ ok: true, derived: 3 })
})

test('a refusal is a tool error with its code, and the largest amount comes back unchanged', async () => {
  const policy = savedFile('policy.yaml', 'borrow: { perAction: 10 USDG }')
  const { call, client } = await mcpClient(['--policy', policy])
  expect(await client.callTool({ name: 'gage_borrow', arguments: loanTerms })).toMatchObject({ isError: true })
  expect((await call('gage_borrow', loanTerms)).error).toMatchObject({ code: 'SPEND_LIMIT', retryable: false })
  expect((await call('gage_reclaim', { loanId: `${MAX_UINT256}` })).error.details.loanId).toBe(`${MAX_UINT256}`)
  for (const extra of [{ dryRun: true }, { action: 'collect' }, { wallet: `0x${'11'.repeat(20)}` }]) {
    expect((await call('gage_borrow', { ...loanTerms, ...extra })).error.details).toEqual({
      fields: Object.keys(extra),
    })
  }
  expect((await call('gage_loan', { loanId: 1 })).error.message).toContain('(loanId: expected string, received number)')
  await expect(client.callTool({ name: 'gage_steal' })).rejects.toMatchObject({ code: -32602 })
})

test('an agent can hold the keeper, set a price, use the faucet and go back', async () => {
  const { call } = await mcpClient(['--toolsets', 'gage,sandbox'])
  const { id, now } = await call('sandbox_snapshot')
  await call('sandbox_keeper', { state: 'hold' })
  await call('sandbox_faucet')
  expect((await call('gage_wallet')).usdg).toBe('2000000000')
  expect((await call('gage_loan', (await call('gage_borrow', loanTerms)).loan)).state).toBe('FUNDING')
  await call('sandbox_set_price', { token: 'NVDA', price: '1 USDG' })
  expect((await call('gage_borrow', loanTerms)).error.code).toBe('ABOVE_MARKET_LIMIT')
  expect(await call('sandbox_revert', { id })).toEqual({ network: 'sandbox', now })
  expect((await call('gage_limits')).borrow.used).toBe('0')
})

test('--read-only lists nothing that signs', async () => {
  const { tools } = await (await mcpClient(['--read-only'])).client.listTools()
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['gage_prepare_borrow', 'gage_wallet', 'run_block']),
  )
  expect(
    tools.filter(({ name, annotations }) => annotations.destructiveHint || /^gateway_(en|dis)able$/.test(name)),
  ).toEqual([])
})

test('stdout carries only MCP messages, whatever is logged, and every call is answered before the exit', async () => {
  const chatter = 'data:text/javascript,process.stdin.once("end",()=>console.log("a library says hello"))'
  const server = spawn(process.execPath, ['--import', chatter, CLI, 'mcp'], {
    env: isolated({ DEBUG: '*', NODE_DEBUG: 'fs' }),
  })
  const messages = [
    {
      id: 1,
      method: 'initialize',
      params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
    },
    { id: 2, method: 'tools/call', params: { name: 'gage_borrow', arguments: loanTerms } },
    { id: 3, method: 'tools/call', params: { name: 'gage_roll', arguments: {} } },
  ]
  server.stdin.end(
    `not json\n${messages.map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`).join('')}`,
  )
  const [stdout, stderr, [code]] = await Promise.all([text(server.stdout), text(server.stderr), once(server, 'exit')])
  const replies = stdout.trimEnd().split('\n').map(JSON.parse)
  expect(replies.map(({ jsonrpc, id }) => [jsonrpc, id]).sort()).toEqual([
    ['2.0', 1],
    ['2.0', 2],
    ['2.0', 3],
  ])
  expect(replies.find(({ id }) => id === 2).result.structuredContent.status).toBe('done')
  expect([code, stderr]).toEqual([0, expect.stringContaining('a library says hello')])
})
