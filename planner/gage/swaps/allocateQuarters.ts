import type { Address } from '../../../schemas/primitives.ts'
import type { VaultOffer } from '../../../schemas/rates.ts'

const QUARTERS = 4

/** A vault, the fewest and the most quarters that it would lend, and how many it has been given. */
type Lender = VaultOffer & { fewest: number; most: number; units: number }

/** Who lends each quarter of a loop's loan, by ascending address. Nothing, if all four cannot be placed. */
export function allocateQuarters(
  offers: readonly VaultOffer[],
  principal: bigint,
): { vault: Address; units: number }[] | undefined {
  const lenders = offers.flatMap(lenderOf).sort((a, b) => compare(BigInt(a.vault), BigInt(b.vault)))
  if (!canBeCompleted(lenders)) return undefined

  const addedFee = ({ options, units }: Lender): bigint =>
    (options[units]?.executionFee ?? 0n) - (options[units - 1]?.executionFee ?? 0n)
  // Counted in quarters of a base unit, so that nothing is rounded.
  const lent = ({ loanPrincipal, units }: Lender): bigint => loanPrincipal * 4n + principal * BigInt(units)
  const byPreference = (a: Lender, b: Lender): number =>
    compare(addedFee(b), addedFee(a)) ||
    Number(a.totalAssets === 0n) - Number(b.totalAssets === 0n) ||
    compare(lent(a) * b.totalAssets, lent(b) * a.totalAssets)

  for (let placed = 0; placed < QUARTERS; placed++) {
    for (const lender of lenders.toSorted(byPreference)) {
      lender.units++
      if (canBeCompleted(lenders)) break
      lender.units--
    }
  }
  return lenders.filter(({ units }) => units > 0).map(({ vault, units }) => ({ vault, units }))
}

const compare = (a: bigint, b: bigint): number => Math.sign(Number(a - b))

/** A vault's offer ends at its first refusal, unless that only says that it wants a larger part. */
function lenderOf(offer: VaultOffer): Lender[] {
  const tooSmall = offer.options.findIndex(({ refusal }) => refusal?.code !== 'PURCHASE_TOO_SMALL')
  const refused = offer.options.findIndex(({ refusal }, index) => index >= tooSmall && refusal)
  const most = refused < 0 ? offer.options.length : refused
  return tooSmall >= 0 && most > tooSmall ? [{ ...offer, fewest: tooSmall + 1, most, units: 0 }] : []
}

/** Whether exactly four quarters can be placed without taking any back. */
function canBeCompleted(lenders: readonly Lender[]): boolean {
  // Bit n is set if the vaults so far can lend n quarters between them.
  let totals = 1
  for (const { fewest, most, units } of lenders) {
    let next = units === 0 ? totals : 0
    for (let count = Math.max(fewest, units); count <= most; count++) next |= totals << count
    totals = next % (2 << QUARTERS)
  }
  return totals >> QUARTERS === 1
}
