import { expect, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { standIn } from '../fixtures/contracts/standIn.ts'
import { createSandbox } from '../fixtures/createSandbox.ts'
import { aLoan, nonceOf, poke } from '../property-tests/rig.ts'

async function previewed(engine, intent) {
  const { view, bounds, maxGasFeeWei } = await engine.preview(intent)
  return { view, bounds, maxGasFeeWei: `${2n * BigInt(maxGasFeeWei)}` }
}
const changed = (term) => ({ code: 'TERMS_CHANGED', details: { term } })

test('a fee, an outflow or a gas price that is worse than was agreed stops the run before it signs', async () => {
  const sandbox = await createSandbox()
  const { engine, network } = sandbox
  const agreed = await previewed(engine, aLoan)
  const less = { ...agreed, bounds: { ...agreed.bounds, outflows: {} } }
  await expect(engine.run(aLoan, { agreed: less })).rejects.toMatchObject(changed('outflow'))
  await expect(engine.run(aLoan, { agreed: { ...agreed, maxGasFeeWei: '1' } })).rejects.toMatchObject(changed('gas'))
  await poke(sandbox, standIn.Registry(network.gage.generations[0].registry).setFeeBps(150))
  await expect(engine.run(aLoan, { agreed })).rejects.toMatchObject(changed('summary'))
  expect(await nonceOf(sandbox)).toBe(0)
  expect((await engine.run(aLoan, { agreed: await previewed(engine, aLoan) })).status).toBe('done')
  expect(await replay(engine.ledger)).toMatchObject({ ok: true, derived: 4 })
})

test('a sale keeps the agreed floor through a small fall in price, and is refused after a large one', async () => {
  const { engine, setPrice } = await createSandbox()
  const { loan } = await engine.run(aLoan)
  const roll = { action: 'roll', ...loan }
  const cheaper = await previewed(engine, roll)
  cheaper.view.cap = `${BigInt(cheaper.view.cap) - 1n}`
  await expect(engine.run(roll, { agreed: cheaper })).rejects.toMatchObject(changed('cap'))

  const sale = { action: 'cash_out', ...loan }
  const agreed = await previewed(engine, sale)
  await setPrice('NVDA', '170 USDG')
  await expect(engine.run(sale, { agreed })).rejects.toMatchObject(changed('minimumNet'))
  await setPrice('NVDA', '179.9 USDG')
  const { summary } = await engine.run(sale, { agreed })
  expect(summary.rows.at(-1).value).toBe(`${agreed.view.minimumNet / 1e6} USDG`)
})

test("a deposit keeps the agreed floor while the vault's price creeps up", async () => {
  const { engine, advanceTime } = await createSandbox()
  await engine.run(aLoan)
  const { vaults } = await engine.read({ action: 'earn_vaults' })
  const deposits = vaults
    .filter(({ asset }) => asset.symbol === 'USDG')
    .map(({ vault }) => ({ action: 'earn_deposit', vault, amount: '10 USDG' }))
  const agreed = await Promise.all(deposits.map((deposit) => previewed(engine, deposit)))
  await advanceTime('1 day')
  const later = await Promise.all(deposits.map((deposit) => previewed(engine, deposit)))
  const index = later.findIndex(({ view }, index) => view.minShares !== agreed[index].view.minShares)
  expect((await engine.run(deposits[index], { agreed: agreed[index] })).status).toBe('done')
})

test('a payment is held to the agreed price and recipient', async () => {
  const { engine, sellerUrl: url, wallet } = await createSandbox()
  const { price } = await engine.preview({ action: 'pay', url })
  const pay = (view) => engine.run({ action: 'pay', url }, { agreed: { view } })
  await expect(pay({})).rejects.toMatchObject(changed('price'))
  await expect(pay({ ...price, amount: '999' })).rejects.toMatchObject(changed('price'))
  await expect(pay({ ...price, payTo: wallet })).rejects.toMatchObject(changed('payTo'))
  expect((await pay(price)).payment.state).toBe('settled')
})
