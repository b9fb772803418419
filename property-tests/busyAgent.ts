import { createSandbox, type Sandbox, type SandboxOptions } from '../fixtures/createSandbox.ts'
import { WEEK } from './rig.ts'

const SELLERS = {
  'http://search.example.localhost/query': '0.25 USDG',
  'http://weather.example.localhost/forecast': '0.05 USDG',
  'http://news.example.localhost/headlines': '0.1 USDG',
}
const BROKEN_SELLER = 'http://maps.example.localhost/route'

/** Three weeks of an agent's work, with something of all that a report shows. */
export async function busyAgent(ledger?: SandboxOptions['ledger']): Promise<Sandbox> {
  const policy = { borrow: { perAction: '200 USDG' }, pay: { perAction: '0.5 USDG', perDay: '3 USDG' } }
  const sandbox = await createSandbox({ ledger, policy })
  const { engine, advanceTime, addSeller } = sandbox
  for (const [url, price] of Object.entries(SELLERS)) addSeller({ url, price })
  addSeller({ url: BROKEN_SELLER, price: '0.2 USDG', handler: () => new Response('', { status: 503 }) })
  const urls = Object.keys(SELLERS)
  const tried = (intent: Parameters<typeof engine.run>[0]) => engine.run(intent).catch(() => undefined)

  let day = 0
  async function shopUntil(last: number): Promise<void> {
    for (; day < last; day++) {
      for (let item = 0; item <= (day * 7) % 10; item++) {
        await tried({ action: 'pay', url: `${urls[item % urls.length]}` })
        await advanceTime('1 minute')
      }
      await advanceTime('1 day')
    }
  }
  async function borrow(token: string, principal: number) {
    const terms = { collateral: `1 ${token}`, principal: `${principal} USDG`, cap: `${principal + 1} USDG`, term: WEEK }
    const { loan } = await engine.run({ action: 'borrow', token, ...terms })
    await engine.run({ action: 'collect' })
    return { loanId: `${loan?.loanId}` }
  }

  const first = await borrow('NVDA', 100)
  await shopUntil(3)
  const second = await borrow('SPY', 200)
  await tried({ action: 'borrow', token: 'GLD', collateral: '1 GLD', principal: '90 USDG', cap: '91 USDG', term: WEEK })
  await shopUntil(6)
  const rolled = await engine.run({ action: 'roll', ...first })
  await engine.run({ action: 'auto_roll', loanId: `${rolled.loan?.loanId}` })
  await shopUntil(9)
  await engine.run({ action: 'reclaim', ...second })
  await shopUntil(11)
  const { vaults } = await engine.read({ action: 'earn_vaults' })
  await engine.run({ action: 'earn_deposit', vault: `${vaults[0]?.vault}`, amount: '80 USDG' })
  await shopUntil(15)
  await borrow('SPY', 150)
  await shopUntil(21)
  await engine.run({ action: 'collect' })
  await tried({ action: 'pay', url: BROKEN_SELLER })
  return sandbox
}
