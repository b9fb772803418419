import { expect, test } from 'vitest'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { aLoan, engineOn } from '../property-tests/rig.ts'

const sandbox = await createSandbox()
const payment = { action: 'pay', url: sandbox.sellerUrl }

test.each([
  ['SPEND_LIMIT', { borrow: { perAction: '99 USDG' } }],
  ['SPEND_LIMIT_DAY', { tokens: { NVDA: { perDay: '0.5 NVDA' } } }],
  ['DEBT_LIMIT', { borrow: { totalDebt: '99 USDG' } }],
])('the preview of a loan that %s stops is refused and has no calldata', async (code, policy) => {
  const preview = await (await engineOn(sandbox, { policy })).preview(aLoan)
  expect(preview).toMatchObject({ status: 'refused', next: null, limits: { allowed: false, refusal: { code } } })
  expect(preview.then).toEqual([])
  expect(JSON.stringify(preview)).not.toMatch(/0x[0-9a-f]{72}/)
})

test('the preview of a payment past its limit is refused', async () => {
  const engine = await engineOn(sandbox, { policy: { pay: { perAction: '999' } } })
  expect(await engine.preview(payment)).toMatchObject({
    status: 'refused',
    limits: { refusal: { code: 'SPEND_LIMIT' } },
  })
})

test.each([
  ['approval_required', aLoan],
  ['ready', payment],
])('a preview that is %s becomes refused once the wallet is frozen', async (status, intent) => {
  const engine = await engineOn(sandbox)
  expect((await engine.preview(intent)).status).toBe(status)
  await engine.owner.freeze()
  expect((await engine.preview(intent)).status).toBe('refused')
})
