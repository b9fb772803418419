import { afterAll, expect, test } from 'vitest'
import { WEEK } from '../rig.ts'
import { onAnvil } from './onAnvil.ts'

const anvil = await onAnvil()
const { engine } = anvil
afterAll(anvil.stop)

test.each([
  ['v4', 'SPY', '0.1 SPY'],
  ['v3', 'NVDA', '0.3 NVDA'],
  ['aggregator', 'WETH', '0.02 WETH'],
])('a loop through %s, and its cash-out, do on Anvil what they did in rehearsal', async (source, token, own) => {
  const { prepare } = await engine.read({ action: 'leverage_quote', token, own, multiple: 1.5, term: WEEK })
  expect((await engine.preview(prepare)).view.source).toBe(source)
  const { loan } = await engine.run(prepare)
  await engine.run({ action: 'cash_out', ...loan })

  const steps = await anvil.expectAllAsRehearsed()
  expect(steps.slice(-5)).toEqual(['approve', 'approve', 'open_loop', 'approve_loan', 'cash_out'])
  expect((await engine.read({ action: 'loan', ...loan })).state).toBe('REPAID')
})

test('a rating does on Anvil what it did in rehearsal', async () => {
  await engine.run({ action: 'feedback', score: 90 })
  expect((await anvil.expectAllAsRehearsed()).at(-1)).toBe('rate_gage')
})
