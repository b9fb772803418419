import type { z } from 'zod'
import { findOperation } from '../../engine/catalogue.ts'
import { inputSchema, type Mode, parseIntent } from '../../engine/intents.ts'
import { parseDuration } from '../../planner/time.ts'
import { type FieldFault, fieldName, InvalidInputError, parse } from '../../schemas/parse.ts'
import { type IntentStep, Scenario, type ScenarioStep, STEP_KINDS } from '../../schemas/scenario.ts'
import { type Document, fitTo, parseAs, readDocument } from '../readDocument.ts'
import { mapReferences } from './references.ts'
import { paceOf } from './watchStep.ts'

export type LoadedScenario = Omit<z.output<typeof Scenario>, 'steps'> & { steps: ScenarioStep[]; document: Document }

/** The intent in a step, with its text fitted to the action's own types. */
export function intentIn({ say, as, expect, preview, timeoutMs, ...fields }: z.output<typeof IntentStep>): {
  mode: Mode
  intent: unknown
} {
  const mode = preview ? 'preview' : 'run'
  const operation = findOperation(fields.action)
  return { mode, intent: fitTo(operation && inputSchema(operation, mode), fields) }
}

/** Reads a scenario and checks all that can be checked before its first step runs. */
export async function loadScenario(file: string): Promise<LoadedScenario> {
  const document = await readDocument(file)
  const scenario = parseAs(Scenario, document)
  const names = new Set<string>()
  const steps: ScenarioStep[] = []
  const faults = scenario.steps.flatMap((written, index) =>
    faultsOf(() => steps.push(checkStep(written, names))).map(({ path, problem }) => ({
      path: ['steps', index, ...path],
      problem,
    })),
  )
  if (faults.length) throw document.invalid(faults.slice(0, 20))
  return { ...scenario, steps, document }
}

function checkStep(written: Record<string, unknown>, names: Set<string>): ScenarioStep {
  const kinds = Object.keys(STEP_KINDS) as ScenarioStep['kind'][]
  const kind = kinds.find((marker) => marker in written)
  if (!kind)
    throw new InvalidInputError('The step', [{ path: [], problem: `expected one of the fields ${kinds.join(', ')}` }])
  const step = { kind, fields: parse('The step', STEP_KINDS[kind], fitTo(STEP_KINDS[kind], written)) } as ScenarioStep
  const faults: FieldFault[] = []

  for (const field of step.kind === 'action' ? [] : ['advanceTime', 'lasts']) {
    if (field in written && parseDuration(`${written[field]}`) === undefined) {
      faults.push({ path: [field], problem: 'expected whole seconds, or text such as "6 days"' })
    }
  }
  if (step.kind === 'watch') paceOf(step.fields)
  if (step.kind === 'action') {
    const referring = new Set<string>()
    const { say, ...fields } = step.fields
    mapReferences(fields, (name, _keys, path) => {
      referring.add(fieldName(path))
      if (!names.has(name)) faults.push({ path, problem: `no earlier step has "as: ${name}"` })
    })
    const { mode, intent } = intentIn(step.fields)
    // What a reference stands for is not known yet, and a step may be about bad input.
    const inputFaults = step.fields.expect?.refused === 'INVALID_INPUT' ? [] : faultsOf(() => parseIntent(intent, mode))
    faults.push(
      ...inputFaults.filter(({ path, problem }) => !referring.has(fieldName(path)) || problem === 'no such field'),
    )
    if (step.fields.as) names.add(step.fields.as)
  }
  if (faults.length) throw new InvalidInputError('The step', faults)
  return step
}

function faultsOf(check: () => unknown): FieldFault[] {
  try {
    check()
    return []
  } catch (error) {
    if (error instanceof InvalidInputError) return error.faults
    throw error
  }
}
