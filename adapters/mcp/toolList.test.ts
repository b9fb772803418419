import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { isolated, mcpClient } from '../../property-tests/cli.ts'
import { MCP_CLIENTS } from '../../property-tests/mcpClients.ts'
import { aLoan, scratchFile } from '../../property-tests/rig.ts'
import { replay } from '../audit.ts'

test('the whole tool list, which a model reads on every turn, is under 45 KB and changes only on purpose', async () => {
  const { tools } = await (await mcpClient()).client.listTools()
  expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThan(45_000)
  await expect(tools.map((tool) => `${JSON.stringify(tool)}\n`).join('')).toMatchFileSnapshot('toolList.jsonl')
})

test.each(MCP_CLIENTS.slice(1))('$label lists the same tools over stdio, and calls them', async (sdk) => {
  const ledger = scratchFile('agent.sqlite')
  const { client, call, strayOutput } = await mcpClient(['--ledger', ledger], isolated(), {}, sdk)
  expect(client.getNegotiatedProtocolVersion()).toBe(sdk.revision)
  expect(client.getInstructions()).toContain('offline sandbox')
  const expectedTools = readFileSync(new URL('toolList.jsonl', import.meta.url), 'utf8')
    .trim()
    .split('\n')
  expect((await client.listTools()).tools).toEqual(expectedTools.map((line) => JSON.parse(line)))

  const { action, ...terms } = aLoan
  // The server sends no progress notifications, and must accept a `progressToken`.
  const result = await client.callTool({ name: 'gage_borrow', arguments: terms }, { onprogress() {} })
  expect(result.structuredContent).toMatchObject({ status: 'done', loan: { loanId: '1' } })
  expect((await call('gage_borrow', { ...terms, term: 1 })).error.code).toBe('TERM_NOT_ALLOWED')
  expect([strayOutput, (await replay(ledger)).error]).toEqual([[], null])
})
