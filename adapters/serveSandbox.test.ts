import { afterAll, expect, test } from 'vitest'
import { serveSandbox } from './serveSandbox.ts'

const { network, sellerUrl, close } = await serveSandbox()
afterAll(close)

test('a mounted service and the seller answer over HTTP', async () => {
  expect((await fetch(`${network.indexerUrl}/intent/partners/links`)).status).toBe(200)
  expect((await fetch(sellerUrl)).status).toBe(402)
})

test('a request body with chunked transfer encoding is read', async () => {
  const body = new Blob([JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'eth_chainId' })]).stream()
  const response = await fetch(network.rpcUrl, { method: 'POST', body, duplex: 'half' })
  expect(await response.json()).toEqual({ jsonrpc: '2.0', id: 1, result: '0x7a69' })
})
