import { mkdir, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { Document, isMap, visit } from 'yaml'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { formatDuration, parseDuration } from '../../planner/time.ts'
import { InvalidInputError } from '../../schemas/parse.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import { loadScenario } from '../scenario/loadScenario.ts'
import { runScenario } from '../scenario/runScenario.ts'
import { isIdle, type Step } from './recording.ts'

type Recorded = { name: string; policy?: PolicyInput; steps: Step[] }

/** Writes a run as a scenario: without its idle reads if it then still goes the same way, and else in full. */
export async function writeScenario(file: string, recorded: Recorded): Promise<string> {
  const { steps } = recorded
  const firstFault = steps.findIndex(({ fault }) => fault)
  const abridged = [
    steps.filter((step) => !isIdle(step)),
    steps.filter((step, index) => !isIdle(step) || index > firstFault),
  ].map(joinWaits)

  let text = ''
  for (const version of [...abridged, steps]) {
    text = render({ ...recorded, steps: version })
    await mkdir(dirname(file), { recursive: true })
      .then(() => writeFile(file, text))
      .catch(({ code }) => {
        throw new InvalidInputError('The test', [{ path: ['saveTo'], problem: `${file} cannot be written (${code})` }])
      })
    if (version === steps || (await goesAsRecorded(file))) break
  }
  return text
}

function joinWaits(steps: Step[]): Step[] {
  const joined: Step[] = []
  for (const step of steps) {
    const waits = [joined.at(-1), step].map((one) => parseDuration(`${one?.advanceTime}`))
    const [before, after] = waits
    if (before && after) joined.splice(-1, 1, { advanceTime: formatDuration(before + after) })
    else joined.push(step)
  }
  return joined
}

function render(scenario: Recorded): string {
  const document = new Document(JSON.parse(JSON.stringify(scenario)))
  visit(document, {
    Pair(_, { key, value }) {
      if (isMap(value) && ['expect', 'fault', 'setPrice', 'read'].includes(`${key}`)) value.flow = true
    },
  })
  return document.toString({ lineWidth: 120 })
}

/** Every step ends as it did, and the check at the end fails. */
async function goesAsRecorded(file: string): Promise<boolean> {
  const scenario = await loadScenario(file)
  const sandbox = await createSandbox({ policy: scenario.policy })
  const reports = []
  try {
    for await (const report of runScenario(scenario, sandbox)) reports.push(report)
  } finally {
    await sandbox.close()
  }
  return (
    reports.length === scenario.steps.length &&
    reports.every(({ step, failures }) => (step === 'check') === failures.length > 0)
  )
}
