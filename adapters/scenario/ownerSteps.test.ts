import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { savedFile } from '../../property-tests/rig.ts'
import { loadScenario } from './loadScenario.ts'
import { runScenario } from './runScenario.ts'

const loaded = (step) => loadScenario(savedFile('scenario.yaml', `steps:\n- ${step}`))

test("a scenario may take the owner's actions", async () => {
  const scenario = await loaded(`{ action: withdraw, to: 0x${'a1'.repeat(20)}, token: SPY }`)
  const { value } = await runScenario(scenario, await createSandbox()).next()
  expect(value.result.summary.title).toBe('Withdraw 10 SPY')
})

test('a watch of too many checks is refused before any step runs', async () => {
  await expect(loaded('{ watch: 30 days, every: 1s }')).rejects.toThrow(/line 2: steps\[0\]\.watch: .* 10000 checks/)
})
