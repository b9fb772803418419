import { z } from 'zod'

/** Compiling takes a millisecond or more, which a short command with a short ledger would never win back. */
const USES_BEFORE_COMPILING = 100

const known = new WeakMap<z.ZodType, { uses: number; schema: z.ZodType }>()

/** The same schema, and several times quicker once it has been asked for often. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  const entry = known.get(schema) ?? { uses: 0, schema }
  if (entry.uses === 0) known.set(schema, entry)
  if (++entry.uses === USES_BEFORE_COMPILING) entry.schema = z.compile(schema)
  return entry.schema as Schema
}
