import { getAbiItem, toEventSelector } from 'viem'
import { TallystickError } from '../../schemas/errors.ts'
import type { Payment, Receipt } from '../../schemas/pay.ts'
import { type Asking, ask } from '../ask.ts'
import { contract, untyped } from '../contract.ts'
import { topicOf } from '../effects.ts'
import { eip3009Abi } from '../tokenAbi.ts'

/** The payer's clock may have been ahead of the chain's when it signed. */
const CLOCK_SLACK_SECONDS = 120

const tokenAt = contract(eip3009Abi)
const [USED, CANCELED] = [
  toEventSelector(getAbiItem({ abi: eip3009Abi, name: 'AuthorizationUsed' })),
  toEventSelector(getAbiItem({ abi: eip3009Abi, name: 'AuthorizationCanceled' })),
]

export type Evidence = Pick<Receipt, 'state' | 'transaction'>

/**
 * What a final block shows of a signed payment. No reply from a seller ends an authorization, and neither does our
 * own clock, so this is the only way that its hold comes back. Without a node the outcome stays unknown.
 */
export function* findEvidence(payment: Payment): Asking<Evidence> {
  const { chainId, token, lifeSeconds } = payment.terms
  const { from, nonce } = payment.authorization
  const validBefore = Number(payment.authorization.validBefore)
  let evidence: Evidence = { state: 'unknown' }
  try {
    const { number, timestamp } = yield* ask('head', { final: true, chainId })
    const state = tokenAt(token).authorizationState(from, nonce)
    const isTaken = state.decode(yield* ask('view', { chainId, block: number, call: untyped(state) }))
    if (!isTaken) return timestamp >= validBefore ? { state: 'released' } : evidence

    // A taken nonce is spent money, unless a log shows that it was cancelled.
    evidence = { state: 'settled' }
    const log = yield* ask('logBetween', {
      chainId,
      address: token,
      topics: [[USED, CANCELED], topicOf(from), nonce],
      times: [validBefore - lifeSeconds - CLOCK_SLACK_SECONDS, validBefore],
      head: { number, timestamp },
    })
    return log?.topics[0] === CANCELED ? { state: 'released' } : { ...evidence, transaction: log?.transactionHash }
  } catch (error) {
    if (error instanceof TallystickError) return evidence
    throw error
  }
}

export function receiptOf({ terms, authorization }: Payment, evidence: Evidence): Receipt {
  const { chainId, token, payTo, amount } = terms
  const { nonce, validBefore } = authorization
  return { chainId, token, payTo, amount, nonce, validBefore: Number(validBefore), ...evidence }
}
