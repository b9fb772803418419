import { Option } from 'commander'
import { z } from 'zod'
import { InvalidInputError } from '../../schemas/parse.ts'
import { isRecord } from '../../schemas/plain.ts'
import { fitTo, readDocument, readInline } from '../readDocument.ts'

type Field = { type?: string; description?: string; enum?: unknown[]; default?: unknown }

const kebab = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)
const isNested = ({ type }: Field): boolean => !['string', 'integer', 'number', 'boolean'].includes(type ?? '')

export type SchemaFlags = {
  options: Option[]
  /** The input that the parsed flags spell, laid over that of the `--input` file. */
  inputOf(flags: Record<string, unknown>): Promise<Record<string, unknown>>
}

/** A flag for each field of an input: `loanId` is `--loan-id`. A list or an object is written as JSON or YAML. */
export function schemaFlags(schema: z.ZodObject): SchemaFlags {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input' })
  const fields = Object.entries(properties as Record<string, Field>)

  const options = fields.map(([name, field]) => {
    const { type, description, enum: choices } = field
    const value = type === 'boolean' ? '' : ` <${isNested(field) ? 'json' : type === 'string' ? 'text' : type}>`
    const help = [required.includes(name) && '(required)', description, choices && `One of ${choices.join(', ')}.`]
    // Of two amounts, neither is sure to be the one that was meant.
    return new Option(`--${kebab(name)}${value}`, help.filter(Boolean).join(' ')).argParser((text, earlier) => {
      if (earlier === undefined) return text ?? true
      throw new InvalidInputError('The input', [{ path: [name], problem: 'given twice' }])
    })
  })

  return {
    options: [...options, new Option('--input <file>', 'any of these fields, in YAML or JSON; a flag overrides it')],
    async inputOf(flags) {
      const document = typeof flags.input === 'string' ? await readDocument(flags.input) : undefined
      const filed = document ? document.value : {}
      if (!isRecord(filed)) throw document?.invalid([{ path: [], problem: 'expected fields and their values' }])
      const given = fields
        .filter(([name]) => flags[name] !== undefined)
        .map(([name, field]) => [
          name,
          isNested(field) ? readInline(`${flags[name]}`, `--${kebab(name)}`) : flags[name],
        ])
      return fitTo(schema, { ...filed, ...Object.fromEntries(given) }) as Record<string, unknown>
    },
  }
}
