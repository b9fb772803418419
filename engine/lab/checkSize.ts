import type { z } from 'zod'
import { LAB_LIMITS } from '../../schemas/lab.ts'
import { parse } from '../../schemas/parse.ts'
import { LabInputError } from './inputError.ts'

const { inputCharacters, inputDepth } = LAB_LIMITS
/** What any value counts for beside its text, so that a million empty lists are large too. */
const CHARACTERS_PER_VALUE = 8
/** Naming every fault of an input with more values than this can take seconds. */
const MOST_VALUES_CHECKED_WHOLE = 1000

/** The size is checked first, since the schema's list of faults can outgrow the memory. */
export const parseLabInput = <Schema extends z.ZodType>(schema: Schema, fields: object): z.output<Schema> =>
  parse('The input', schema, fields, { abortEarly: checkSize(fields) > MOST_VALUES_CHECKED_WHOLE })

/** Refuses what is too large or deep to hand to a worker, and what a ledger could not store. Counts its values. */
export function checkSize(input: object): number {
  let room = inputCharacters
  let values = 0
  function visit(value: unknown, field: string, depth: number): void {
    values++
    room -= CHARACTERS_PER_VALUE + (typeof value === 'string' ? value.length : 0)
    if (room < 0) {
      throw new LabInputError(
        'input_too_large',
        field,
        `takes the input past ${inputCharacters} characters`,
        'Send less.',
      )
    }
    if (depth > inputDepth) {
      throw new LabInputError('input_too_large', field, `nests deeper than ${inputDepth} levels`, 'Send it flatter.')
    }
    if (Array.isArray(value)) for (const item of value) visit(item, field, depth + 1)
    else if (typeof value === 'object' && value !== null) {
      for (const item of Object.entries(value).flat()) visit(item, field, depth + 1)
    } else if (!isJson(value)) {
      throw new LabInputError('invalid_input', field, 'holds a value that JSON cannot carry', 'Write numbers as text.')
    }
  }
  for (const [field, value] of Object.entries(input)) visit(value, field, 1)
  return values
}

const isJson = (value: unknown): boolean =>
  typeof value === 'string' ? !/\p{Cs}/u.test(value) : typeof value === 'boolean' || Number.isFinite(value ?? 0)
