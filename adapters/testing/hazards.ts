import * as fc from 'fast-check'
import { formatUnits, parseUnits } from 'viem'
import { z } from 'zod'
import { TOKENS } from '../../fixtures/world/genesis.ts'
import { HOUR, parseDuration } from '../../planner/time.ts'
import { Fault } from '../../schemas/faults.ts'
import { parse } from '../../schemas/parse.ts'
import { STEP_KINDS } from '../../schemas/scenario.ts'

/** Comes out as seconds. */
export const Duration = z
  .union([z.string(), z.number()])
  .transform((duration) => parseDuration(duration) ?? 0)
  .pipe(z.int().positive('expected whole seconds, or text such as "6 hours"'))

/** Each kind of hazard, by the field that marks it. */
export const HAZARD_KINDS = {
  setPrice: z.strictObject({ setPrice: STEP_KINDS.setPrice.shape.setPrice }),
  keeper: z.strictObject({ keeper: z.literal('hold'), lasts: Duration }),
  fault: z.strictObject({ fault: Fault, lasts: Duration }),
}

/** Something that happens to the world just before one of the agent's turns. */
export type Hazard = z.input<(typeof HAZARD_KINDS)[keyof typeof HAZARD_KINDS]>

const PLEDGES = ['NVDA', 'SPY', 'WETH', 'GLD'] as const
const Lasting = z.strictObject({ longest: Duration.prefault('1 day') })
const Moves = z.strictObject({
  tokens: z
    .array(z.enum(PLEDGES))
    .min(1)
    .default([...PLEDGES]),
  lowest: z.int().min(1).max(100).default(20),
  highest: z.int().min(100).max(100_000).default(200),
})

const hoursUpTo = (longest: number): fc.Arbitrary<number> =>
  fc.integer({ min: 1, max: Math.ceil(longest / HOUR) }).map((hours) => Math.min(hours * HOUR, longest))

/** A token's price moves to between `lowest` and `highest` percent of where it started. It shrinks to no move. */
export function prices(options: z.input<typeof Moves> = {}): fc.Arbitrary<Hazard> {
  const { tokens, lowest, highest } = parse('The options', Moves, options)
  return fc
    .tuple(fc.constantFrom(...tokens), fc.integer({ min: lowest - 100, max: highest - 100 }))
    .map(([token, change]) => {
      const price = (parseUnits(TOKENS[token].price, 6) * BigInt(100 + change)) / 100n
      return { setPrice: { token, price: `${formatUnits(price, 6)} USDG` } }
    })
}

/** For a while, gage's keeper funds no listing and makes no standing roll. */
export function keeperDelays(options: z.input<typeof Lasting> = {}): fc.Arbitrary<Hazard> {
  return hoursUpTo(parse('The options', Lasting, options).longest).map((lasts) => ({ keeper: 'hold', lasts }))
}

const lasting = (fault: fc.Arbitrary<Fault>, options: unknown): fc.Arbitrary<Hazard> =>
  fc.record({ fault, lasts: hoursUpTo(parse('The options', Lasting, options).longest) })

/** For a while, the node, a service of gage's or the seller answers nothing but errors. */
export function outages(options: z.input<typeof Lasting> = {}): fc.Arbitrary<Hazard> {
  const aims = [{ url: 'rates' }, { url: 'indexer' }, { url: 'seller' }, {}]
  return lasting(
    fc.constantFrom(...aims.map((aim): Fault => ({ kind: 'http-error', status: 503, ...aim, times: 'always' }))),
    options,
  )
}

const SEND = { method: 'eth_sendRawTransaction' }
const PAID = { paid: true }

/** Aimed where money is at stake: chance alone would spend nearly all faults on reads. */
const MISHAPS: Fault[] = [
  { kind: 'crash', ...SEND },
  { kind: 'crash', ...PAID },
  { kind: 'crash', event: 'Signed' },
  { kind: 'crash', event: 'Finished' },
  { kind: 'lose-reply', ...SEND },
  { kind: 'lose-reply', ...PAID },
  { kind: 'lose-request', method: 'eth_call' },
  { kind: 'late-request', ...PAID, seconds: 60 },
  { kind: 'late-reply', ...SEND, seconds: 60 },
  { kind: 'duplicate', ...SEND },
  { kind: 'http-error', status: 429, url: 'rates' },
  { kind: 'lag', blocks: 2, times: 5 },
  { kind: 'cap-logs', blocks: 20, times: 'always' },
  { kind: 'drop-transaction', times: 'always' },
  { kind: 'underpriced', times: 'always' },
  { kind: 'false-error' },
  { kind: 'take-nonce' },
  { kind: 'false-status', ...PAID, status: 402 },
  { kind: 'false-success', url: 'rates' },
  { kind: 'wrong-numbers', url: 'rates', percent: 150 },
  { kind: 'disk-full', event: 'Signed' },
  { kind: 'lose-commit', event: 'Finished' },
  { kind: 'clock-jump', seconds: 600 },
]

const Mishaps = Lasting.extend({
  kinds: z
    .array(z.enum(MISHAPS.map(({ kind }) => kind)))
    .min(1)
    .optional(),
})

/** A crash, a lost reply, a dropped transaction, a full disk and so on. It lies in wait for as long as it lasts. */
export function faults(options: z.input<typeof Mishaps> = {}): fc.Arbitrary<Hazard> {
  const { kinds, longest } = parse('The options', Mishaps, options)
  const mishap = fc.constantFrom(...MISHAPS.filter(({ kind }) => kinds?.includes(kind) ?? true))
  const fault = fc.tuple(mishap, fc.constantFrom(0, 0, 1, 2)).map(([one, skip]) => (skip ? { ...one, skip } : one))
  return lasting(fault, { longest })
}
