import {
  type CallToolResult,
  type InputRequiredResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
} from '@modelcontextprotocol/server'
import manifest from '../../package.json' with { type: 'json' }
import { TallystickError } from '../../schemas/errors.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { ServedTool } from './tools.ts'

/** Clients give up after 60 s. By then the agent must have been told what is pending, and its id. */
const CALL_TIMEOUT_MS = 50_000

export function createServer(tools: ServedTool[], instructions: string): Server {
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    { capabilities: { tools: {} }, instructions },
  )
  server.setRequestHandler('tools/list', () => ({ tools: tools.map(({ listing }) => listing) }))

  server.setRequestHandler(
    'tools/call',
    async ({ params }, { mcpReq }): Promise<CallToolResult | InputRequiredResult> => {
      const tool = tools.find(({ listing }) => listing.name === params.name)
      if (!tool) throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'There is no such tool.')
      try {
        const result = await tool.call(
          params.arguments ?? {},
          { signal: mcpReq.signal, timeoutMs: CALL_TIMEOUT_MS },
          { server, mcpReq },
        )
        if (isInputRequiredResult(result)) return result
        const text = JSON.stringify(result, null, tool.toolset === 'lab' ? 2 : 0)
        return { content: [{ type: 'text', text }], structuredContent: result }
      } catch (error) {
        if (!(error instanceof TallystickError)) throw error
        return { isError: true, content: [{ type: 'text', text: errorText(tool, error) }] }
      }
    },
  )
  return server
}

/** Each toolset words its errors as the server that it replaces did. */
function errorText({ toolset }: ServedTool, error: TallystickError): string {
  if (toolset !== 'lab') return JSON.stringify({ error })
  return error instanceof InvalidInputError
    ? `MCP error ${ProtocolErrorCode.InvalidParams}: ${error.message}`
    : `${error.message} (${error.code})`
}
