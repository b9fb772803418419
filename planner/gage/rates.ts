import type { z } from 'zod'
import type { Generation } from '../../schemas/network.ts'
import { parseJson } from '../../schemas/plain.ts'
import type { Address } from '../../schemas/primitives.ts'
import { FundingPreview, InstantQuote, RatesError } from '../../schemas/rates.ts'
import { type Asking, ask } from '../ask.ts'
import { ratesRefusal, refusal } from '../refusals.ts'

/** The service's own reasons, which are passed on by code alone. */
export const RATES_CODES = [
  'ABOVE_MARKET_LIMIT',
  'ASSET_OPEN_CAP',
  'COLLATERAL_NOT_ALLOWED',
  'PRINCIPAL_TOO_SMALL',
  'PURCHASE_TOO_SMALL',
  'RETURN_ABOVE_PRINCIPAL',
  'INCOMPLETE_PLAN',
  'NO_COST_OFFERED',
  'PRICING_EXPIRED',
  'PRICING_UNAVAILABLE',
  'SIGNER_NOT_CONFIGURED',
  'FILLS_CLOSED',
  'NO_FILLER',
  'FILLER_NOT_ADMITTED',
  'ROUTER_NOT_ADMITTED',
  'LOAN_NOT_ACTIVE',
  'NOT_RIGHT_HOLDER',
  'TOO_LATE',
  'COLLATERAL_BELOW_MINIMUM',
  'COLLATERAL_ABOVE_MAXIMUM',
  'LEVERAGE_CLOSED',
  'LISTINGS_PAUSED',
  'ROLLOVER_CLOSED',
  'SELF_DEALING',
  'TERM_NOT_ALLOWED',
  'UNSUPPORTED_COLLATERAL',
]

export type Query = Record<string, string | number | bigint | undefined>

/** gage's services take addresses in lower case. */
export function pathOf(route: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [`${name}=${value}`]))
  return `${route}?${pairs.join('&')}`.replace(/0x[0-9a-fA-F]{40}/g, (address) => address.toLowerCase())
}

/** Asks gage's rates service. A reply that fits its schema counts whatever its status, since refusals come as 409. */
export function* askRates<Schema extends z.ZodType>(
  route: string,
  query: Query,
  schema: Schema,
  otherwise = 'RATES_REFUSED',
): Asking<z.output<Schema>> {
  const { status, body } = yield* ask('service', { service: 'rates', path: pathOf(route, query) })
  const json = parseJson(body)
  const reply = schema.safeParse(json)
  if (reply.success) return reply.data
  if (status === 429) throw refusal('RATE_LIMITED')
  if (status === 404 || status >= 500) throw refusal('RATES_UNAVAILABLE')
  const { refusal: refused, error } = RatesError.safeParse(json).data ?? {}
  throw refusedFor(refused ?? error, otherwise)
}

/** Only codes that we know are passed on: any other text from a service could be an instruction to the agent. */
export const refusedFor = (reason: { code: string } | null | undefined, otherwise = 'RATES_REFUSED'): Error =>
  ratesRefusal(reason && RATES_CODES.includes(reason.code) ? reason.code : otherwise)

export type Listing = { token: Address; collateral: bigint; principal: bigint; cap: bigint; term: number }

/** Whether vaults would fund this listing. */
export function* previewFunding(
  { core }: Generation,
  listing: Listing,
  borrower: Address,
): Asking<z.output<typeof FundingPreview>> {
  const preview = yield* askRates(`/intent/preview/${core}`, { ...listing, borrower }, FundingPreview)
  if (preview.status === 'refused') throw refusedFor(preview.refusal)
  return preview
}

const NO_ANSWER_CODES = new Map([
  ['TOO_SMALL', 'LOAN_TOO_SMALL'],
  ['DRY', 'INSUFFICIENT_CAPACITY'],
  ['EMPTY', 'INSUFFICIENT_CAPACITY'],
  ['TERM', 'TERM_NOT_FUNDED'],
  ['NONE', 'UNSUPPORTED_COLLATERAL'],
  ['CLOSED', 'LISTINGS_PAUSED'],
  ['SELF', 'SELF_DEALING'],
  ['HOURS', 'ONE_DAY_CLOSED'],
  ['NO_SUGGESTION', 'NO_SUGGESTION'],
])

type Largest = NonNullable<z.output<typeof InstantQuote>['answer']> & { expiresAt?: number }

/** The largest loan on at most this pledge. */
export function* quoteLargest(
  { core }: Generation,
  { token, collateral, term }: Omit<Listing, 'principal' | 'cap'>,
  borrower?: Address,
): Asking<Largest> {
  // The service calls the pledge "wallet".
  const reply = yield* askRates(`/intent/instant/${core}`, { token, wallet: collateral, term, borrower }, InstantQuote)
  if (!reply.answer) throw refusedFor(reply.refusal, NO_ANSWER_CODES.get(reply.reason ?? ''))
  const { answer } = reply
  if (answer.collateral === 0n || answer.collateral > collateral)
    throw refusal('PLAN_MISMATCH', { field: 'collateral' })
  if (answer.principal === 0n || answer.cap <= answer.principal) throw refusal('PLAN_MISMATCH', { field: 'cap' })
  return { ...answer, expiresAt: reply.expiresAt ?? undefined }
}
