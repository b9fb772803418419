import { Readable } from 'node:stream'
import { expect, test } from 'vitest'
import { readBody, shareMemory } from './allowance.ts'
import { HTTP_LIMITS } from './limits.ts'

const { ownBytes, sharedBytes } = HTTP_LIMITS
const requestOf = (...chunks) => Object.assign(Readable.from(chunks.map((text) => Buffer.from(text))), { headers: {} })

test('while large exchanges hold all shared memory only small ones are read, until one is over', async () => {
  const allowanceUntil = shareMemory()
  const large = new AbortController()
  const read = (...chunks) => readBody(requestOf(...chunks), allowanceUntil(new AbortController().signal))
  const allows = allowanceUntil(large.signal)
  expect([allows(ownBytes + sharedBytes + 1), allows(ownBytes + sharedBytes)]).toEqual([false, true])

  expect(Buffer.from(await read('{"a"', ':1}')).toString()).toBe('{"a":1}')
  // Short, but costly once parsed.
  const dense = '[],'.repeat(ownBytes / 30)
  const refusal = await read(dense)
  expect([refusal.status, await refusal.text()]).toEqual([503, expect.stringContaining('(server_busy)')])

  large.abort()
  expect(await read(dense)).toHaveLength(dense.length)
  expect(allows(ownBytes + 1)).toBe(false)
})
