import type { Server, ServerContext, Tool } from '@modelcontextprotocol/server'
import { catalogue, type Operation, signs } from '../../engine/catalogue.ts'
import type { AnyCall, CallOptions, Engine } from '../../engine/Engine.ts'
import { inputSchema, type Mode } from '../../engine/intents.ts'
import type { Network } from '../../schemas/network.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import { briefSchema } from './briefSchema.ts'

export const TOOLSETS = ['gage', 'pay', 'lab', 'ledger', 'sandbox'] as const
export type Toolset = (typeof TOOLSETS)[number]

/** The `tools/call` request in progress, and the server instance that received it. */
export type CallContext = { server: Server; mcpReq: ServerContext['mcpReq'] }

export type ServedTool = {
  toolset: Operation['toolset']
  listing: Tool
  call(fields: Record<string, unknown>, options: CallOptions, context: CallContext): Promise<Record<string, unknown>>
}

export type Offer = {
  engine(): Promise<Engine>
  /** Left out for the sandbox, which offers everything. */
  network?: Network
  hasKey: boolean
  readOnly: boolean
}

/** The catalogue as tools, with one more for the preview of each operation that signs. The order is gage-mcp's. */
export function operationTools({ engine, network, hasKey, readOnly }: Offer): ServedTool[] {
  const offered = catalogue.filter((operation) => !network || (operation.isOffered?.(network) ?? true))
  const signing = offered.filter(signs)
  const acts = (operation: Operation): boolean => operation.kind === 'read' && operation.acts === true
  const reads = offered.filter((operation) => !signs(operation) && !(readOnly && acts(operation)))
  const ofWallet = reads.filter((operation) => operation.kind === 'read' && operation.needsWallet)
  const isOffline = (operation: Operation): boolean => operation.kind === 'read' && operation.offline === true
  const groups: [Operation[], Mode, isServed: boolean][] = [
    [reads.filter((operation) => !ofWallet.includes(operation)), 'read', true],
    [signing, 'preview', true],
    [ofWallet.filter((operation) => !isOffline(operation)), 'read', hasKey],
    [signing, 'run', hasKey && !readOnly],
    [ofWallet.filter(isOffline), 'read', hasKey],
  ]

  function toolOf(operation: Operation, mode: Mode): ServedTool {
    const { tool, title, description, toolset, action } = operation
    const preview = {
      name: tool.replace('_', '_prepare_'),
      title: `Preview: ${title}`,
      description: `Rehearses ${tool} and checks the limits. Signs nothing.`,
    }
    const isTwinListed = mode === 'preview' && hasKey && !readOnly
    const describedElsewhere = isTwinListed ? Object.keys(inputSchema(operation, 'run').shape) : []
    const annotations = {
      readOnlyHint: mode === 'read' && !acts(operation),
      destructiveHint: mode === 'run',
      idempotentHint: mode === 'read',
      openWorldHint: !isOffline(operation),
    }
    return {
      toolset,
      listing: {
        ...(mode === 'preview' ? preview : { name: tool, title, description }),
        inputSchema: briefSchema(inputSchema(operation, mode), describedElsewhere),
        annotations,
      },
      async call(fields, options) {
        // The tool's name alone decides what is done. A quote's `prepare` names the same action, and may be passed whole.
        if ('action' in fields && fields.action !== action) {
          throw new InvalidInputError('The input', [{ path: ['action'], problem: `this tool does only ${action}` }])
        }
        return ((await engine())[mode] as AnyCall)({ ...fields, action }, options)
      },
    }
  }

  return groups.flatMap(([operations, mode, isServed]) =>
    isServed ? operations.map((operation) => toolOf(operation, mode)) : [],
  )
}
