import { divideUp, larger, smaller } from '../../amount.ts'
import { BPS } from '../loanMath.ts'

const VIRTUAL_SHARES = 10n ** 12n
export const MAX_SHARES = 10n ** 27n
export const DEFAULT_SLIPPAGE_BPS = 50
export const SHARES = { symbol: 'shares', decimals: 18 }

/** A vault's figures at one block. `decimals` are its asset's. `maxRedeem` is the wallet's, or null if unknown. */
export type Book = Record<'assets' | 'supply' | 'free' | 'lent', bigint> & {
  decimals: number
  maxRedeem: bigint | null
}

const virtualAssets = ({ decimals }: Book): bigint => 10n ** BigInt(Math.max(0, decimals - 6))

export const sharesFor = (book: Book, assets: bigint): bigint =>
  (assets * (book.supply + VIRTUAL_SHARES)) / (book.assets + virtualAssets(book))

export const worth = (book: Book, shares: bigint): bigint =>
  smaller((shares * (book.assets + virtualAssets(book))) / (book.supply + VIRTUAL_SHARES), book.assets)

export const lessSlippage = (quote: bigint, bps: number): bigint => quote - (quote * BigInt(bps)) / BPS

/** The price moves every second, so a floor that a person agreed to is kept for as long as the quote meets it. */
export const floorFor = (quote: bigint, bps: number, agreed: unknown = 0): bigint =>
  larger(lessSlippage(quote, bps), smaller(quote, BigInt(`${agreed}`)))

/** The assets that a redemption of up to `held` shares can be paid when it is mined. */
export function getRedeemableAssets(book: Book, held: bigint): bigint {
  const { assets, free, maxRedeem } = book
  // `freeLiquidity` ignores the reserve's withdrawal gates, and `maxRedeem` includes them.
  const liquidity = maxRedeem !== null && maxRedeem < held ? smaller(free, worth(book, maxRedeem)) : free
  // Interest and the reserve's yield raise the share price every second, but not a limited `liquidity`: keep 1 bp of it.
  return liquidity < assets - 1n ? liquidity - divideUp(liquidity, BPS) : liquidity
}

/** The most of these shares that the vault can pay for now, without leaving other shares backed by nothing. */
export function redeemable(book: Book, held: bigint): bigint {
  const { assets, supply, lent } = book
  const liquidity = getRedeemableAssets(book, held)
  const isSoleHolder = held === supply
  const value = worth(book, held)
  if (isSoleHolder && lent === 0n && value <= liquidity) return held
  if (assets === 0n) return 0n

  const unit = virtualAssets(book)
  const cash = smaller(liquidity, assets - 1n)
  const most = smaller(
    ((cash + 1n) * (supply + VIRTUAL_SHARES) - 1n) / (assets + unit),
    isSoleHolder ? held - 1n : held,
  )
  // Below the virtual price, an exit would take the virtual assets' part from the holders who stay.
  const isBelowVirtualPrice = !isSoleHolder && unit > 1n && value > 0n && value * VIRTUAL_SHARES < held * unit
  const kept = isBelowVirtualPrice ? divideUp(unit * held, value) : 0n
  return kept > held ? 0n : smaller(most, held - kept)
}
