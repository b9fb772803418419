import { isShallow, parseJson } from '../../schemas/plain.ts'
import { readBody } from './readBody.ts'

const MAX_DEPTH = 64

/** Marks are commas and opening brackets. Three bytes of `{},` take twenty times that once parsed. */
type Most = { bytes: number; marks: number }

/** A reply that is to be parsed and checked, or nothing if it is too long, too dense or too deep for that. */
export async function readJsonText(response: Response, most: Most): Promise<string | undefined> {
  const text = (await readBody(response, most.bytes))?.toString()
  if (text === undefined) return undefined
  let marks = 0
  for (const mark = /[,[{]/g; mark.test(text); ) if (++marks > most.marks) return undefined
  return isShallow(parseJson(text), MAX_DEPTH) ? text : undefined
}
