import type { FieldFault } from '../../schemas/parse.ts'
import { isRecord } from '../../schemas/plain.ts'

type Path = FieldFault['path']

const REFERENCE = /^\$([A-Za-z_]\w*)((?:\.\w+|\[\d+\])*)$/

/** Copies a value, putting `replace`'s answer in place of each `$name.field[0]`. `$$` begins a literal dollar sign. */
export function mapReferences(
  value: unknown,
  replace: (name: string, keys: string[], at: Path) => unknown,
  at: Path = [],
): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapReferences(item, replace, [...at, index]))
  if (isRecord(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [key, mapReferences(field, replace, [...at, key])]),
    )
  }
  if (typeof value !== 'string') return value
  const [, name, keys = ''] = REFERENCE.exec(value) ?? []
  return name ? replace(name, keys.match(/\w+/g) ?? [], at) : value.replace(/^\$\$/, '$')
}

export const valueAt = (value: unknown, keys: string[]): unknown =>
  keys.reduce(
    (inner, key) =>
      typeof inner === 'object' && inner && Object.hasOwn(inner, key) ? Reflect.get(inner, key) : undefined,
    value,
  )
