import assert from 'node:assert/strict'
import type * as Tallystick from '../../adapters/index.ts'
import { systemClock } from '../../adapters/systemClock.ts'
import { instantSeller, providers } from '../peers/instantSeller.ts'
import type { whereItStands } from './pay.ts'

const BUILT = new URL('../../dist/index.js', import.meta.url)

/** Milliseconds in a new process, with the built package, to open a ledger and pay once. */
export async function openAndPay(ledger: string, { key, policy, url, secondsAhead }: ReturnType<typeof whereItStands>) {
  const clock = { ...systemClock, now: () => systemClock.now() + secondsAhead }
  const fetch: typeof globalThis.fetch = async (input, init) => instantSeller(new Request(input, init))
  const { SpendingWallet }: typeof Tallystick = await import(BUILT.href)
  const open = (ledger: string) =>
    SpendingWallet.fromPrivateKey(key, policy, undefined, { ledger, clock, fetch, providers })
  // Opening a ledger in memory loads the engine's code. The store's own, and its driver's, is still to load.
  await open(':memory:')

  const start = performance.now()
  const response = await (await open(ledger)).fetch(`${url}?process=${process.pid}`)
  assert.equal(await response.text(), 'goods')
  return performance.now() - start
}
