import { expect, test } from 'vitest'
import { listen } from '../property-tests/payRig.ts'
import { checkPaymentDomains } from './checkPaymentDomains.ts'
import { loadNetwork } from './networks/loadNetwork.ts'

/** As Robinhood Chain reports it. */
const USDG_SEPARATOR = '0x7a3d7400b27830f4f91c2c16a082486d67c1befecaec2f53b33f1f35d5b62036'
const mainnet = await loadNetwork('mainnet')

const serveNode = (chainId, output) =>
  listen(async (_, request) => {
    const results = { eth_chainId: `0x${chainId.toString(16)}`, eth_call: output }
    return Response.json([await request.json()].flat().map(({ id, method }) => ({ id, result: results[method] })))
  })

test('each payment token is checked on each chain that has a node', async () => {
  const rpcUrl = await serveNode(4663, USDG_SEPARATOR)
  const rpcUrls = { 8453: await serveNode(8453, USDG_SEPARATOR), 137: await serveNode(137, '0x'), 1: rpcUrl }
  expect(await checkPaymentDomains({ ...mainnet, rpcUrl, rpcUrls })).toMatchObject([
    { check: 'USDG domain on 4663', status: 'ok' },
    { check: 'USDC domain on 8453', status: 'failed', message: expect.stringContaining('name "USD Coin"') },
    { check: 'USDC domain on 137', status: 'warning', message: expect.stringContaining('no DOMAIN_SEPARATOR()') },
    { check: 'USDC domain on 1', status: 'failed', message: expect.stringContaining('4663') },
  ])
})

test("a wrong name on the network's own chain fails", async () => {
  const network = JSON.parse(JSON.stringify(mainnet).replace('Global Dollar', 'Wrong Dollar'))
  const rpcUrl = await serveNode(4663, USDG_SEPARATOR)
  expect(await checkPaymentDomains({ ...network, rpcUrl, rpcUrls: {} })).toMatchObject([
    { status: 'failed', message: expect.stringContaining('name "Wrong Dollar"') },
  ])
})
