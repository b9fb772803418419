import { numberToHex } from 'viem'
import { expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { aLoan, balanceOf, crashing, engineOn } from './rig.ts'

/** `Opened`, `Started`, `Planned`, the approval's `Signed` and `Resolved`, and then the deposit's `Signed`. */
const DEPOSIT_SIGNED_APPEND = 6

test('a deposit that reverts after a crash, in the second in which its vault lent, is made once by the retry', async () => {
  const sandbox = await createSandbox()
  const { provider, world, wallet } = sandbox
  const deposit = { action: 'earn_deposit', vault: world.generations[0].vault, amount: '7 USDG', requestId: 'deposit' }
  await sandbox.keeper.hold()
  await sandbox.engine.run(aLoan)
  const ledger = memoryStore()
  const crashed = await engineOn(sandbox, { ledger: crashing(ledger, DEPOSIT_SIGNED_APPEND, 'after') })
  await expect(crashed.run(deposit)).rejects.toThrow('crash')

  await sandbox.keeper.release()
  const initialBalance = await balanceOf(sandbox, world.tokens.USDG, wallet)
  await provider.request({ method: 'evm_setNextBlockTimestamp', params: [numberToHex(sandbox.clock.now())] })
  const { status, sent } = await (await engineOn(sandbox, { ledger })).run(deposit)

  expect([status, ...sent.map(({ outcome }) => outcome)]).toEqual(['done', 'succeeded', 'reverted', 'succeeded'])
  expect(initialBalance - (await balanceOf(sandbox, world.tokens.USDG, wallet))).toBe(7_000_000n)
  expect((await replay(ledger)).error).toBeNull()
})
