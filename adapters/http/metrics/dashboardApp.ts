import { type Context, Hono } from 'hono'
import { HTTPException } from 'hono/http-exception'
import { secureHeaders } from 'hono/secure-headers'
import { renderPage } from '../../pages/renderPage.ts'
import { LOOPBACK_NAMES, onlyAt } from '../hosts.ts'
import type { Thread } from '../threads.ts'
import { CARD_IDS } from './cards.ts'
import type * as metricsTasks from './metricsThread.ts'
import { GRAINS, type Period, WINDOWS } from './windows.ts'

const fail = (status: 400 | 404, error: string): never => {
  throw new HTTPException(status, { res: Response.json({ error }) })
}

function oneOf<Name extends string>(parameter: string, text: string, choices: Record<Name, unknown>): Name {
  const names = Object.keys(choices)
  return names.includes(text) ? (text as Name) : fail(400, `${parameter} must be one of ${names.join(', ')}.`)
}

function periodOf({ req }: Context): Period {
  const window = oneOf('window', req.query('window') ?? '7d', WINDOWS)
  const grain = oneOf('grain', req.query('grain') ?? (window === '24h' ? 'hour' : 'day'), GRAINS)
  return { window, grain, now: Date.now() }
}

/** The operator's page, and the JSON behind it. It only reads. */
export const dashboardApp = (reader: Thread<typeof metricsTasks>): Hono =>
  new Hono()
    .use(onlyAt(LOOPBACK_NAMES, 'The dashboard answers only as localhost.'))
    .use(secureHeaders({ strictTransportSecurity: false, contentSecurityPolicy: { frameAncestors: ["'none'"] } }))
    .get('/', async ({ html }) => html(await renderPage({ page: 'dashboard', title: 'Lab usage', fetches: true })))
    .get('/api/health', ({ json }) => json({ status: 'ok' }))
    .get('/api/liveness/current', async ({ json }) => json(await reader.run('liveness', Date.now())))
    .get('/api/cards', ({ json }) => json({ cards: CARD_IDS.map((id) => ({ id })) }))
    .get('/api/cards/:id/query', async (context) => {
      const id = CARD_IDS.find((known) => known === context.req.param('id'))
      if (!id) return fail(404, 'There is no such card. /api/cards lists them.')
      return context.json(await reader.run('card', { id, period: periodOf(context) }))
    })
    .get('/api/errors', async (context) => {
      const period = periodOf(context)
      return context.json({ window: period.window, errors: await reader.run('errors', period) })
    })
