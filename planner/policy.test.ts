import { expect, test } from 'vitest'
import { loadNetwork } from '../adapters/networks/loadNetwork.ts'
import { policyInForce, rulesOf } from './policy.ts'
import { findToken } from './tokens.ts'

const network = await loadNetwork('mainnet')
const inForce = (bound, own, defaults = {}) =>
  policyInForce({ defaults, bound: bound && rulesOf(bound, network), own: rulesOf(own, network) }, network)
const gold = findToken(network, 'GLD').token
const [a, b] = ['1', '2'].map((digit) => `0x${digit.repeat(40)}`)

const strict = {
  borrow: { perAction: '1 USDG', perDay: '2 USDG', totalDebt: '3 USDG', maxCostBps: 10 },
  gas: { perAction: '0.001 ETH', maxTip: '5' },
  tokens: { GLD: { perDay: '1 GLD', atRisk: '2 GLD', totalDebt: '3 GLD' } },
  approvalAbove: '1 USDG',
  pay: {
    perSession: '1 USDG',
    breaker: { failures: 2, cooldownSeconds: 600 },
    dryRun: true,
    duplicateWindowSeconds: 300,
    hosts: ['a.example'],
    recipients: [a],
    chainIds: [1],
  },
}
const lax = {
  borrow: { perAction: 'off', perDay: '10 USDG', totalDebt: 'off', maxCostBps: 9000 },
  gas: { perAction: '1 ETH', maxTip: '10' },
  tokens: { [gold]: { perDay: 'off', atRisk: '10 GLD', totalDebt: 'off' } },
  approvalAbove: 'off',
  pay: {
    perSession: 'off',
    breaker: { failures: 10, cooldownSeconds: 60 },
    dryRun: false,
    duplicateWindowSeconds: 0,
    hosts: ['a.example', 'b.example'],
    recipients: [a, b],
    chainIds: [1, 2],
  },
}

test('of a bound policy and a process of its own, the stricter holds in every field', () => {
  for (const [bound, own] of [
    [strict, lax],
    [lax, strict],
    [strict, {}],
  ]) {
    expect(inForce(bound, own)).toEqual(inForce(undefined, strict))
  }
})

test('what a bound policy leaves out is at its default, which a process cannot loosen', () => {
  const own = { pay: { hosts: ['a.example'], perDay: 'off' }, tokens: { GLD: { totalDebt: '5 GLD' } } }
  const { pay, tokens } = inForce({ borrow: { totalDebt: '1 USDG' } }, own, { pay: { hosts: [] } })
  expect([pay.hosts, pay.perDay, tokens[gold].totalDebt]).toEqual([[], '5000000', '0'])
})

test("a token's cap that is undefined is left out", () => {
  expect(rulesOf({ tokens: { GLD: { perDay: '5', atRisk: undefined } } }, network).tokens[gold].perDay).toBe('5')
})
