import { HOUR } from '../../planner/time.ts'
import type { LedgerEvent } from '../../schemas/events.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { GasQuote } from '../../schemas/questions.ts'

/** A chain's clock may be behind ours. */
const CLOCK_MARGIN_SECONDS = 60

/** A transaction can be mined until its nonce is used, and a payment taken until it expires. */
export type Spendable = { id: string } & ({ chainId: number; nonce: number } | { until: number })

/** Follows a ledger, to say which of the signatures that an incident would carry someone could still use. */
export class LiveSignatures {
  readonly #carried = new Map<Hex | number, Spendable>()
  readonly #inFlight = new Map<Hex, number>()
  /** By chain id, the highest of the wallet's nonces that is known to be used. */
  readonly #used = new Map<number, number>()
  /** By run, the nonce that it would sign with. */
  readonly #quoted = new Map<number | undefined, number>()

  carry(key: Hex | number, spendable: Spendable): void {
    this.#carried.set(key, spendable)
  }

  /** Every event of the ledger. */
  see(event: LedgerEvent): void {
    if (event.type === 'Signed') this.#inFlight.set(event.txHash, event.nonce)
    if (event.type === 'Resolved') {
      const { chainId, txHash } = event
      this.#used.set(chainId, Math.max(this.#used.get(chainId) ?? -1, this.#inFlight.get(txHash) ?? -1))
      this.#inFlight.delete(txHash)
    }
    if (event.type === 'Released') this.#carried.delete(event.nonce)
    if (event.type !== 'Finished' || event.outcome.payment?.state !== 'settled') return
    // A seller that delivered and named no transaction may be waiting to take the money.
    const { payment, fault } = event.outcome
    if (payment.transaction || fault?.code === 'PAID_WITHOUT_REPLY') this.#carried.delete(payment.nonce)
  }

  /** An event of the incident. A run that was stopped just after signing has that signature among its answers. */
  include(event: LedgerEvent, id: string, chainId: number): void {
    if (event.type === 'Signed') this.carry(event.txHash, { id, chainId, nonce: event.nonce })
    if (event.type === 'Authorized') {
      const { nonce, validBefore } = event.payment.authorization
      this.carry(nonce, { id, until: Number(validBefore) + CLOCK_MARGIN_SECONDS })
    }
    for (const { kind, answer, fault } of event.answers ?? []) {
      if (fault) continue
      if (kind === 'gas') this.#quoted.set(event.run, (answer as GasQuote).nonce)
      if (kind === 'signTransaction' && event.type !== 'Signed') {
        this.carry(event.seq, { id, chainId, nonce: this.#quoted.get(event.run) ?? Infinity })
      }
      if (kind === 'signAuthorization' && event.type !== 'Authorized') {
        this.carry(event.seq, { id, until: event.at + HOUR + CLOCK_MARGIN_SECONDS })
      }
    }
  }

  at(now: number): Spendable | undefined {
    return [...this.#carried.values()].find((signed) =>
      'until' in signed ? now < signed.until : signed.nonce > (this.#used.get(signed.chainId) ?? -1),
    )
  }
}
