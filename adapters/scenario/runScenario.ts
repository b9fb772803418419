import type { z } from 'zod'
import type { AnyCall } from '../../engine/Engine.ts'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { createFaults } from '../../fixtures/faults/createFaults.ts'
import { type ErrorReport, TallystickError } from '../../schemas/errors.ts'
import { type FieldFault, fieldName, InvalidInputError } from '../../schemas/parse.ts'
import type { IntentStep, ScenarioStep } from '../../schemas/scenario.ts'
import { changeWorld, type WorldStep } from './changeWorld.ts'
import { runCheck } from './check.ts'
import { intentIn, type LoadedScenario } from './loadScenario.ts'
import { mismatches } from './mismatches.ts'
import { mapReferences, valueAt } from './references.ts'
import { underFaults } from './underFaults.ts'
import { runWatch } from './watchStep.ts'

type Result = Record<string, unknown>

export type StepReport = {
  line: number
  say?: string
  /** The action, or the kind of world step. */
  step: string
  /** A world step's own setting. */
  setting?: unknown
  result?: Result
  refusal?: ErrorReport
  /** Each expectation that did not hold, with its line. */
  failures: string[]
}

type Outcome = Pick<StepReport, 'result' | 'refusal'> & { faults: FieldFault[] }

/** Runs the steps in order, up to the first that fails. Input that turns out to be bad throws, naming its line. */
export async function* runScenario(
  { steps, policy, document }: LoadedScenario,
  sound: Sandbox,
): AsyncGenerator<StepReport> {
  const hasFaults = steps.some(({ kind }) => kind === 'fault')
  const sandbox = hasFaults ? await underFaults(sound, policy) : { ...sound, faults: createFaults() }
  const results = new Map<string, unknown>()

  async function perform(step: Exclude<ScenarioStep, WorldStep>): Promise<Outcome> {
    if (step.kind === 'action') return runIntent(step.fields, results, sandbox)
    if (step.kind === 'watch') return runWatch(step.fields, sandbox)
    const broken = await runCheck(step.fields.check, sound)
    return { faults: broken.map(({ path, problem }) => ({ path: ['check', ...path], problem })) }
  }

  for (const [index, step] of steps.entries()) {
    const within = (path: FieldFault['path']): FieldFault['path'] => ['steps', index, ...path]
    const base = { line: document.lineOf(within([])), say: step.fields.say }
    try {
      if (step.kind !== 'action' && step.kind !== 'watch' && step.kind !== 'check') {
        await changeWorld(step, sandbox)
        yield { ...base, step: step.kind, setting: Reflect.get(step.fields, step.kind), failures: [] }
        continue
      }
      const { faults, ...outcome } = await perform(step)
      const failures = faults.map(
        ({ path, problem }) =>
          `line ${document.lineOf(within(path))}: ${path.length ? `${fieldName(path)}: ` : ''}${problem}`,
      )
      yield { ...base, step: step.kind === 'action' ? step.fields.action : step.kind, ...outcome, failures }
      if (failures.length) return
    } catch (error) {
      if (!(error instanceof InvalidInputError)) throw error
      const under = step.kind === 'action' ? [] : [step.kind]
      throw document.invalid(error.faults.map(({ path, problem }) => ({ path: within([...under, ...path]), problem })))
    }
  }
}

async function runIntent(
  { say, ...written }: z.output<typeof IntentStep>,
  results: Map<string, unknown>,
  { engine }: Sandbox,
): Promise<Outcome> {
  const fields = mapReferences(written, (name, keys, path) => {
    const value = valueAt(results.get(name), keys)
    if (value === undefined)
      throw new InvalidInputError('The step', [{ path, problem: `"${name}" has no ${keys.join('.')}` }])
    return value
  }) as z.output<typeof IntentStep>
  const { mode, intent } = intentIn(fields)
  const { as, timeoutMs, expect = {} } = fields

  try {
    const result = await (engine.owner[mode === 'preview' ? 'preview' : 'run'] as AnyCall)(intent, { timeoutMs })
    if (as) results.set(as, result)
    const error = result.error as ErrorReport | undefined
    // Stopping halfway is a failure unless the step says that it expects it.
    if (result.status === 'stopped' && !('status' in expect || 'error' in expect)) {
      return { result, faults: [{ path: [], problem: `stopped with ${error?.code}: ${error?.message}` }] }
    }
    if ('refused' in expect) return { result, faults: [{ path: ['expect', 'refused'], problem: 'it was not refused' }] }
    return { result, faults: mismatches(expect, result, ['expect']) }
  } catch (error) {
    if (!(error instanceof TallystickError) || (error instanceof InvalidInputError && expect.refused !== error.code))
      throw error
    const refusal = error.toJSON()
    if (as) results.set(as, refusal)
    if ('refused' in expect)
      return { refusal, faults: mismatches(expect, { refused: error.code, ...refusal }, ['expect']) }
    return { refusal, faults: [{ path: [], problem: `refused with ${error.code}, which the step does not expect` }] }
  }
}
