import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { tallystick } from '../../../property-tests/cli.ts'
import { aLoan, scratchFile } from '../../../property-tests/rig.ts'
import { assertAgent, noDefaults, prices } from '../index.ts'
import { fixedAgent } from './fixedAgent.js'

const pathOf = (name) => `${import.meta.dirname}/${name}`
const textOf = (name) => readFileSync(pathOf(name), 'utf8')

test("the built kit finds the naive agent's bug, and writes the scenario that is shipped", () => {
  const file = scratchFile('failure.yaml')
  const printed = execFileSync(process.execPath, [pathOf('check.js'), file], { encoding: 'utf8', env: {} })
  expect(printed.trim()).toBe(/\/\/ (.+)/.exec(textOf('check.js'))[1])
  expect(readFileSync(file, 'utf8')).toBe(textOf('failure.yaml'))
})

test('tallystick run reproduces it', async () => {
  const { code, stdout } = await tallystick(['run', pathOf('failure.yaml')])
  expect([code, stdout]).toEqual([1, expect.stringMatching(/check\.noDefaults: loan 1 was not repaid.+hashes match/s)])
})

test('the fixed agent passes the same runs, in which it has to repay', async () => {
  const given = [aLoan, { action: 'collect' }]
  const { outcomes } = await assertAgent({
    agent: fixedAgent,
    given,
    invariants: [noDefaults()],
    hazards: [prices({ tokens: ['NVDA'] })],
    lasts: '7 days',
    every: '1 day',
    runs: 5,
  })
  expect(Object.keys(outcomes)).toEqual(
    expect.arrayContaining(['roll done', 'roll ABOVE_MARKET_LIMIT', 'reclaim done']),
  )
})
