import { parseDuration } from '../../planner/time.ts'
import type { ScenarioStep } from '../../schemas/scenario.ts'
import type { FaultySandbox } from './underFaults.ts'

export type WorldStep = Exclude<ScenarioStep, { kind: 'action' | 'watch' | 'check' }>

export async function changeWorld(step: WorldStep, sandbox: FaultySandbox): Promise<void> {
  switch (step.kind) {
    case 'advanceTime':
      return sandbox.advanceTime(step.fields.advanceTime)
    case 'setPrice':
      return sandbox.setPrice(step.fields.setPrice.token, step.fields.setPrice.price)
    case 'keeper':
      return sandbox.keeper[step.fields.keeper]()
    case 'fault': {
      const endsAt = sandbox.clock.now() + (parseDuration(step.fields.lasts ?? '') ?? Infinity)
      return sandbox.faults.add(step.fields.fault, () => sandbox.clock.now() < endsAt)
    }
  }
}
