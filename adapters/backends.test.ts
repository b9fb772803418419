import { expect, onTestFinished, test } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { scratchFile } from '../property-tests/rig.ts'
import { openBackend } from './backends.ts'

test("the limits that an agent is told of are those bound in a saved sandbox's ledger", async () => {
  const ledger = scratchFile('sandbox.sqlite')
  const saved = await createSandbox({ ledger })
  await saved.engine.owner.setPolicy({ borrow: { perAction: '7 USDG' } })
  await saved.close()
  const { policy, close } = await openBackend(undefined, { ledger, policy: {} })
  onTestFinished(close)
  expect(policy.borrow.perAction).toBe('7000000')
})
