import type { MiddlewareHandler } from 'hono'
import { refusal } from './refusal.ts'

export const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]']

/** The name in a host or an origin, in lower case and without its port. */
export const hostnameOf = (text: string): string | undefined =>
  URL.parse(text.includes('://') ? text : `http://${text}`)?.hostname

/** A web page can reach a private address too: from its own origin, or by pointing its own name there. */
export const onlyAt =
  (names: string[], remedy: string): MiddlewareHandler =>
  async ({ req }, next) => {
    const host = req.header('host') ?? ''
    for (const [header, value] of Object.entries({ Host: host, Origin: req.header('origin') ?? host })) {
      if (!names.includes(hostnameOf(value) ?? '')) return refusal(403, `This ${header} is not allowed. ${remedy}`)
    }
    return next()
  }
