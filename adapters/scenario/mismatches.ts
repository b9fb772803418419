import type { FieldFault } from '../../schemas/parse.ts'
import { isRecord } from '../../schemas/plain.ts'

/** Where a result differs from what was expected of it. Objects may hold more fields; lists must match in full. */
export function mismatches(expected: unknown, actual: unknown, path: FieldFault['path'] = []): FieldFault[] {
  if (isRecord(expected) && isRecord(actual)) {
    return Object.entries(expected).flatMap(([key, field]) => mismatches(field, actual[key], [...path, key]))
  }
  if (Array.isArray(expected) && Array.isArray(actual) && expected.length === actual.length) {
    return expected.flatMap((item, index) => mismatches(item, actual[index], [...path, index]))
  }
  if (expected === actual || (textOf(expected) !== undefined && textOf(expected) === textOf(actual))) return []
  return [{ path, problem: `expected ${shown(expected)}, got ${shown(actual)}` }]
}

/** A file's numbers are text, and hex has no case. */
function textOf(value: unknown): string | undefined {
  if (typeof value === 'number') return String(value)
  if (typeof value !== 'string') return undefined
  return /^0x[0-9a-f]*$/i.test(value) ? value.toLowerCase() : value.replace(/^(-?\d+)\.0+$/, '$1')
}

const shown = (value: unknown): string => JSON.stringify(value)?.slice(0, 300) ?? 'no such field'
