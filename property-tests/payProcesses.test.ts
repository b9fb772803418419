import { fork } from 'node:child_process'
import { once } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { replay } from '../adapters/audit.ts'
import { readStore } from '../ledger/openStore.ts'
import { KEY, listen, openShop } from './payRig.ts'
import { eventsOfType, scratchFile } from './rig.ts'

test('with a day cap of two payments, fifty calls at once from four processes sign exactly two', async () => {
  const shop = openShop()
  const origin = await listen(shop.fetch)
  const [ledger, script] = [scratchFile('ledger.sqlite'), new URL('payingProcess.ts', import.meta.url)]
  const children = [13, 13, 12, 12].map((length, child) => {
    const urls = Array.from({ length }, (_, call) => `${origin}/${child}/${call}`)
    return fork(script, [JSON.stringify({ key: KEY, policy: { maxPerDay: 0.001 }, ledger, urls })], { execArgv: [] })
  })
  onTestFinished(() => children.map((child) => child.kill()))
  const replies = () => Promise.all(children.map(async (child) => (await once(child, 'message'))[0]))
  await replies()
  for (const child of children) child.send('go')

  expect((await replies()).flat().sort()).toEqual([200, 200, ...Array(48).fill('DAILY_LIMIT')])
  expect(shop.payments).toHaveLength(2)
  expect(await readStore(ledger, (store) => eventsOfType(store, 'Authorized'))).toHaveLength(2)
  expect((await replay(ledger)).error).toBeNull()
})
