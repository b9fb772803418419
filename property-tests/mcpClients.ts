import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport as StdioTransportV1 } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport as HttpTransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js'

const CLIENT_INFO = { name: 'test', version: '1' }

export const SDK_V1 = {
  label: 'SDK 1',
  revision: undefined,
  createClient: (capabilities = {}, clientInfo = CLIENT_INFO) => new ClientV1(clientInfo, { capabilities }),
  setElicitationHandler: (client, handler) => client.setRequestHandler(ElicitRequestSchema, handler),
  StdioTransport: StdioTransportV1,
  HttpTransport: HttpTransportV1,
}

const describeSdkV2 = (label: string, revision: string, options: object) => ({
  label: `SDK 2, ${label}`,
  revision,
  createClient: (capabilities = {}, clientInfo = CLIENT_INFO) => new Client(clientInfo, { capabilities, ...options }),
  setElicitationHandler: (client, handler) => client.setRequestHandler('elicitation/create', handler),
  StdioTransport: StdioClientTransport,
  HttpTransport: StreamableHTTPClientTransport,
})

export const PINNED_CLIENT = describeSdkV2('pinned to 2026-07-28', '2026-07-28', {
  versionNegotiation: { mode: { pin: '2026-07-28' } },
})

/** Each SDK version and protocol revision. `revision` is the expected result of `getNegotiatedProtocolVersion`. */
export const MCP_CLIENTS = [
  SDK_V1,
  PINNED_CLIENT,
  describeSdkV2('negotiating', '2026-07-28', { versionNegotiation: { mode: 'auto' } }),
  ...['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'].map((revision) =>
    describeSdkV2(`on ${revision}`, revision, { supportedProtocolVersions: [revision] }),
  ),
]
