import type { z } from 'zod'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { parseDuration } from '../../planner/time.ts'
import { intervalOf } from '../../planner/watch/interval.ts'
import type { News } from '../../planner/watch/news.ts'
import { type FieldFault, InvalidInputError } from '../../schemas/parse.ts'
import type { STEP_KINDS } from '../../schemas/scenario.ts'
import { createWatcher } from '../watch/watch.ts'
import { mismatches } from './mismatches.ts'

const MOST_CHECKS = 10_000

type WatchStep = z.output<typeof STEP_KINDS.watch>

/** `told` has each code once, in the order in which it first came up. */
export type Watched = { checks: number; told: News['code'][]; news: (News & { at: number })[] }

/** A step's length and its time between checks, in seconds. */
export function paceOf({ watch, every, repay }: WatchStep): { seconds: number; every: number } {
  const pace = { seconds: parseDuration(watch) ?? 0, every: intervalOf(every, repay, 'every') }
  if (pace.seconds > 0 && pace.seconds <= MOST_CHECKS * pace.every) return pace
  const problem = `expected a time such as "6 days", of at most ${MOST_CHECKS} checks`
  throw new InvalidInputError('The step', [{ path: ['watch'], problem }])
}

/** Lets time pass with `tallystick watch` running. */
export async function runWatch(
  step: WatchStep,
  { engine, clock, advanceTime }: Sandbox,
): Promise<{ result: Watched; faults: FieldFault[] }> {
  const { seconds, every } = paceOf(step)
  const round = createWatcher(engine, { every, repay: step.repay }, clock.now)
  const news: Watched['news'] = []
  const [start, checks] = [clock.now(), Math.ceil(seconds / every)]
  for (let check = 1; check <= checks; check++) {
    const { at, news: latest } = await round()
    news.push(...latest.map((one) => ({ at, ...one })))
    await advanceTime(Math.max(0, start + Math.min(check * every, seconds) - clock.now()))
  }
  const result = { checks, told: [...new Set(news.map(({ code }) => code))], news }
  return { result, faults: mismatches(step.expect ?? {}, result, ['expect']) }
}
