import { beforeEach, expect, test } from 'vitest'
import { parse } from 'yaml'
import { replay } from '../adapters/audit.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { aLoan, engineOn, nonceOf } from '../property-tests/rig.ts'

const sandbox = await createSandbox()
const initialState = await sandbox.snapshot()
beforeEach(() => sandbox.revert(initialState))

const loan = { ...aLoan, collateral: '4 NVDA', lendAsset: 'GLD', principal: '1 GLD', cap: '1.01 GLD' }
const deposit = { action: 'earn_deposit', vault: sandbox.world.generations[1].vault, amount: '1 GLD' }
const getOutcome = (run) =>
  run.then(
    ({ status }) => status,
    ({ code }) => code,
  )

test.each([
  ['loan', loan],
  ['deposit', deposit],
])('by default a %s in GLD is refused, with a policy that allows exactly that much', async (kind, intent) => {
  const { message } = await (await engineOn(sandbox)).run(intent).catch((error) => error)
  expect(message).toBe(
    `The policy has no cap on GLD, so it allows no ${kind} in it. To allow this one, have the owner add: tokens: { GLD: { perAction: 1 GLD, perDay: 1 GLD } }`,
  )
  expect(await nonceOf(sandbox)).toBe(0)
  const engine = await engineOn(sandbox, { policy: parse(message.split('add: ')[1]) })
  expect([await getOutcome(engine.run(intent)), await getOutcome(engine.run(intent))]).toEqual([
    'done',
    'SPEND_LIMIT_DAY',
  ])
})

test.each([
  [{ perAction: '0.99 GLD' }, 'SPEND_LIMIT', 'SPEND_LIMIT'],
  [{ atRisk: '5 GLD' }, 'ASSET_NOT_CAPPED', 'ASSET_NOT_CAPPED'],
  [{}, 'ASSET_NOT_CAPPED', 'ASSET_NOT_CAPPED'],
  [{ atRisk: 'off' }, 'ASSET_NOT_CAPPED', 'ASSET_NOT_CAPPED'],
  [{ perAction: 'off', perDay: 'off', atRisk: '5 GLD' }, 'ASSET_NOT_CAPPED', 'ASSET_NOT_CAPPED'],
  [{ totalDebt: 'off' }, undefined, 'ASSET_NOT_CAPPED'],
  [{ totalDebt: '5 GLD' }, undefined, 'ASSET_NOT_CAPPED'],
  [{ perAction: 'off', perDay: 'off' }, undefined, undefined],
])('under the caps %j a loan gets %s and a deposit %s', async (GLD, ...expected) => {
  const engine = await engineOn(sandbox, { policy: { tokens: { GLD } } })
  const previews = [await engine.preview(loan), await engine.preview(deposit)]
  expect(previews.map(({ limits }) => limits.refusal?.code)).toEqual(expected)
})

test("a process's own cap does not open an asset that the bound policy leaves out, but a policy what-if does", async () => {
  const policy = { tokens: { GLD: { perDay: '5 GLD' } } }
  const engine = await engineOn(sandbox, { policy })
  await engine.owner.setPolicy({})
  expect(await getOutcome(engine.run(deposit))).toBe('ASSET_NOT_CAPPED')
  expect((await replay(engine.ledger, { policy })).policy.findings).toMatchObject([
    { was: 'refused', verdict: 'allowed' },
  ])
  await engine.owner.setPolicy(policy)
  expect(await getOutcome(engine.run(deposit))).toBe('done')
})
