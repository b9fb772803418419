import { type Outcome, runTrial } from './runTrial.ts'
import { type Shrunk, shrink } from './shrink.ts'
import { buildStage } from './stage.ts'
import { type Trial, trialOf } from './trial.ts'

const stage = await buildStage()

export const run = (trial: Trial): Promise<Outcome> => runTrial(stage, trial)

export const runSeed = async (seed: number): Promise<Outcome> => run(await trialOf(seed))

export const shrinkSeed = async ({ seed, rule }: { seed: number; rule: string }): Promise<Shrunk> =>
  shrink(await trialOf(seed), rule, run)
