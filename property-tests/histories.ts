import * as fc from 'fast-check'
import type { AnyCall } from '../engine/Engine.ts'
import { createSandbox, type Sandbox } from '../fixtures/createSandbox.ts'
import { SELLER_URL } from '../fixtures/world/createSeller.ts'
import { TallystickError } from '../schemas/errors.ts'
import { aLoan, WEEK } from './rig.ts'

/** Something that an agent does, or that happens to its world. Many of them are refused, which is recorded too. */
export type Move =
  { intent: object } | { advanceTime: number } | { price: string } | { keeper: 'hold' | 'release' } | { undo: object }

export type History = { seed: number; moves: Move[] }

const loanId = fc.constantFrom('1', '1', '2', '3')
const requestId = fc.option(fc.constantFrom('a', 'b', 'c'), { nil: undefined, freq: 2 })
const aBlock = {
  action: 'run_block',
  transactions: [{ from: `0x${'a1'.repeat(20)}`, to: `0x${'b1'.repeat(20)}`, code: '0x602a600055' }],
}

const intent = fc.oneof(
  fc
    .tuple(fc.integer({ min: 1, max: 110 }), requestId)
    .map(([usdg, requestId]) => ({ ...aLoan, principal: `${usdg} USDG`, cap: `${usdg + 1} USDG`, requestId })),
  fc.record({ action: fc.constantFrom('roll', 'reclaim'), loanId, requestId }),
  fc.record({
    action: fc.constant('pay'),
    url: fc.constantFrom(SELLER_URL, `${SELLER_URL}?again`, 'http://nobody.localhost'),
    requestId,
  }),
  fc.constantFrom<object>({ action: 'collect' }, aBlock),
)

const move: fc.Arbitrary<Move> = fc.oneof(
  { weight: 8, arbitrary: fc.record({ intent }) },
  { weight: 2, arbitrary: fc.record({ advanceTime: fc.nat(WEEK) }) },
  { weight: 1, arbitrary: fc.record({ price: fc.constantFrom('90 USDG', '400 USDG') }) },
  { weight: 1, arbitrary: fc.record({ keeper: fc.constantFrom('hold' as const, 'release' as const) }) },
  { weight: 1, arbitrary: fc.record({ undo: intent }) },
)

/** Each begins with a loan, so that there is something to roll and repay. */
export const history: fc.Arbitrary<History> = fc.record({
  seed: fc.nat(),
  moves: fc.array(move, { minLength: 6, maxLength: 14 }).map((moves) => [{ intent: aLoan }, ...moves]),
})

export async function live({ seed, moves }: History): Promise<Sandbox> {
  const sandbox = await createSandbox({ seed })
  const attempt = (intent: object): Promise<unknown> =>
    (sandbox.engine.run as AnyCall)(intent).catch((error) => {
      if (!(error instanceof TallystickError) || error.code === 'INTERNAL') throw error
    })
  for (const move of moves) {
    if ('intent' in move) await attempt(move.intent)
    if ('advanceTime' in move) await sandbox.advanceTime(move.advanceTime)
    if ('price' in move) await sandbox.setPrice('NVDA', move.price)
    if ('keeper' in move) await sandbox.keeper[move.keeper]()
    if ('undo' in move) {
      const snapshot = await sandbox.snapshot()
      await attempt(move.undo)
      await sandbox.revert(snapshot)
    }
  }
  return sandbox
}
