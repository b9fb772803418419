import { z } from 'zod'
import { Fault } from './faults.ts'
import { Policy } from './policy.ts'
import { AmountText, Seed } from './primitives.ts'

const say = z.string().max(500).optional()

/** Beside these, a step has the fields of its action. */
export const IntentStep = z.looseObject({
  say,
  action: z.string(),
  preview: z.boolean().optional(),
  timeoutMs: z.number().nonnegative().optional(),
  /** Later steps can refer to this step's result as `$name.field`. */
  as: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'expected a name of letters, digits and underscores')
    .optional(),
  /** A part of the result, or `refused: CODE`. */
  expect: z.record(z.string(), z.unknown()).optional(),
})

const Holding = AmountText.refine((text) => text.includes(' '), 'expected an amount with its symbol, like "100 USDG"')

/** What must be true of the wallet, by the chain. */
export const Check = z
  .strictObject({
    noDefaults: z.literal(true),
    owesAtMost: Holding,
    keepsAtLeast: Holding,
    paysAtMost: Holding,
    /** It fails if every read gives that result, or one that holds it. */
    never: z
      .array(z.strictObject({ read: z.looseObject({ action: z.string() }), gives: z.record(z.string(), z.unknown()) }))
      .min(1),
  })
  .partial()
  .refine((check) => Object.keys(check).length > 0, 'expected something to check, such as "noDefaults: true"')
export type Check = z.output<typeof Check>

/** Each kind of step, by the field that marks it. */
export const STEP_KINDS = {
  action: IntentStep,
  advanceTime: z.strictObject({ say, advanceTime: z.string() }),
  setPrice: z.strictObject({ say, setPrice: z.strictObject({ token: z.string(), price: AmountText }) }),
  keeper: z.strictObject({ say, keeper: z.enum(['hold', 'release']) }),
  fault: z.strictObject({ say, fault: Fault, lasts: z.string().optional() }),
  check: z.strictObject({ say, check: Check }),
  watch: z.strictObject({
    say,
    watch: z.string(),
    every: z.string().default('1 hour'),
    repay: z.boolean().default(false),
    expect: IntentStep.shape.expect,
  }),
}
export type ScenarioStep = {
  [Kind in keyof typeof STEP_KINDS]: { kind: Kind; fields: z.output<(typeof STEP_KINDS)[Kind]> }
}[keyof typeof STEP_KINDS]

export const Scenario = z.strictObject({
  name: z.string().max(500).optional(),
  seed: Seed.optional(),
  policy: Policy.optional(),
  steps: z.array(z.record(z.string(), z.unknown())).min(1).max(100_000),
})
