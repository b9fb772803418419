import { unescape as decode } from 'node:querystring'
import { InvalidInputError } from '../../schemas/parse.ts'

const TIMEOUT_MS = 10_000
const MOST_WAITING = 200

/** A line as it is printed, and as JSON. */
export type Line = { text: string; facts: object }

/** Posts these lines with any that an earlier call could not deliver. It answers with the reason if it failed. */
export type Webhook = (lines: Line[]) => Promise<string | undefined>

/** The URL is a secret, so no message has any part of it. */
export function createWebhook(address: string, source: string): Webhook {
  const url = URL.parse(address)
  if (!url || !/^https?:$/.test(url.protocol))
    throw new InvalidInputError(source, [{ path: [], problem: 'expected an http or https URL' }])
  const headers = new Headers({ 'content-type': 'application/json' })
  // `fetch` refuses a URL with a password in it.
  if (url.username || url.password)
    headers.set('authorization', `Basic ${Buffer.from(decode(`${url.username}:${url.password}`)).toString('base64')}`)
  Object.assign(url, { username: '', password: '' })

  let waiting: Line[] = []
  return async (lines) => {
    waiting = [...waiting, ...lines].slice(-MOST_WAITING)
    if (waiting.length === 0) return undefined
    // A chat service reads `<...>` as a mention or a link, and an agent chooses its request ids.
    const text = waiting.map((line) => line.text.replaceAll('<', '&lt;')).join('\n')
    const body = JSON.stringify({ text, findings: waiting.map(({ facts }) => facts) })
    try {
      const signal = AbortSignal.timeout(TIMEOUT_MS)
      const reply = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal })
      await reply.body?.cancel()
      if (!reply.ok) return `it answered ${reply.status}`
    } catch {
      return 'it could not be reached'
    }
    waiting = []
    return undefined
  }
}
