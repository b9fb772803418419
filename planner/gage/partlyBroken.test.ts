import { afterEach, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { aLoan, poke } from '../../property-tests/rig.ts'

const sandbox = await createSandbox({ policy: { borrow: { perDay: 'off' } } })
const { engine, world, provider } = sandbox
const [usdgSet, goldSet] = world.generations
const fresh = await sandbox.snapshot()
afterEach(async () => {
  expect(await replay(sandbox.ledger)).toMatchObject({ ok: true })
  await sandbox.revert(fresh)
})

const setCode = (address, code) => provider.request({ method: 'anvil_setCode', params: [address, code] })

test('twenty paused pledges neither hold up another nor count as collected', async () => {
  await sandbox.keeper.hold()
  const small = { ...aLoan, collateral: '0.2 NVDA', principal: '20 USDG', cap: '20.2 USDG' }
  await engine.run({ ...small, token: 'SPY', collateral: '0.2 SPY' })
  for (let listed = 0; listed < 20; listed++) await engine.run(small)
  await sandbox.advanceTime('25 hours')
  await poke(sandbox, standIn.Token(world.tokens.NVDA).setPaused(true))
  await engine.run({ action: 'collect' })
  const { view } = await engine.preview({ action: 'collect' })
  expect((await engine.run({ action: 'collect' })).balanceChanges).toMatchObject([{ symbol: 'SPY' }])
  expect(view).toMatchObject({ collateral: [{ symbol: 'SPY' }], more: false })
})

test('a router that cannot be read hides no loan that is near its end', async () => {
  await engine.run(aLoan)
  await sandbox.advanceTime('150 hours')
  await setCode(usdgSet.rolloverRouter, '0x5f5ffd')
  expect(await engine.read({ action: 'portfolio' })).toMatchObject({
    loans: [{ nearEnd: true }],
    unread: [{ what: 'rolls or rewards', of: usdgSet.core }],
  })
})

test('a copied name is shown nowhere', async () => {
  const nameShown = async () => (await engine.preview(deposit)).view.name
  const deposit = { action: 'earn_deposit', vault: usdgSet.vault, amount: '20 USDG' }
  await engine.run(deposit)
  const name = await nameShown()
  expect(name).toBe('Sandbox USDG')
  await poke(sandbox, standIn.Factory(goldSet.factory).setVault(goldSet.vault, name))
  const { earn } = await engine.read({ action: 'portfolio' })
  expect([await nameShown(), earn[0].name]).toEqual(['Partner vault', 'Partner vault'])
})
