import { createSandbox } from '../../adapters/index.ts'
import { sqliteStore } from '../../ledger/sqliteStore.ts'

const PAYMENTS_PER_LOAN = 16
const LOANS_PER_FAUCET = 100

/** An agent that borrows and repays each day, and pays for things in between. It is made in memory and written at once. */
export async function writeLedger(path: string, events: number): Promise<void> {
  const { engine, ledger, sellerUrl, advanceTime, faucet } = await createSandbox()
  const terms = { token: 'NVDA', collateral: '1 NVDA', principal: '5 USDG', cap: '5.1 USDG', term: 604_800 }
  for (let day = 0; (await ledger.length()) < events; day++) {
    if (day % LOANS_PER_FAUCET === 0) await faucet()
    const { loan } = await engine.run({ action: 'borrow', ...terms })
    for (let item = 0; item < PAYMENTS_PER_LOAN; item++)
      await engine.run({ action: 'pay', url: `${sellerUrl}?${item}` })
    await advanceTime('1 day')
    await engine.run({ action: 'reclaim', loanId: `${loan?.loanId}` })
  }
  const file = sqliteStore(path)
  await file.append(await ledger.read(0, Infinity))
  await file.close()
}
