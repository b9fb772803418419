import { expect, test } from 'vitest'
import { z } from 'zod'
import { catalogue } from '../../engine/catalogue.ts'
import { inputSchema } from '../../engine/intents.ts'
import { isolated, mcpClient } from '../../property-tests/cli.ts'
import { aLoan, savedFile, scratchFile, WEEK } from '../../property-tests/rig.ts'
import { replay } from '../audit.ts'
import mainnet from '../networks/mainnet.json' with { type: 'json' }
import original from './gageMcpInputs.json' with { type: 'json' }

const withKey = { GAGE_PRIVATE_KEY: `0x${'11'.repeat(32)}` }
async function toolsOn(network, variables, ...flags) {
  const { client } = await mcpClient(['--network', network, '--toolsets', 'gage', ...flags], isolated(variables))
  return (await client.listTools()).tools
}
const names = (tools) => tools.map(({ name }) => name)

/** The edges of each of gage-mcp's input types. */
const samplesOf = (type) => {
  const [, low, high] = /:([\d.]+)\.\.([\d.]*)$/.exec(type) ?? []
  if (low) return [Number(low), Number(high || 1_814_400)]
  return {
    'string:address': [`0x${'aB'.repeat(20)}`],
    'string:raw': ['1', '9'.repeat(77)],
    'string:id': ['0', '9'.repeat(77)],
  }[type]
}
const admits = ({ type, pattern = '', minimum = -Infinity, maximum = Infinity }, value) =>
  typeof value === 'string'
    ? type === 'string' && new RegExp(pattern).test(value)
    : type !== 'string' && minimum <= value && value <= maximum

function fullSchemaOf(name) {
  const operation = catalogue.find(({ tool }) => tool === name.replace('_prepare_', '_'))
  return z.toJSONSchema(inputSchema(operation, name.includes('_prepare_') ? 'preview' : 'run'), { io: 'input' })
}

test("mainnet has gage-mcp's 33 tools in its order, and takes every input that it took", async () => {
  const tools = await toolsOn('mainnet', withKey)
  expect(names(tools)).toEqual(Object.keys(original))
  for (const { name, inputSchema, annotations } of tools) {
    const { properties, required, destructive } = original[name]
    expect(annotations.destructiveHint, name).toBe(destructive)
    expect(required, name).toEqual(expect.arrayContaining(inputSchema.required ?? []))
    for (const [field, type] of Object.entries(properties)) {
      for (const sample of samplesOf(type))
        for (const schema of [inputSchema, fullSchemaOf(name)])
          expect(admits(schema.properties[field], sample), `${name} ${field} ${sample}`).toBe(true)
    }
  }
})

test("the list follows the key, the network's routers and the limits", async () => {
  const generations = mainnet.gage.generations.map(({ rolloverRouter, ...set }) => set)
  const file = savedFile('network.json', JSON.stringify({ ...mainnet, gage: { ...mainnet.gage, generations } }))
  const [keyless, withoutRolls, testnet, limited, capped] = await Promise.all([
    toolsOn('mainnet'),
    toolsOn(file, withKey),
    toolsOn('testnet', withKey),
    toolsOn('testnet', { ...withKey, GAGE_MAX_BORROW_USDG: '5' }),
    toolsOn('testnet', withKey, '--policy', savedFile('caps.yaml', 'tokens: { USDG: { perDay: 5 USDG } }')),
  ])
  const lacking = (tools) => Object.keys(original).filter((name) => !names(tools).includes(name))
  expect(keyless).toHaveLength(19)
  expect(lacking(keyless)).toEqual(Object.keys(original).filter((name) => original[name].needsKey))
  expect(lacking(withoutRolls)).toEqual(Object.keys(original).filter((name) => name.endsWith('roll')))
  expect(lacking(testnet)).toEqual(['gage_prepare_feedback', 'gage_feedback', 'gage_limits'])
  expect(lacking(limited)).toEqual(['gage_prepare_feedback', 'gage_feedback'])
  expect(lacking(capped)).toEqual(lacking(limited))
})

test('a client calls every one of the 33 tools in the sandbox, and the ledger replays', async () => {
  const ledger = scratchFile('agent.sqlite')
  const agent = await mcpClient(['--ledger', ledger])
  const called = new Set()
  async function call(name, input) {
    called.add(`gage_${name}`)
    const result = await agent.call(`gage_${name}`, input)
    expect(result.error ?? null, name).toBeNull()
    return result
  }
  async function act(action, input) {
    const { next, then } = await call(`prepare_${action}`, { ...input, wallet })
    const result = await call(action, input)
    expect([result.status, result.sent.map(({ label }) => label)]).toEqual(['done', [next.label, ...then]])
    return result.loan
  }
  const termsOf = ({ action, ...terms }) => terms

  const { wallet } = await call('wallet')
  for (const read of ['capabilities', 'assets', 'limits']) await call(read)
  const [{ vault }] = (await call('earn_vaults')).vaults
  await act('earn_deposit', { vault, amount: '50000000' })

  await agent.call('sandbox_keeper', { state: 'hold' })
  await act('cancel', await act('borrow', termsOf(aLoan)))
  await agent.call('sandbox_keeper', { state: 'release' })
  const first = await act(
    'borrow',
    termsOf((await call('borrow_quote', { token: 'SPY', term: WEEK, maxCollateral: '0.1 SPY' })).prepare),
  )
  await act('collect')
  await act('auto_roll', first)
  await act('cancel_auto_roll', first)
  await act('reclaim', await act('roll', first))

  const looped = await act(
    'leverage',
    termsOf((await call('leverage_quote', { token: 'NVDA', own: '0.3 NVDA', multiple: 1.5, term: WEEK })).prepare),
  )
  await act('cash_out', looped)
  expect((await call('loan', looped)).closedBy).toBe('cash_out')
  await act('earn_redeem', { vault })
  await act('feedback', { score: 90 })
  expect((await call('portfolio', { wallet })).loans.map(({ state }) => state)).toEqual([
    'REPAID',
    'REPAID',
    'REPAID',
    'CANCELLED',
  ])

  expect([...called].sort()).toEqual(Object.keys(original).sort())
  expect((await replay(ledger)).error).toBeNull()
})
