import { z } from 'zod'
import type { InspectArtifactResult } from '../../../schemas/lab.ts'
import { fieldName } from '../../../schemas/parse.ts'
import type { Hex } from '../../../schemas/primitives.ts'
import { parseHex } from '../../evm/fork/wire.ts'

/** What is known of an artifact that could be decoded. Each of `faults` breaks a rule of its kind. */
export type Finding = Pick<InspectArtifactResult, 'itemCount' | 'computedHash' | 'details'> & { faults: string[] }

/** The artifact cannot be decoded, which is a result and not a tool error. */
export class Malformed extends Error {}

export function read<Schema extends z.ZodType>(schema: Schema, artifact: unknown): z.output<Schema> {
  const parsed = schema.safeParse(artifact)
  if (parsed.success) return parsed.data
  const [{ path, message }] = parsed.error.issues as [z.core.$ZodIssue]
  throw new Malformed(`${fieldName(['artifact', ...path])}: ${message}`)
}

export function readBytes(artifact: unknown): Uint8Array {
  const bytes = typeof artifact === 'string' && parseHex(`0x${artifact.trim().replace(/^0x/, '')}`)
  if (!bytes) throw new Malformed('artifact: expected text with pairs of hex digits')
  return bytes
}

export const toNumber = (hex: string): bigint => BigInt(`0x0${hex.slice(2)}`)

export const numberOf = (bytes: number) =>
  z
    .string()
    .regex(/^0x[0-9a-fA-F]{0,64}$/, 'expected 0x and up to 64 hex digits')
    .transform(toNumber)
    .refine((value) => value < 256n ** BigInt(bytes), `expected a number of at most ${bytes} bytes`)

export const LowerAddress = z
  .string()
  .regex(/^0x[0-9a-fA-F]{40}$/, 'expected 0x and 40 hex digits')
  .transform((text) => text.toLowerCase() as Hex)
