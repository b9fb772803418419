import assert from 'node:assert/strict'
import { ExactEvmScheme } from '@x402/evm/exact/client'
import { wrapFetchWithPayment, x402Client } from '@x402/fetch'
import { privateKeyToAccount } from 'viem/accounts'
import { type LedgerSource, SpendingWallet } from '../../adapters/index.ts'
import { systemClock } from '../../adapters/systemClock.ts'
import { sha256 } from '../../ledger/chain.ts'
import { sqliteStore } from '../../ledger/sqliteStore.ts'
import type { Row } from '../../ledger/store.ts'
import { instantSeller, providers } from '../peers/instantSeller.ts'

const KEY = sha256('a throw-away key for the benchmark')
const IN_PROCESS_URL = 'http://seller.localhost/goods'
const NO_CAPS = { maxPerSession: 1e6, maxPerDay: 1e6, maxPerWeek: 1e6 }
/** Earlier payments are this far apart, so that a hundred thousand of them lie within the week's window. */
const SECONDS_APART = 5

let pay: typeof fetch
let sellerUrl: string
let paid = 0
let secondsAhead = 0

const inProcess: typeof fetch = async (input, init) => instantSeller(new Request(input, init))

/** The two requests of a payment, with nothing checked or signed. No client that uses `fetch` can take less. */
export function openBare(url?: string): void {
  const send = url ? fetch : inProcess
  pay = async (input) => {
    await (await send(input)).text()
    return send(input, { headers: { 'payment-signature': 'none' } })
  }
  sellerUrl = url ?? IN_PROCESS_URL
}

export function openOfficial(url?: string): void {
  const client = new x402Client().register('eip155:*', new ExactEvmScheme(privateKeyToAccount(KEY)))
  pay = wrapFetchWithPayment(url ? fetch : inProcess, client)
  sellerUrl = url ?? IN_PROCESS_URL
}

/** With every default check on, and caps that the run does not reach. */
export async function openOurs(ledger: LedgerSource, url?: string): Promise<void> {
  const clock = { ...systemClock, now: () => systemClock.now() + secondsAhead }
  const options = { ledger, clock, providers, fetch: url ? fetch : inProcess }
  pay = (await SpendingWallet.fromPrivateKey(KEY, NO_CAPS, undefined, options)).fetch
  sellerUrl = url ?? IN_PROCESS_URL
}

/** Adds real payments to a ledger. They are written out with each checkpoint, which spares the disk four flushes for each. */
export async function writeHistory(path: string, count: number): Promise<void> {
  const file = sqliteStore(path)
  const pending: Row[] = []
  const flush = async () => pending.length && assert(await file.append(pending.splice(0)))
  await openOurs({
    ...file,
    append: (rows) => pending.push(...rows) > 0,
    length: async () => pending.at(-1)?.seq ?? file.length(),
    latest: (key, before) => pending.findLast((row) => row.key === key) ?? file.latest(key, before),
    checkpoints: {
      load: () => file.checkpoints?.load(),
      save: (checkpoint) => flush().then(() => file.checkpoints?.save(checkpoint)),
    },
  })
  await payments(count)
  await flush()
  await file.close()
}

/** What another process needs to go on from the last payment. */
export const whereItStands = () => ({ key: KEY, policy: NO_CAPS, url: IN_PROCESS_URL, secondsAhead })

/** Mean milliseconds for a payment, from the first request to the last byte of the goods. */
export async function payments(count: number): Promise<number> {
  const start = performance.now()
  for (let done = 0; done < count; done++) {
    const response = await pay(`${sellerUrl}?item=${paid++}`)
    assert.equal(await response.text(), 'goods')
    secondsAhead += SECONDS_APART
  }
  return (performance.now() - start) / count
}
