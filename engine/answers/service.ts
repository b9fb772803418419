import { refusal } from '../../planner/refusals.ts'
import type { Network } from '../../schemas/network.ts'
import type { About, Answer } from '../../schemas/questions.ts'
import type { Ports } from '../ports.ts'
import { readJsonText } from './readJsonText.ts'

/** For the whole reply, so that one which trickles in cannot hold a call up. */
const TIMEOUT_MS = 25_000
const LARGEST_REPLY = { bytes: 4_000_000, marks: 250_000 }

export async function askService(
  fetch: Ports['fetch'],
  network: Network,
  { service, path }: About<'service'>,
  maxWaitMs = Infinity,
): Promise<Answer<'service'>> {
  const named = { service: `${service === 'retiredIndexer' ? 'indexer' : service} service` }
  const unavailable = (): never => {
    throw refusal('UPSTREAM_UNAVAILABLE', named)
  }
  const baseUrl = network[`${service}Url`] ?? unavailable()
  const key = service === 'rates' ? network.ratesApiKey : undefined
  const headers = { accept: 'application/json', ...(key && { authorization: `Bearer ${key}` }) }
  const init = {
    headers,
    redirect: 'error',
    signal: AbortSignal.timeout(Math.ceil(Math.min(TIMEOUT_MS, maxWaitMs))),
  } as const
  const response = await fetch(`${baseUrl.replace(/\/$/, '')}${path}`, init).catch(unavailable)
  const body = await readJsonText(response, LARGEST_REPLY).catch(unavailable)
  if (body === undefined) throw refusal('UPSTREAM_TOO_LARGE', named)
  // A service may quote the request back in an error, and its reply goes into the ledger.
  return { status: response.status, body: key ? body.replaceAll(key, '') : body }
}
