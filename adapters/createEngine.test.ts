import { expect, onTestFinished, test } from 'vitest'
import { localAccount } from '../engine/localAccount.ts'
import { KEY, noNode, noNodes, openShop, SHOP, walletAt } from '../property-tests/payRig.ts'
import { connectEngine } from './createEngine.ts'

test("an agent's engine refuses a development node for a payment chain, though it has a ledger of its own", async () => {
  const answers = { eth_chainId: '0x2105', web3_clientVersion: 'anvil/v1.7.1' }
  const providers = { ...noNodes, 8453: { request: async ({ method }) => answers[method] } }
  const options = { network: 'mainnet', account: localAccount(KEY), ledger: ':memory:', provider: noNode, providers }
  const { engine, ports } = await connectEngine(options, { isForAgent: true })
  onTestFinished(engine.close)
  await expect(ports.providers[8453].request({ method: 'eth_chainId' })).rejects.toMatchObject({
    code: 'DEVELOPMENT_NODE',
  })
})

test('each payment has a nonce of its own, of 32 bytes', async () => {
  const shop = openShop()
  const wallet = await walletAt(shop)
  for (let item = 0; item < 200; item++) await wallet.fetch(`${SHOP}?item=${item}`)
  expect([...shop.nonces()]).toEqual(Array(200).fill(expect.stringMatching(/^0x[0-9a-f]{64}$/)))
})
