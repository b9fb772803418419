import canonicalize from 'canonicalize'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { assertProperty } from '../property-tests/seeded.ts'
import { canonical } from './chain.ts'

const textOrRefusal = (write, value) => {
  try {
    return write(value) ?? 'null'
  } catch {
    return undefined
  }
}

test("any value is written, or refused, as RFC 8785's reference implementation does it", async () => {
  const tricky = fc.constantFrom(
    '\\',
    'ud800',
    '\ud800',
    '\udfff',
    '😂',
    '\ufb33',
    '"',
    '\n',
    '\x7f',
    '1',
    '9',
    'a',
    'B',
  )
  const text = fc.oneof(fc.string({ unit: tricky, maxLength: 4 }), fc.string({ unit: 'binary' }))
  const values = [text, fc.double(), fc.integer(), fc.boolean(), fc.constantFrom(null, undefined, -0, 1n)]
  await assertProperty(
    fc.property(fc.anything({ key: text, values }), (value) => {
      expect(textOrRefusal(canonical, value)).toBe(textOrRefusal(canonicalize, value))
    }),
    { numRuns: 2000, examples: [[{ 9: '\\ud800', 10: -0, '😂': [undefined], '\ufb33': 1e21 }], ['\\\ud800']] },
  )
})
