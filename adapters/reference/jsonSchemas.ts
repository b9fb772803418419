import { z } from 'zod'
import { catalogue, type Operation, signs } from '../../engine/catalogue.ts'
import { inputSchema } from '../../engine/intents.ts'
import { PayPreview, PayResult } from '../../schemas/pay.ts'
import { TransactionPreview, TransactionResult } from '../../schemas/results.ts'

export const JSON_SCHEMA_FOLDER = new URL('../../schemas/json/', import.meta.url)

type Part = [role: string, schema: z.ZodType, sharedName?: string]

/** Operations that sign have their results in common, so those are written once. */
function partsOf(operation: Operation): Part[] {
  const input: Part = ['input', inputSchema(operation, 'run')]
  if (!signs(operation)) return [input, ['result', operation.result.extend({ network: z.string() })]]
  const [result, preview] =
    operation.kind === 'payment' ? [PayResult, PayPreview] : [TransactionResult, TransactionPreview]
  return [
    input,
    ['result', result, operation.kind],
    ['previewInput', inputSchema(operation, 'preview')],
    ['previewResult', preview, operation.kind],
  ]
}

/** The content of every file in `schemas/json/`, by its name. */
export function renderJsonSchemas(): Record<string, unknown> {
  const files: Record<string, unknown> = {}
  const operations = catalogue.map((operation) => {
    const { action, tool, toolset, kind, title } = operation
    const schemas = partsOf(operation).map(([role, schema, name = action]) => {
      const file = `${name}.${role}.json`
      files[file] ??= z.toJSONSchema(schema, { io: /input/i.test(role) ? 'input' : 'output', unrepresentable: 'any' })
      return [role, file]
    })
    return { action, tool, toolset, kind, title, ...Object.fromEntries(schemas) }
  })
  return JSON.parse(JSON.stringify({ ...files, 'manifest.json': { operations } }))
}
