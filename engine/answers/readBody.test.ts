import { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { engineOn } from '../../property-tests/rig.ts'

test('the goods of a payment arrive through a fetch whose bodies are Node streams', async () => {
  const sandbox = await createSandbox()
  async function fetch(url, init) {
    const { status, headers, body } = await sandbox.fetch(url, init)
    return { status, headers, body: body && Readable.fromWeb(body) }
  }
  const engine = await engineOn(sandbox, { fetch })
  const { payment, response } = await engine.run({ action: 'pay', url: sandbox.sellerUrl })
  expect([payment?.state, response?.body]).toEqual(['settled', expect.stringContaining('"NVDA":"180"')])
})
