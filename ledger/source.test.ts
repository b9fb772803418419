import { existsSync } from 'node:fs'
import { inspect } from 'node:util'
import { expect, test } from 'vitest'
import { nameOf, openStore, readStore } from './openStore.ts'
import { verifyStore } from './verify.ts'

test.each([
  'postgress://agent:s3cret@127.0.0.1:9/books',
  'postgres:/agent:s3cret@127.0.0.1:9/books',
  ' postgres://agent:s3cret@127.0.0.1:9/books',
  'agent:s3cret@127.0.0.1:9/books',
  'host=127.0.0.1 port=9 password=s3cret',
  'postgres://localhost:9/s3cret@127.0.0.1:9/books',
  'postgres://localhost:9?s3cret@127.0.0.1:9/books',
  'postgres://localhost:9#s3cret@127.0.0.1:9/books',
  'postgres://agent:s3cret',
  'postgres://agent:s3cret@127.0.0.1:9/books?wallet=me',
  'postgres://agent:s3cret@127.0.0.1:9/books?sslrootcert=missing.pem',
])('%s is refused without being repeated or taken for a file', async (source) => {
  for (const { reason } of await Promise.allSettled([openStore(source), readStore(source, verifyStore)])) {
    expect(reason.code).toBe('INVALID_INPUT')
    expect(inspect(reason, { depth: null })).not.toContain('s3cret')
  }
  expect(existsSync(source)).toBe(false)
})

test.each([
  ['postgresql://agent:s3c@ret@127.0.0.1:9/books', 'postgres://127.0.0.1:9/books'],
  ['postgres://127.0.0.1:9/books?password=s3cret', 'postgres://127.0.0.1:9/books'],
  ['C:\\Users\\me@work\\ledger.sqlite', 'C:\\Users\\me@work\\ledger.sqlite'],
  ['./12:00@home.sqlite', './12:00@home.sqlite'],
])('%s is shown as %s', async (source, name) => expect(await nameOf(source)).toBe(name))
