import * as fc from 'fast-check'

const DEFAULT_SEED = 20270102

/**
 * Checks a property from a fixed seed, so that CI never flakes. `SEED=n` explores other cases, and `RUNS=k` tries
 * k times as many.
 */
export async function assertProperty<Inputs>(
  property: fc.Property<Inputs>,
  { numRuns = 100, ...parameters }: fc.Parameters<Inputs> = {},
): Promise<void> {
  const { SEED = DEFAULT_SEED, RUNS = 1 } = process.env
  await fc.assert(property, { ...parameters, seed: Number(SEED), numRuns: numRuns * Number(RUNS) }).catch((error) => {
    error.message += `\n\nTo repeat: SEED=${SEED} RUNS=${RUNS} npx vitest run <this file>`
    throw error
  })
}

export const weighted = <Value>(...choices: [weight: number, fc.Arbitrary<Value>][]): fc.Arbitrary<Value> =>
  fc.oneof(...choices.map(([weight, arbitrary]) => ({ weight, arbitrary })))
