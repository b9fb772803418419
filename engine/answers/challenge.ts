import { digest } from '../../ledger/chain.ts'
import { compiled } from '../../schemas/compiled.ts'
import { isShallow, type Json, type JsonObject } from '../../schemas/plain.ts'
import type { About, Offer } from '../../schemas/questions.ts'
import { Challenge } from '../../schemas/x402.ts'

export const MAX_CHALLENGE_BYTES = 65_536
const MAX_DEPTH = 32

/** `gateway` is rickydata's: version 1's layout under version 2's number. */
export type Dialect = 'v1' | 'v2' | 'gateway'

/** A seller's challenge as it came, to be echoed, and its offers as the ledger may keep them. */
export type Demand = { dialect: Dialect; challenge: Challenge; offers: Offer[] }

/** Nothing, if the message is no challenge or not one that can be recorded. */
export function readChallenge(message: unknown, version2: Exclude<Dialect, 'v1'>): Demand | undefined {
  const challenge = isShallow(message, MAX_DEPTH) && compiled(Challenge).safeParse(message).data
  if (!challenge) return undefined
  const dialect = challenge.x402Version === 1 ? 'v1' : version2
  try {
    return { dialect, challenge, offers: challenge.accepts.map((offer) => checkedFields(offer, dialect)) }
  } catch {
    // JSON can spell things that the ledger's canonical form cannot hold.
    return undefined
  }
}

/** Any field may repeat the request's URL, secrets and all. What could is kept as `false`, which no check accepts. */
function plain(value: unknown): Json | undefined {
  if (value === undefined || value === null) return undefined
  const isPlain = typeof value === 'string' ? /^[^/?&=\p{C}]{0,80}$/u.test(value) : typeof value === 'number'
  return isPlain && (value as Json)
}

function checkedFields(offer: Record<string, unknown>, dialect: Dialect): Offer {
  const { name, version, assetTransferMethod, paymentFlow } = Object(offer.extra)
  return {
    hash: digest(offer),
    scheme: plain(offer.scheme),
    network: plain(offer.network),
    amount: plain(dialect === 'v2' ? offer.amount : (offer.maxAmountRequired ?? offer.amount)),
    asset: plain(offer.asset),
    payTo: plain(offer.payTo),
    maxTimeoutSeconds: plain(offer.maxTimeoutSeconds),
    extra: {
      name: plain(name),
      version: plain(version),
      assetTransferMethod: plain(assetTransferMethod),
      paymentFlow: plain(paymentFlow),
    },
  }
}

/** A signed payment in the form that its seller reads. */
export type Envelope = { dialect: Dialect; message: JsonObject }

export function envelopeFor(
  { dialect, challenge, offers }: Demand,
  { offerHash, chainId, payload }: NonNullable<About<'seller'>['payment']>,
): Envelope {
  const { accepts, ...echo } = challenge as JsonObject & { accepts: JsonObject[] }
  const accepted = accepts[offers.findIndex(({ hash }) => hash === offerHash)]
  if (dialect === 'v1')
    return { dialect, message: { x402Version: 1, scheme: 'exact', network: accepted?.network, payload } }
  const named = dialect === 'gateway' && { scheme: 'exact', network: `eip155:${chainId}` }
  return { dialect, message: Object.assign(echo, { accepted, payload }, named) }
}
