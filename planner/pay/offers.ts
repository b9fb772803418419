import { zeroAddress } from 'viem'
import { compiled } from '../../schemas/compiled.ts'
import type { Terms } from '../../schemas/pay.ts'
import { DOLLAR_DECIMALS } from '../../schemas/policy.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { Offer } from '../../schemas/questions.ts'
import { ExactOffer } from '../../schemas/x402.ts'
import { money } from '../amount.ts'
import type { Setting } from '../operation.ts'
import { refusal } from '../refusals.ts'
import { paymentChainsOf, paymentToken } from './chains.ts'

/** A signed payment can be spent by whoever holds it, so it does not live long whatever the seller asks. */
const LONGEST_LIFE_SECONDS = 3600

/** What a caller adds to the owner's limits, for one payment. */
export type Conditions = { maxAmount?: string; payTo?: Address }

/** The terms of the cheapest offer that can be paid. */
export function chooseOffer(offers: Offer[], { maxAmount, payTo }: Conditions, setting: Setting): Terms {
  const verdicts = offers.map((offer) => termsOf(offer, setting, payTo))
  const order = paymentChainsOf(setting.network).map(({ chainId }) => chainId)
  const [cheapest] = verdicts
    .filter((verdict) => typeof verdict !== 'string')
    .sort((a, b) => Number(BigInt(a.amount) - BigInt(b.amount)) || order.indexOf(a.chainId) - order.indexOf(b.chainId))
  if (!cheapest) throw refusal('NO_PAYABLE_OFFER', { reasons: [...new Set(verdicts as string[])].slice(0, 5) })
  if (maxAmount && BigInt(cheapest.amount) > BigInt(maxAmount)) {
    throw refusal('OVER_MAX_AMOUNT', { price: money(cheapest.amount, paymentToken(setting.network, cheapest)) })
  }
  return cheapest
}

/** The offer that a payment which is already signed still satisfies. Its other fields may have changed since. */
export const offerFor = (signed: Terms, offers: Offer[], setting: Setting): Offer | undefined =>
  offers.find((offer) => {
    const terms = termsOf(offer, setting, signed.payTo)
    if (typeof terms === 'string') return false
    return terms.chainId === signed.chainId && terms.token === signed.token && terms.amount === signed.amount
  })

/** Checks an offer field by field, and gives its terms or the reason that it cannot be paid. Nothing is rewritten to fit. */
function termsOf(offer: Offer, { network, policy }: Setting, recipient: Address | undefined): Terms | string {
  // A reason is shown to an agent, so the seller gets one word in it at most.
  const named = (value: unknown): string =>
    typeof value === 'string' && /^[\w:-]{1,48}$/.test(value) ? value : 'unreadable'
  if (offer.scheme !== 'exact') return `scheme ${named(offer.scheme)}`
  const chain = paymentChainsOf(network).find(
    ({ chainId, alias }) => offer.network === `eip155:${chainId}` || (alias && offer.network === alias),
  )
  if (!chain || policy.pay.chainIds?.includes(chain.chainId) === false) return `network ${named(offer.network)}`
  const { assetTransferMethod: method = 'eip3009' } = Object(offer.extra)
  if (method !== 'eip3009') return `transfer method ${named(method)}`
  const parsed = compiled(ExactOffer).safeParse(offer)
  if (!parsed.success) return `unsupported or malformed ${parsed.error.issues[0]?.path.join('.')}`

  const { asset, amount, payTo, maxTimeoutSeconds = LONGEST_LIFE_SECONDS, extra } = parsed.data
  const token = chain.tokens.find(({ address }) => address === asset)
  // Limits are counted in millionths of a dollar, so a token on another scale would slip past them.
  const domain = token?.decimals === DOLLAR_DECIMALS && token.eip3009
  if (!domain) return `token ${asset}`
  if ((extra?.name ?? domain.name) !== domain.name || (extra?.version ?? domain.version) !== domain.version) {
    return `a signing domain that is not ${token.symbol}'s`
  }
  if (BigInt(amount) === 0n) return 'an amount of zero'
  const isExpected = (recipient ?? payTo) === payTo && policy.pay.recipients?.includes(payTo) !== false
  if (payTo === zeroAddress || !isExpected) return `recipient ${payTo}`
  return {
    chainId: chain.chainId,
    token: asset,
    domain,
    payTo,
    amount: String(BigInt(amount)),
    lifeSeconds: Math.min(maxTimeoutSeconds, LONGEST_LIFE_SECONDS),
    offerHash: offer.hash,
  }
}
