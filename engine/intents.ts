import type { z } from 'zod'
import { InvalidInputError, parse } from '../schemas/parse.ts'
import type { PayPreview, PayResult } from '../schemas/pay.ts'
import { isShallow } from '../schemas/plain.ts'
import { Address, RequestId } from '../schemas/primitives.ts'
import type { TransactionPreview, TransactionResult } from '../schemas/results.ts'
import { catalogue, findOperation, type KnownOperation, type Operation, signs } from './catalogue.ts'
import { parseLabInput } from './lab/checkSize.ts'

type Signing = Extract<KnownOperation, { kind: 'transaction' | 'payment' }>
type IntentOf<O, Extra = unknown> = O extends KnownOperation ? { action: O['action'] } & Extra & Fields<O> : never
type Fields<O extends KnownOperation> = keyof O['input']['shape'] extends never ? unknown : z.input<O['input']>

export type ReadIntent = IntentOf<Exclude<KnownOperation, Signing>>
export type SigningIntent = IntentOf<Signing, { requestId?: string }>
export type PreviewIntent = SigningIntent & { wallet?: string }
export type Intent = ReadIntent | SigningIntent

type Named<Action> = Extract<KnownOperation, { action: Action }>
type Paying = Extract<KnownOperation, { kind: 'payment' }>['action']
export type ResultOf<Action> = Action extends Paying
  ? PayResult
  : Named<Action> extends { result: infer Result }
    ? z.output<Result> & { network: string }
    : TransactionResult
export type PreviewOf<Action> = Action extends Paying ? PayPreview : TransactionPreview

export type Mode = 'read' | 'preview' | 'run'

const MAX_DEPTH = 64
const MAX_VALUES = 500_000

const schemas = new Map<string, z.ZodObject>()

/** An operation's own fields, and those that every signing intent takes. Unknown fields are refused. */
export function inputSchema(operation: Operation, mode: Mode): z.ZodObject {
  if (!signs(operation)) return operation.input
  const key = `${mode} ${operation.action}`
  const wallet = Address.optional().describe("Default: the agent's own.")
  const schema =
    schemas.get(key) ??
    operation.input.extend({ requestId: RequestId.optional(), ...(mode === 'preview' && { wallet }) })
  schemas.set(key, schema)
  return schema
}

export type ParsedIntent = {
  operation: Operation
  input: Record<string, unknown>
  requestId?: string
  wallet?: Address
}

export function parseIntent(intent: unknown, mode: Mode, isOwner = true): ParsedIntent {
  const { action, ...fields } = (intent ?? {}) as Record<string, unknown>
  const invalid = (problem: string): Error => new InvalidInputError('The intent', [{ path: ['action'], problem }])
  const operation = findOperation(action)
  if (!operation) throw invalid(`expected one of ${catalogue.map((known) => known.action).join(', ')}`)
  // No limit bounds these, and a program may well hand `engine.run` whatever a model writes.
  if (!isOwner && signs(operation) && operation.toolset === 'owner') throw invalid(`${action} is for the owner alone`)
  if (mode === 'read' && signs(operation)) throw invalid(`${action} signs, so it is run or previewed, not read`)
  if (mode === 'preview' && !signs(operation)) throw invalid(`${action} signs nothing, so it has no preview`)

  if (operation.kind === 'lab') return { operation, input: parseLabInput(operation.input, fields) }
  for (const [name, value] of Object.entries(fields)) checkField(name, value)
  const parsed = parse('The input', inputSchema(operation, mode), fields)
  if (!signs(operation)) return { operation, input: parsed }
  const { requestId, wallet, ...input } = parsed as { requestId?: string; wallet?: Address }
  return { operation, input, requestId, wallet }
}

/** A paid tool's arguments are any JSON, and checking or hashing too much of it would overflow the stack or the heap. */
function checkField(name: string, value: unknown): void {
  const invalid = (problem: string): Error => new InvalidInputError('The input', [{ path: [name], problem }])
  if (!isShallow(value, MAX_DEPTH)) throw invalid(`nests deeper than ${MAX_DEPTH} levels`)
  if (countValues(value) > MAX_VALUES) throw invalid(`holds more than ${MAX_VALUES} values`)
}

const countValues = (value: unknown): number =>
  typeof value === 'object' && value !== null
    ? Object.values(value).reduce<number>((count, inner) => count + countValues(inner), 1)
    : 1
