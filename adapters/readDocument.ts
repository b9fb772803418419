import { isUtf8 } from 'node:buffer'
import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { isMap, isNode, isScalar, isSeq, LineCounter } from 'yaml'
import { z } from 'zod'
import { TallystickError } from '../schemas/errors.ts'
import { type FieldFault, fieldName, InvalidInputError, parse } from '../schemas/parse.ts'
import { isRecord } from '../schemas/plain.ts'
import { parseYaml, YamlFault } from './parseYaml.ts'

const MAX_FILE_BYTES = 8_000_000

type Path = FieldFault['path']

/** A YAML or JSON file in which every number is still its text, so that no address or amount is rounded. */
export type Document = {
  value: unknown
  lineOf(path: Path): number
  /** The error for faults at these places, each named with its line. */
  invalid(faults: FieldFault[]): TallystickError
}

const unreadable = (where: string, problem: string, next: string, line?: number): TallystickError =>
  new TallystickError('INVALID_INPUT', `${where}: ${problem}.`, { next, details: { line } })

export const readDocument = async (file: string): Promise<Document> => documentOf(await readText(file), file)

/** The value of a flag that is written as YAML or JSON. */
export const readInline = (text: string, flag: string): unknown => documentOf(text, flag).value

/** Names what the eye misses, such as a no-break space. The rest is not quoted, since it may be a credential. */
function oddityIn(text: string): string {
  const code = /[^\n -~]/u.exec(text)?.[0].codePointAt(0)
  return code === undefined ? '' : ` (it has the character U+${code.toString(16).toUpperCase().padStart(4, '0')})`
}

function parsed(source: string, file: string, lineCounter: LineCounter): ReturnType<typeof parseYaml> {
  // YAML counts a lone carriage return as a line break, and its library does not.
  const text = source.replace(/\r\n?/g, '\n')
  try {
    return parseYaml(text, lineCounter.addNewLine)
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error
    const { line, col } = lineCounter.linePos(error.offset)
    const written = text.split('\n', line)[line - 1] ?? ''
    const problem = /^(```|\s*\/\/)/.test(written)
      ? 'a code fence or a // comment is neither YAML nor JSON'
      : error.message + oddityIn(written)
    throw unreadable(`${file}, line ${line}`, problem, `Correct the file there, at column ${col}.`, line)
  }
}

function documentOf(source: string, file: string): Document {
  const lineCounter = new LineCounter()
  const document = parsed(source, file, lineCounter)
  if (document.contents === null) throw unreadable(file, 'it is empty', 'Write it, or name another file.')

  /** The line of the deepest part of the path that exists. */
  function lineOf(path: Path): number {
    let node: unknown = document.contents
    let offset = document.contents?.range[0] ?? 0
    for (const key of path) {
      const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.value === key) : undefined
      node = isSeq(node) ? node.items[Number(key)] : pair?.value
      const start = pair?.key ?? node
      offset = (isNode(start) ? start.range?.[0] : undefined) ?? offset
    }
    return lineCounter.linePos(offset).line
  }

  function invalid(faults: FieldFault[]): TallystickError {
    const lines = faults.map(({ path, problem }) => {
      const written = document.getIn(path)
      const oddity = typeof written === 'string' ? oddityIn(written) : ''
      return `${file}, line ${lineOf(path)}: ${fieldName(path) || 'the file'}: ${problem}${oddity}`
    })
    return new TallystickError('INVALID_INPUT', `${lines.join('\n')}.`, {
      next: 'Correct that and run it again.',
      details: { line: lineOf(faults[0]?.path ?? []) },
    })
  }

  try {
    return { value: document.toJS({ maxAliasCount: -1 }), lineOf, invalid }
  } catch (cause) {
    throw unreadable(file, (cause as Error).message, 'Check its anchors and aliases.')
  }
}

/** It counts what it reads, since a pipe has no size to ask for. */
export async function readText(file: string, mostBytes = MAX_FILE_BYTES): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: mostBytes })).catch(({ code }) => {
    throw unreadable(file, code === 'ENOENT' ? 'no such file' : `it cannot be read (${code})`, 'Check the path.')
  })
  if (bytes.length > mostBytes) throw unreadable(file, `it is over ${mostBytes} bytes`, 'Split it.')
  // UTF-16 with no byte-order mark passes for UTF-8 with a zero after each letter.
  if (!isUtf8(bytes) || bytes.includes(0)) throw unreadable(file, 'it is not UTF-8 text', 'Save it as UTF-8.')
  return new TextDecoder().decode(bytes)
}

/** Not `3.000`, which is three to some and three thousand to others. */
const NUMBER = /^(?![1-9]\d{0,2}\.000$)-?\d+(\.\d+)?$/

/** Gives a document's text the types that a schema wants: a number only where one is expected, and else text. */
export function fitTo(schema: z.core.$ZodType | undefined, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault) {
    return fitTo(schema.unwrap(), value)
  }
  if (schema instanceof z.ZodDiscriminatedUnion && isRecord(value)) {
    const { discriminator } = schema.def
    const options = schema.options as z.ZodObject[]
    return fitTo(
      options.find(({ shape }) => z.safeParse(shape[discriminator], value[discriminator]).success),
      value,
    )
  }
  if (schema instanceof z.ZodUnion) {
    const fitted = schema.options.map((option) => [option, fitTo(option, value)] as const)
    // Text that is valid as it stands is kept, so that no long number is rounded.
    return z.safeParse(schema, value).success
      ? value
      : (fitted.find(([option, fit]) => z.safeParse(option, fit).success)?.[1] ?? value)
  }
  if (schema instanceof z.ZodNumber && typeof value === 'string' && NUMBER.test(value)) return Number(value)
  if (schema instanceof z.ZodStringFormat || schema instanceof z.ZodString)
    return typeof value === 'number' ? String(value) : value
  if (schema instanceof z.ZodArray && Array.isArray(value)) return value.map((item) => fitTo(schema.element, item))
  if (!isRecord(value)) return value
  const schemaOf = (key: string): z.core.$ZodType | undefined =>
    schema instanceof z.ZodObject ? schema.shape[key] : schema instanceof z.ZodRecord ? schema.valueType : undefined
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, fitTo(schemaOf(key), field)]))
}

/** Checks a whole document against a schema. */
export function parseAs<Schema extends z.ZodType>(schema: Schema, document: Document): z.output<Schema> {
  try {
    return parse('The file', schema, fitTo(schema, document.value))
  } catch (error) {
    throw error instanceof InvalidInputError ? document.invalid(error.faults) : error
  }
}
