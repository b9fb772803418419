import type { z } from 'zod'
import { Links, pageOf } from '../../schemas/indexer.ts'
import type { Generation, NetworkFacts } from '../../schemas/network.ts'
import { parseJson } from '../../schemas/plain.ts'
import type { Address } from '../../schemas/primitives.ts'
import { type Asking, ask } from '../ask.ts'
import { attempt, succeeded } from '../attempt.ts'
import { refusal } from '../refusals.ts'
import { pathOf, type Query } from './rates.ts'

const MOST_PAGES = 20

type Service = 'indexer' | 'retiredIndexer'

export const indexerOfLoans = ({ retiredIndexer }: Generation): Service =>
  retiredIndexer === 'all' ? 'retiredIndexer' : 'indexer'

function* askIndexer<Schema extends z.ZodType>(
  service: Service,
  path: string,
  schema: Schema,
): Asking<z.output<Schema>> {
  const { status, body } = yield* ask('service', { service, path })
  if (status === 429) throw refusal('RATE_LIMITED')
  if (status !== 200) throw refusal('UPSTREAM_UNAVAILABLE', { service: 'indexer service' })
  const reply = schema.safeParse(parseJson(body))
  if (!reply.success) throw refusal('UPSTREAM_INVALID')
  return reply.data
}

/** The rows of a paged route, and whether that is all of them. */
export function* askPages<Item extends z.ZodType>(
  service: Service,
  route: string,
  query: Query & { limit: number },
  item: Item,
): Asking<{ rows: z.output<Item>[]; isWhole: boolean }> {
  const rows: z.output<Item>[] = []
  let path = pathOf(route, query)
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const { items, nextCursor } = yield* askIndexer(service, path, pageOf(item))
    rows.push(...items.slice(0, query.limit))
    if (!nextCursor) return { rows, isWhole: true }
    path = `${pathOf(route, query)}&${new URLSearchParams({ cursor: nextCursor })}`
  }
  return { rows, isWhole: false }
}

/** Each vault's page on gage's site. Links are a courtesy, so without the indexer there are simply none. */
export function* vaultLinks({ gage }: NetworkFacts): Asking<(vault: Address) => string | null> {
  const reply = gage.app ? yield* attempt(askIndexer('indexer', '/intent/partners/links', Links)) : undefined
  const links = reply && succeeded(reply) ? reply.links : []
  const slugs = new Map(
    links.filter(({ link }) => /^[a-z0-9][a-z0-9-]{0,95}$/.test(link)).map(({ vault, link }) => [vault, link]),
  )
  return (vault) => (slugs.has(vault) ? `${gage.app}/v/${slugs.get(vault)}` : null)
}
