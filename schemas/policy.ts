import { parseUnits } from 'viem'
import { z } from 'zod'
import { Address, AmountText, Seconds } from './primitives.ts'

export const DOLLAR_DECIMALS = 6

/** Comes out as millionths of a dollar, or `off`. */
const Limit = z
  .string({ error: 'expected an amount as text, like "100 USDG", or "off"' })
  .regex(/^(?:off|\d{1,30}|\d{1,24}(?:\.\d{1,6})? USD[CG]?)$/i, {
    error: 'expected an amount with up to 6 decimals, like "100 USDG", or "off"',
    abort: true,
  })
  .overwrite((text) => {
    const [number = '', symbol] = text.toLowerCase().split(' ')
    return symbol ? String(parseUnits(number, DOLLAR_DECIMALS)) : number
  })

/** Comes out as wei. */
const Wei = z
  .string({ error: 'expected an amount as text, like "0.01 ETH"' })
  .regex(/^(?:\d{1,30}|\d{1,12}(?:\.\d{1,18})? ETH|\d{1,12}(?:\.\d{1,9})? gwei)$/i, {
    error: 'expected an amount like "0.01 ETH" or "2 gwei"',
    abort: true,
  })
  .overwrite((text) => {
    const [number = '', unit] = text.toLowerCase().split(' ')
    return unit ? String(parseUnits(number, unit === 'eth' ? 18 : 9)) : number
  })

const TokenLimit = z.union([z.literal('off'), AmountText], 'expected an amount as text, like "2 NVDA", or "off"')

const TokenLimits = z.strictObject({
  /** Caps on what leaves the wallet, and on the principal of loans in any asset but USDG. Repaying is never counted. */
  perAction: TokenLimit.optional(),
  perDay: TokenLimit.optional(),
  /** The most that may be pledged in open loans. */
  atRisk: TokenLimit.optional(),
  /** The most principal in open loans of this asset. */
  totalDebt: TokenLimit.optional(),
})

/** Comes out as `host[:port]`, or with `http://` in front where the owner allows plain HTTP. */
const Host = z
  .string()
  .toLowerCase()
  .regex(
    /^(?:https?:\/\/)?(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?\/?$/,
    'expected a host such as api.example.com, with no path',
  )
  .overwrite((text) => text.replace(/^https:\/\/|\/$/g, '').replace(text.startsWith('http:') ? /:80$/ : /:443$/, ''))

/** The owner's limits. Whatever is left out keeps its default. */
export const Policy = z.strictObject({
  borrow: z
    .strictObject({
      perAction: Limit.prefault('100 USDG'),
      perDay: Limit.prefault('250 USDG'),
      /** The most principal in open USDG loans. */
      totalDebt: Limit.optional(),
      /** The most that a loan or a roll may cost, fee included, in basis points of its principal. */
      maxCostBps: z.int().nonnegative().default(2000),
    })
    .prefault({}),
  deposit: z.strictObject({ perAction: Limit.prefault('100 USDG'), perDay: Limit.prefault('250 USDG') }).prefault({}),
  gas: z
    .strictObject({
      /** The most that an action's gas may cost. An exit operation is not held to it. */
      perAction: Wei.prefault('0.05 ETH'),
      /** The same for an exit operation. If `perAction` is larger, that applies instead. */
      perExit: Wei.prefault('0.5 ETH'),
      /** The highest tip for a unit of gas, whatever a node suggests. */
      maxTip: Wei.prefault('2 gwei'),
    })
    .prefault({}),
  /** By symbol or address. */
  tokens: z.record(z.string(), TokenLimits).default({}),
  /** A larger loan, deposit or payment waits for a person's consent. */
  approvalAbove: Limit.optional(),
  pay: z
    .strictObject({
      perAction: Limit.prefault('0.01 USDG'),
      perDay: Limit.prefault('5 USDG'),
      perWeek: Limit.prefault('20 USDG'),
      /** Over the life of one engine. Left out, sessions are not told apart. */
      perSession: Limit.optional(),
      /** After so many unconfirmed payments in a row within one cooldown, nothing new is signed for another. */
      breaker: z.strictObject({ failures: z.int().positive(), cooldownSeconds: Seconds }).optional(),
      /** Every payment is checked and then refused. */
      dryRun: z.boolean().optional(),
      duplicateWindowSeconds: Seconds.default(30),
      /** The only hosts that may be fetched and paid. Left out, any host may. */
      hosts: z.array(Host).max(1000).optional(),
      /** The only addresses that may be paid, and the only chains to pay on. Left out, any. */
      recipients: z.array(Address).max(1000).optional(),
      chainIds: z.array(z.int().positive()).max(100).optional(),
    })
    .prefault({}),
})
export type Policy = z.output<typeof Policy>
export type PolicyInput = z.input<typeof Policy>
