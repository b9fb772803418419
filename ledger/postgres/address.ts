import pg from 'pg'
import { invalidLedger } from '../source.ts'

/** `name` says which database it is, and holds no credential. */
export type DatabaseAddress = { url: string; name: string; wallet?: string }

/** A raw `/`, `?` or `#` ends a password early, and the rest of it would be taken for a name that errors may show. */
const ENDS_WHERE_IT_SHOULD = /^postgres(ql)?:\/\/[^/?#]*([/?][^@#]*)?$/i

/** Reads a `postgres://` URL. Its `wallet` parameter is ours, and the rest is the driver's. */
export function addressOf(url: string): DatabaseAddress {
  const malformed = invalidLedger(
    'expected postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # or @ in the password percent-encoded',
  )
  if (!ENDS_WHERE_IT_SHOULD.test(url)) throw malformed
  const parameters = new URLSearchParams(/\?.*/.exec(url)?.[0])
  const wallet = parameters.get('wallet')?.toLowerCase()
  if (parameters.has('stream') || (wallet !== undefined && !/^0x[0-9a-f]{40}$/.test(wallet))) {
    throw invalidLedger('expected ?wallet= and an address, 0x and 40 hex digits, to choose a stream')
  }
  try {
    const { host, port, database } = new pg.Client({ connectionString: url })
    return { url, name: `postgres://${host}:${port}/${database}`, wallet }
  } catch (error) {
    const { path, code } = error as NodeJS.ErrnoException
    throw path ? invalidLedger(`the certificate or key ${path} cannot be read (${code})`) : malformed
  }
}
