import { expect, test } from 'vitest'
import vectors from '../../engine/lab/vectors.json' with { type: 'json' }
import { labOperations } from '../../engine/labOperations.ts'
import { mcpClient } from '../../property-tests/cli.ts'

const LAB = ['--toolsets', 'lab']
const ALICE = '0x00000000000000000000000000000000000a11ce'

test('a real client gets the answers of the Feel Your Protocol lab, as text and as structured content', async () => {
  const { client, strayOutput } = await mcpClient(LAB)
  for (const { name, tool, input, expect: expected } of vectors) {
    const { content, structuredContent, isError } = await client.callTool({ name: tool, arguments: input })
    // An expectation is a deep subset of the result. One that has only `error` names the code of a tool error.
    if (Object.keys(expected).join() === 'error') {
      expect.soft([isError, content[0].text], name).toEqual([true, expect.stringMatching(`\\(${expected.error}\\)$`)])
      continue
    }
    expect.soft(structuredContent ?? content, name).toMatchObject(expected)
    expect(JSON.parse(content[0].text), name).toEqual(structuredContent)
    const { network, ...result } = structuredContent
    expect(labOperations.find(({ action }) => action === tool).result.parse(result), name).toEqual(result)
  }
  expect(strayOutput).toEqual([])
})

test('the six tools are listed in order, in under 14 KB', async () => {
  const { tools } = await (await mcpClient(LAB)).client.listTools()
  expect(tools.map(({ name }) => name).join(' ')).toBe(
    'describe_capabilities run_bytecode run_transaction run_block generate_artifact inspect_artifact',
  )
  expect(JSON.stringify(tools.map(({ description, inputSchema }) => [description, inputSchema])).length).toBeLessThan(
    14_000,
  )
})

test('input that breaks the schema is refused as invalid params, naming the field', async () => {
  const { client } = await mcpClient(LAB)
  for (const [name, input, field] of [
    ['run_bytecode', { bytecode: '00', dryRun: true }, 'dryRun: no such field'],
    ['run_transaction', { to: ALICE }, 'from: missing'],
    ['run_block', { transactions: Array(9).fill({ from: ALICE, to: ALICE }) }, 'transactions: expected at most 8'],
    ['generate_artifact', {}, 'transactions: missing'],
  ]) {
    const { content } = await client.callTool({ name, arguments: input })
    expect(content[0].text).toMatch(new RegExp(`^MCP error -32602: .*${field}`))
  }
})

test('other calls are answered while 30M gas of a slow precompile runs', async () => {
  const { client, call } = await mcpClient(['--toolsets', 'lab', 'pay'])
  const stop = new AbortController()
  const input = { bytecode: '0x6301c0000060e01b5f525f5f60d55f60095afa', gasLimit: '30000000' }
  const slow = client.callTool({ name: 'run_bytecode', arguments: input }, undefined, { signal: stop.signal })
  const paid = call('x402_pay', { url: 'http://seller.sandbox.localhost/prices' })
  expect(await Promise.race([slow, paid])).toMatchObject({ payment: { state: 'settled' } })
  stop.abort()
  await expect(slow).rejects.toThrow()
  expect(await call('run_bytecode', { bytecode: '0x6001' })).toMatchObject({ gasUsed: '3' })
})
