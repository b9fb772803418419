// One of several processes that share a wallet. It says when it is ready, and makes all its calls at once when told to.
import { once } from 'node:events'
import { SpendingWallet } from '../adapters/index.ts'

const { key, policy, ledger, urls } = JSON.parse(`${process.argv[2]}`)
const wallet = await SpendingWallet.fromPrivateKey(key, policy, undefined, { ledger, rpcUrls: { 8453: urls[0] } })
process.send?.('ready')
await once(process, 'message')
const outcomes = urls.map((url: string) =>
  wallet.fetch(url).then(
    ({ status }) => status,
    ({ violation, code }) => violation ?? code,
  ),
)
process.send?.(await Promise.all(outcomes), () => process.exit())
