import type { z } from 'zod'
import { TallystickError } from './errors.ts'

export type FieldFault = { path: (string | number)[]; problem: string }

/** `steps[2].token` */
export const fieldName = (path: readonly PropertyKey[]): string =>
  path.map((key, depth) => (typeof key === 'number' ? `[${key}]` : `${depth ? '.' : ''}${String(key)}`)).join('')

const MOST_FAULTS_SHOWN = 20

export class InvalidInputError extends TallystickError {
  override readonly name = 'InvalidInputError'
  readonly faults: FieldFault[]

  constructor(subject: string, allFaults: FieldFault[]) {
    const faults = allFaults.slice(0, MOST_FAULTS_SHOWN)
    const listed = faults.map(({ path, problem }) => (path.length ? `${fieldName(path)}: ${problem}` : problem))
    const verb = subject === 'The options' ? 'are' : 'is'
    super('INVALID_INPUT', `${subject} ${verb} not valid (${listed.join('; ')}).`, {
      next: 'Correct that and try again.',
      details: { fields: faults.map(({ path }) => fieldName(path)) },
    })
    this.faults = faults
  }
}

/** Our own sentence already says that the value is not valid. */
const ZOD_PREAMBLE = /^Invalid (?:input|option): /

const error: z.core.$ZodErrorMap = ({ input }) => (input === undefined ? 'missing' : undefined)

/** Checks a value from outside, and names every faulty field at once, or with `abortEarly` the first. */
export function parse<Schema extends z.ZodType>(
  subject: string,
  schema: Schema,
  value: unknown,
  options?: { abortEarly: boolean },
): z.output<Schema> {
  const parsed = schema.safeParse(value, { error, ...options })
  if (parsed.success) return parsed.data
  const faults = parsed.error.issues.flatMap((issue): FieldFault[] => {
    const path = issue.path as FieldFault['path']
    if (issue.code !== 'unrecognized_keys') return [{ path, problem: issue.message.replace(ZOD_PREAMBLE, '') }]
    return issue.keys.map((key) => ({ path: [...path, key], problem: 'no such field' }))
  })
  throw new InvalidInputError(subject, faults)
}
