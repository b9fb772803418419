import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as fc from 'fast-check'
import { z } from 'zod'
import type { SigningIntent } from '../../engine/intents.ts'
import { DAY } from '../../planner/time.ts'
import { aFunction, having } from '../../schemas/code.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { InvalidInputError, parse } from '../../schemas/parse.ts'
import { Policy, type PolicyInput } from '../../schemas/policy.ts'
import { Duration, faults, HAZARD_KINDS, type Hazard, keeperDelays, outages, prices } from './hazards.ts'
import type { Invariant } from './invariants.ts'
import { type Agent, type Played, play, type TimedHazard } from './play.ts'
import { writeScenario } from './writeScenario.ts'

const MOST_TURNS = 2000

export type AgentTest<Memory = Record<string, unknown>> = {
  agent: Agent<Memory>
  invariants: Invariant[]
  /** Done before the first turn, with nothing going wrong. */
  given?: SigningIntent[]
  /** Default: `prices()`, `keeperDelays()`, `outages()` and `faults()`. Any fast-check arbitrary of a hazard will do. */
  hazards?: fc.Arbitrary<Hazard>[]
  /** How many hazards one run may meet. Default: 6. */
  mostHazards?: number
  /** The length of a run. Default: 15 days. */
  lasts?: string | number
  /** The time between turns. Default: 12 hours. */
  every?: string | number
  policy?: PolicyInput
  /** Default: 50. */
  runs?: number
  /** The same seed gives the same hazards. Default: 0. */
  seed?: number
  /** False stops at the first failure, for an agent whose turns cost money. */
  shrink?: boolean
  /** Where a failure's scenario is written. Default: a new temporary folder. */
  saveTo?: string
}

export type AgentFailure = NonNullable<Played['broken']> & {
  /** The fewest and mildest that were found to break it. */
  hazards: TimedHazard[]
  /** The path of the scenario, and its text. */
  file: string
  scenario: string
}

export type AgentReport = {
  runs: number
  /** How the agent's intents ended, as in `{ 'roll done': 98 }`, and which faults struck: what the runs really tried. */
  outcomes: Record<string, number>
  fired: Played['fired']
  failure: AgentFailure | null
}

const Test = z.strictObject({
  agent: aFunction<Agent>(),
  invariants: z.array(having<Invariant>('judge', 'an invariant, such as noDefaults()')).min(1),
  given: z.array(z.custom<SigningIntent>()).default([]),
  hazards: z
    .array(having<fc.Arbitrary<Hazard>>('generate', 'a fast-check arbitrary, such as prices()'))
    .default(() => [prices(), keeperDelays(), outages(), faults()]),
  mostHazards: z.int().min(1).max(1000).default(6),
  lasts: Duration.pipe(z.int().max(3650 * DAY, 'expected at most 3650 days')).prefault('15 days'),
  every: Duration.prefault('12 hours'),
  policy: Policy.optional(),
  runs: z.int().positive().default(50),
  seed: z.int().default(0),
  shrink: z.boolean().default(true),
  saveTo: z.string().min(1).optional(),
})

function timed([turn, hazard]: [number, Hazard]): TimedHazard {
  const [, schema] = Object.entries(HAZARD_KINDS).find(([marker]) => marker in Object(hazard)) ?? []
  if (schema) return { turn, ...parse('A hazard', schema, hazard) }
  throw new InvalidInputError('A hazard', [{ path: [], problem: 'expected one of the fields setPrice, keeper, fault' }])
}

/** Runs an agent under generated hazards, and shrinks a failure to the smallest scenario that shows it. */
export async function checkAgent<Memory = Record<string, unknown>>(test: AgentTest<Memory>): Promise<AgentReport> {
  const { hazards, mostHazards, lasts, runs, seed, shrink, saveTo, ...rest } = parse('The test', Test, test)
  const rules = { ...rest, policy: test.policy, turns: Math.floor(lasts / rest.every) + 1 }
  if (rules.turns > MOST_TURNS) {
    throw new InvalidInputError('The test', [{ path: ['every'], problem: `a run has at most ${MOST_TURNS} turns` }])
  }
  const report: AgentReport = { runs: 0, outcomes: {}, fired: {}, failure: null }
  // Kept as it was seen, since an agent need not do the same thing twice.
  let smallest: (Played & { hazards: TimedHazard[] }) | undefined
  let mistake: { error: unknown } | undefined

  async function survives(course: [number, Hazard][]): Promise<boolean> {
    if (mistake) return true
    try {
      const hazards = course.map(timed).sort((a, b) => a.turn - b.turn)
      const played = await play(rules, hazards)
      if (!smallest) tally(report, played, rules.given.length)
      if (played.broken) smallest = { ...played, hazards }
      return !played.broken
    } catch (error) {
      mistake = { error }
      return false
    }
  }

  const course = hazards.length
    ? fc
        .array(fc.tuple(fc.nat(rules.turns - 1), fc.oneof(...hazards)), {
          maxLength: mostHazards,
          size: 'max',
        })
        // With a `minLength` instead, shrinking would leave a needless hazard at the end.
        .filter(({ length }) => length > 0)
    : fc.constant<[number, Hazard][]>([])
  await fc.assert(fc.property(course, survives), {
    seed,
    numRuns: runs,
    // The first run has no hazards.
    examples: [[[]]],
    endOnFailure: !shrink,
    plugins: [fc.unbiased(), fc.ignoreEqualValues()],
    // The default plugin would throw on a failure, which is reported from `smallest`.
    noDefaultPlugins: true,
  })
  if (mistake) throw mistake.error
  if (!smallest?.broken) return report

  const { broken, steps } = smallest
  const file = saveTo ?? join(await mkdtemp(join(tmpdir(), 'tallystick-')), 'failure.yaml')
  const name = headline(broken).slice(0, 500)
  // A scenario needs a step, and an agent can throw before it has made a call.
  const scenario = await writeScenario(file, {
    name,
    policy: test.policy,
    steps: steps.length ? steps : [{ advanceTime: '0' }],
  })
  return { ...report, failure: { ...broken, hazards: smallest.hazards, file, scenario } }
}

function tally(report: AgentReport, { steps, fired }: Played, given: number): void {
  const add = (counts: Record<string, number>, key: string, more: number) =>
    Object.assign(counts, { [key]: (counts[key] ?? 0) + more })
  report.runs++
  for (const [kind, times] of Object.entries(fired)) add(report.fired, kind, times)
  for (const { action, expect } of steps.slice(given)) {
    const { refused, error, status } = Object(expect)
    if (expect) add(report.outcomes, `${action} ${refused ?? error?.code ?? status}`, 1)
  }
}

const headline = ({ invariant, problem, turn }: NonNullable<Played['broken']>): string =>
  `${invariant === null ? 'The agent threw' : `"${invariant}" is broken`} at turn ${turn}: ${problem}`

/** `checkAgent` for a test runner: a failure is thrown, with its scenario in the message. */
export async function assertAgent<Memory = Record<string, unknown>>(test: AgentTest<Memory>): Promise<AgentReport> {
  const report = await checkAgent(test)
  if (!report.failure) return report
  const { file, scenario, cause } = report.failure
  throw new TallystickError(
    'AGENT_FAILED',
    `${headline(report.failure)}.\n\n${scenario.slice(scenario.search(/^steps:/m))}\n`,
    {
      next: `To see it again: tallystick run ${file}`,
      details: { file },
      cause,
    },
  )
}
