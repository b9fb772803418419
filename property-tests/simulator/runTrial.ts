import { DAY } from '../../planner/time.ts'
import type { Hex } from '../../schemas/primitives.ts'
import { recover, takeTheWayOut } from './aftermath.ts'
import { Agents, codeOf } from './agents.ts'
import { CONTROL_ORACLES, replacements } from './controlOracles.ts'
import { ORACLES } from './oracles.ts'
import { readChain, readHoldings } from './readChain.ts'
import { type Order, orderOf } from './requests.ts'
import { Scene, type Violation } from './scene.ts'
import type { Stage } from './stage.ts'
import { drive, sleep } from './time.ts'
import type { Trial } from './trial.ts'

const LONGEST_TRIAL_MS = 60 * DAY * 1000

export type Outcome = {
  violations: Violation[]
  fired: Record<string, number>
  /** How each call to an engine ended, in order. */
  answers: { request: string; code: string }[]
  head: Hex | undefined
  /** The ledger in brief. */
  story: string[]
}

export async function runTrial(stage: Stage, trial: Trial): Promise<Outcome> {
  await stage.reset()
  const scene = new Scene(stage, trial)
  const agents = new Agents(scene)
  const orders: Order[] = []
  const before = await readHoldings(scene)
  let fired = {}

  async function play(): Promise<void> {
    const pursuits: Promise<void>[] = []
    for (const [index, step] of trial.steps.entries()) {
      if ('waitMs' in step) await sleep(step.waitMs)
      else if ('fault' in step) scene.faults.add(step.fault)
      else if ('mishap' in step) pursuits.push(scene.suffer(step.mishap))
      else if ('owner' in step) pursuits.push(sleep(step.afterMs).then(() => agents.turn(step.owner).catch(() => {})))
      else if ('turn' in step) await (step.turn === 'keeper' ? scene.letKeeperWork() : scene.faults.clear())
      else {
        const order = orderOf(step.request, index, scene.world)
        orders.push(order)
        pursuits.push(agents.pursue(order))
      }
    }
    await Promise.all(pursuits)
    fired = { ...scene.fired, ...replacements(scene.events) }

    scene.faults.clear()
    scene.chain.calm({ atOnce: false })
    if (trial.wayOut) await takeTheWayOut(scene, agents)
    await recover(scene, agents, orders)
    // Whatever was declared dead must stay dead.
    await scene.resurface()
  }

  try {
    await drive(play(), LONGEST_TRIAL_MS, () => scene.chain.tick())
    const evidence = {
      ...(await readChain(scene)),
      scene,
      orders,
      answers: agents.answers,
      events: scene.events,
      before,
    }
    for (const oracle of [...ORACLES, ...CONTROL_ORACLES]) await oracle(evidence)
  } catch (error) {
    scene.expect(false, 'liveness', 'the trial comes to its end', `${(error as Error).stack}`)
  }
  return {
    violations: scene.violations,
    fired,
    answers: agents.answers.map((answer) => ({ request: answer.order.name, code: codeOf(answer) })),
    head: scene.rows.at(-1)?.hash,
    story: scene.violations.length ? tell(scene) : [],
  }
}

function tell({ events }: Scene): string[] {
  return events.flatMap((event) => {
    const { seq, at, type, id, step, nonce, resolution, outcome, fault = outcome?.fault } = Object(event)
    const details = [id, step?.name, `${nonce ?? ''}`.slice(0, 10), resolution?.outcome, outcome?.status, fault?.code]
    const line = [seq, `${at - (events[0]?.at ?? 0)}s`, type, ...details.filter(Boolean)].join(' ')
    return type === 'Stored' || type === 'Queued' ? [] : [line]
  })
}
