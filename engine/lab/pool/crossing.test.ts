import { expect, onTestFinished, test } from 'vitest'
import { providerOver, serveProvider } from './crossing.ts'

function getErrorInWorker(fields: object): Promise<unknown> {
  const { port1, port2 } = new MessageChannel()
  onTestFinished(() => port1.close())
  serveProvider(port1, { request: () => Promise.reject(Object.assign(new Error('RPC Request failed.'), fields)) })
  return providerOver(port2)
    .request({ method: 'eth_getBalance' })
    .catch((error) => error)
}

test("a provider's error reaches the worker with the fields that classify it", async () => {
  const fields = { code: -32000, kind: 'state_pruned', status: 200, details: 'metadata is not found' }
  expect(await getErrorInWorker(fields)).toMatchObject(fields)
})

test('a field that cannot be cloned is dropped', async () => {
  const error = await getErrorInWorker({ code: -32000, details: { retry() {} } })
  expect({ ...error }).toEqual({ code: -32000 })
})
