import type { JSONValue, Tool } from '@modelcontextprotocol/server'
import { z } from 'zod'

/** These tell a model less than a field's description does, and every call is checked against the full schema anyway. */
const FINE_PRINT = ['$schema', '$defs', '$ref', 'pattern', 'propertyNames', 'minLength', 'maxLength', 'minItems']

type Schema = Record<string, JSONValue>

/** An input's JSON Schema for the tool list, which a model reads on every turn. `schemas/json/` has the full ones. */
export function briefSchema(input: z.ZodObject, undescribed: string[] = []): Tool['inputSchema'] {
  const schema = brief(z.toJSONSchema(input, { io: 'input' })) as { properties: Record<string, Schema> }
  for (const field of undescribed) delete schema.properties[field]?.description
  return { ...schema, type: 'object', additionalProperties: false }
}

function brief(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(brief)
  if (typeof value !== 'object' || value === null) return value
  const isWorthReading = ([key, inner]: [string, unknown]): boolean =>
    !FINE_PRINT.includes(key) && inner !== Number.MAX_SAFE_INTEGER && !(key === 'additionalProperties' && !inner)
  return Object.fromEntries(
    Object.entries(value)
      .filter(isWorthReading)
      .map(([key, inner]) => [key, brief(inner)]),
  )
}
