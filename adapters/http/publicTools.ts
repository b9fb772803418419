import type { Tool } from '@modelcontextprotocol/server'
import { parseLabInput } from '../../engine/lab/checkSize.ts'
import { LabInputError } from '../../engine/lab/inputError.ts'
import type { LabPool, LabPoolOptions } from '../../engine/lab/pool/createLabPool.ts'
import { type LabOperation, NO_CHAIN } from '../../engine/labOperation.ts'
import { labOperations } from '../../engine/labOperations.ts'
import type { Capabilities } from '../../schemas/lab.ts'
import { operationTools, type ServedTool } from '../mcp/tools.ts'
import { describeCall, type ToolCall } from './metrics/usage.ts'

const REAL_STATE_INPUTS = ['atBlock', 'transactionHash']

export const INSTRUCTIONS =
  'An EVM lab. Every call starts from an empty world with chain id 1, and nothing is kept. It reaches no chain, holds no key and signs nothing. Start with describe_capabilities.'

const noEngine = (): Promise<never> => Promise.reject(new Error('This server has no engine.'))

const listings = operationTools({ engine: noEngine, hasKey: false, readOnly: true })
  .filter(({ toolset }) => toolset === 'lab')
  .map(({ listing }) => withoutRealState(listing))

export type PublicLab = { pool: LabPool; limits: Pick<LabPoolOptions, 'timeoutMs' | 'queuedCalls'> }

/** The lab's tools with no engine behind them, and so no key, ledger or node. `onCall` is given each call's usage. */
export const publicTools = (lab: PublicLab, onCall: (usage: Promise<ToolCall>) => void): ServedTool[] =>
  listings.map((listing) => ({
    toolset: 'lab',
    listing,
    async call(fields, { signal }) {
      const operation = labOperations.find(({ tool }) => tool === listing.name) as unknown as LabOperation
      // What is refused here is not counted: its message can quote a field that the caller made up.
      const input = parseLabInput(operation.input, fields)
      const startedAt = performance.now()
      const running = run(operation, input, lab, signal)
      const usageOf = (ending: object): ToolCall =>
        describeCall(operation, input, ending, performance.now() - startedAt)
      onCall(running.then(usageOf, usageOf))
      return running
    },
  }))

async function run(
  operation: LabOperation,
  input: Record<string, unknown>,
  { pool, limits }: PublicLab,
  signal: AbortSignal | undefined,
): Promise<Record<string, unknown>> {
  const named = REAL_STATE_INPUTS.find((field) => field in input)
  if (named) {
    const next = 'Leave it out and describe the state in accounts, or run `tallystick mcp` on your own network.'
    throw new LabInputError('invalid_input', named, 'needs real state, and this server reaches no chain', next)
  }
  const { result } = await operation.run(input, { ...NO_CHAIN, pool, signal })
  if (operation.action !== 'describe_capabilities') return result
  const { additions, bounds } = result as Capabilities
  return {
    ...result,
    additions: additions.filter(({ inputs }) => !inputs.some((field) => REAL_STATE_INPUTS.includes(field))),
    bounds: { ...bounds, ...limits },
  }
}

function withoutRealState(listing: Tool): Tool {
  const fields = Object.entries(listing.inputSchema.properties ?? {})
  const kept = fields.filter(([name]) => !REAL_STATE_INPUTS.includes(name))
  return {
    ...listing,
    description: `${listing.description}${kept.length < fields.length ? ' This server has no real state.' : ''}`,
    inputSchema: { ...listing.inputSchema, properties: Object.fromEntries(kept) },
    annotations: { ...listing.annotations, openWorldHint: false },
  }
}
