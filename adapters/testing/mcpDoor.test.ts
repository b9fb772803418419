import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { MCP_CLIENTS } from '../../property-tests/mcpClients.ts'
import { mcpDoor } from './mcpDoor.ts'

const { engine, sellerUrl, close } = await createSandbox()
afterAll(close)

describe.each(MCP_CLIENTS)('$label', (sdk) => {
  test.each([
    ['transport', (mcp) => mcp.transport()],
    ['command', async (mcp) => new sdk.StdioTransport(await mcp.command())],
  ])('pays through `mcp.%s()`, and is disconnected when the run ends', async (name, createTransport) => {
    const mcp = mcpDoor(engine)
    const client = sdk.createClient()
    onTestFinished(() => client.close())
    await client.connect(await createTransport(mcp))
    expect(client.getNegotiatedProtocolVersion?.()).toBe(sdk.revision)
    const fields = { url: sellerUrl, requestId: `${name}-${MCP_CLIENTS.indexOf(sdk)}` }
    const { structuredContent } = await client.callTool({ name: 'x402_pay', arguments: fields })
    expect(structuredContent).toMatchObject({ payment: { state: 'settled' } })

    const disconnection = new Promise((resolve) => {
      client.onclose = resolve
    })
    await mcp.close()
    await disconnection
  })
})
