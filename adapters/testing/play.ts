import type { z } from 'zod'
import type { SigningIntent } from '../../engine/intents.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import type { Faults } from '../../fixtures/faults/createFaults.ts'
import { formatDuration } from '../../planner/time.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import { changeWorld, type WorldStep } from '../scenario/changeWorld.ts'
import { underFaults } from '../scenario/underFaults.ts'
import type { HAZARD_KINDS } from './hazards.ts'
import type { Invariant } from './invariants.ts'
import { type Mcp, mcpDoor } from './mcpDoor.ts'
import { type AgentEngine, recording, type Step } from './recording.ts'

export type Turn<Memory = Record<string, unknown>> = {
  engine: AgentEngine
  mcp: Mcp
  /** From 0. */
  turn: number
  /** The chain's time, in Unix seconds. */
  now: number
  /** Empty when a run starts, and the same object at each of its turns. */
  memory: Partial<Memory>
  /** An x402 seller that charges 0.001 USDG. */
  sellerUrl: string
}

/** Woken once a turn. A refusal that it does not catch ends that turn; any other error fails the test. */
export type Agent<Memory = Record<string, unknown>> = (turn: Turn<Memory>) => unknown

export type Rules = {
  agent: Agent
  invariants: Invariant[]
  given: SigningIntent[]
  policy?: PolicyInput
  turns: number
  /** In seconds. */
  every: number
}

export type TimedHazard = { turn: number } & z.output<(typeof HAZARD_KINDS)[keyof typeof HAZARD_KINDS]>

export type Played = {
  steps: Step[]
  fired: Faults['fired']
  /** `invariant` is null if the agent threw. */
  broken?: { invariant: string | null; problem: string; turn: number; cause?: unknown }
}

/** One life of the agent in a new sandbox, up to the first broken invariant, written down as a scenario's steps. */
export async function play(
  { agent, invariants, given, policy, turns, every }: Rules,
  hazards: TimedHazard[],
): Promise<Played> {
  const sound = await createSandbox({ policy })
  const sandbox = await underFaults(sound, policy)
  const { clock, sellerUrl } = sandbox
  const steps: Step[] = []
  const { engine, settled } = recording(sandbox.engine, steps)
  const { close, ...mcp } = mcpDoor(engine)
  const memory = {}

  async function change(fields: Step): Promise<void> {
    steps.push(fields)
    await changeWorld({ kind: Object.keys(fields)[0], fields } as WorldStep, sandbox)
  }

  /** Holds that overlap end with the last of them. */
  let keeperBackAt = -1
  async function strike(now: number): Promise<void> {
    if (keeperBackAt === now) await change({ keeper: 'release' })
    for (const hazard of hazards.filter(({ turn }) => turn === now)) {
      if ('setPrice' in hazard) await change({ setPrice: hazard.setPrice })
      else if ('fault' in hazard) await change({ fault: hazard.fault, lasts: formatDuration(hazard.lasts) })
      else {
        keeperBackAt = Math.max(keeperBackAt, now + Math.ceil(hazard.lasts / every))
        await change({ keeper: 'hold' })
      }
    }
  }

  async function takeTurn(turn: number): Promise<Played['broken']> {
    try {
      await agent({ engine, mcp, turn, now: clock.now(), memory, sellerUrl })
    } catch (cause) {
      const isRefusal = cause instanceof TallystickError && !(cause instanceof InvalidInputError)
      if (!isRefusal) return { invariant: null, problem: `${cause}`, turn, cause }
    } finally {
      await settled()
    }
    for (const { name, judge } of invariants) {
      const breach = await judge(sound)
      if (!breach) continue
      steps.push({ say: name.slice(0, 500), check: breach.check })
      return { invariant: name, problem: breach.problem, turn }
    }
    return undefined
  }

  try {
    for (const [index, intent] of given.entries()) {
      const { error } = await engine.run(intent).catch((error: Error) => ({ error }))
      if (error) throw new InvalidInputError('The test', [{ path: ['given', index], problem: error.message }])
    }
    let broken: Played['broken']
    for (let turn = 0; turn < turns && !broken; turn++) {
      if (turn > 0) await change({ advanceTime: formatDuration(every) })
      await strike(turn)
      broken = await takeTurn(turn)
    }
    return { steps, fired: sandbox.faults.fired, broken }
  } finally {
    await close()
    await sandbox.close()
  }
}
