import { beforeAll, expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { aLoan, eventsOf, forge } from '../../property-tests/rig.ts'

const aPayment = { action: 'pay', url: SELLER_URL } as const
const ignore = () => {}

async function findingsUnder(ledger, policy) {
  const replayed = await replay(ledger, { policy })
  expect(replayed.error).toBeNull()
  return replayed.policy.findings.map(({ id, verdict, error }) =>
    `${id} ${verdict} ${error?.details?.lacks ?? error?.code ?? ''}`.trim(),
  )
}

/** A loan and two payments for the same thing, 40 s apart, under the default policy. */
let ledger
beforeAll(async () => {
  const sandbox = await createSandbox()
  await sandbox.engine.run({ ...aLoan, requestId: 'loan' })
  await sandbox.engine.run(aPayment)
  await sandbox.advanceTime(40)
  await sandbox.engine.run(aPayment)
  ledger = sandbox.ledger
})
const bothPayments = (finding) => [`auto:2 ${finding}`, `auto:3 ${finding}`]

test.each([
  [{}, []],
  [{ gas: { maxTip: '0' } }, []],
  [{ borrow: { perAction: '99 USDG' } }, ['loan refused SPEND_LIMIT']],
  [{ borrow: { maxCostBps: 1 } }, ['loan refused COST_TOO_HIGH']],
  [{ gas: { perAction: '1' } }, ['loan refused GAS_TOO_HIGH']],
  [{ tokens: { NVDA: { perDay: '0.5 NVDA' } } }, ['loan refused SPEND_LIMIT_DAY']],
  [{ borrow: { totalDebt: '99 USDG' } }, ['loan refused DEBT_LIMIT']],
  [{ borrow: { totalDebt: '500 USDG' } }, ['loan unknown read']],
  [{ borrow: { totalDebt: '500 USDG', perDay: '1 USDG' } }, ['loan refused SPEND_LIMIT_DAY']],
  [{ approvalAbove: '1' }, ['loan needs_approval', ...bothPayments('needs_approval')]],
  [{ pay: { perDay: '0.001 USDG' } }, ['auto:3 refused SPEND_LIMIT_DAY']],
  [{ pay: { perSession: '0.001 USDG' } }, ['auto:3 unknown session']],
  [{ pay: { duplicateWindowSeconds: 600 } }, ['auto:3 refused DUPLICATE_PAYMENT']],
  [{ pay: { hosts: ['example.com'] } }, bothPayments('refused HOST_NOT_ALLOWED')],
  [{ pay: { recipients: [] } }, bothPayments('refused NO_PAYABLE_OFFER')],
])('under %j the findings are %j', async (policy, findings) => {
  expect(await findingsUnder(ledger, policy)).toEqual(findings)
})

test('a looser policy allows what a limit or a person refused, and cannot tell what lay behind a host', async () => {
  const policy = { approvalAbove: '50 USDG', pay: { perDay: '0.001 USDG', hosts: ['seller.sandbox.localhost'] } }
  const sandbox = await createSandbox({ policy })
  const run = (requestId, intent, options?) => sandbox.engine.run({ ...intent, requestId }, options).catch(ignore)
  await run('paid', aPayment)
  await run('over', aPayment)
  await run('elsewhere', { ...aPayment, url: 'http://other.localhost' })
  await run('declined', aLoan, { approve: () => false })
  await run('approved', aLoan, { approve: () => true })
  const snapshot = await sandbox.snapshot()
  await run('undone', aPayment)
  await sandbox.revert(snapshot)

  expect(await findingsUnder(sandbox.ledger, {})).toEqual([
    'over allowed',
    'elsewhere unknown seller',
    'declined allowed',
  ])
  expect(await findingsUnder(sandbox.ledger, policy)).toEqual([
    'over refused SPEND_LIMIT_DAY',
    'elsewhere refused HOST_NOT_ALLOWED',
    'declined refused APPROVAL_DECLINED',
  ])
})

test('a run that was cut short before it was decided is not guessed at', async () => {
  const events = await eventsOf(ledger)
  const cut = forge(events.slice(0, events.findIndex(({ type }) => type === 'Started') + 1))
  expect(await findingsUnder(cut, {})).toEqual(['loan unknown ending'])
})

test.each([
  [{ pay: { perDya: '1' } }, 'pay.perDya: no such field'],
  [{ tokens: { DOGE: {} } }, 'tokens.DOGE: sandbox has no such token'],
])('%j is bad input, not a fault of the ledger', async (policy, message) => {
  await expect(replay(ledger, { policy })).rejects.toThrow(message)
})
