import { existsSync, readFileSync } from 'node:fs'
import { expect } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import type { Desk } from './desk.ts'
import { commandsIn } from './samples.ts'

/** The last two are the package test's. */
const RUN_BY_CI = [...commandsIn(readFileSync('.ci/run', 'utf8')), 'npm pack', 'npm install']
const QUICK = /^npm run (?:conformance -- |simulate -- --seeds \d )/

/** Any other could install, write to the checkout or take many minutes. */
export const mayBeRun = (command: string): boolean => !/\bnpm /.test(command) || QUICK.test(command)

export function checkScriptExists(command: string): void {
  expect(Object.keys(manifest.scripts), command).toContain(command.split(' ')[2])
}

export async function checkWithoutRunning(commands: string[], desk: Desk): Promise<void> {
  // Both long scripts name what they do not know before they do any work.
  async function checkArguments(command: string): Promise<void> {
    const { output } = await desk.run(`${command} --nonesuch`)
    expect(output, `${command}\n${output}`).toMatch(/unknown option '--nonesuch'|no benchmark --nonesuch\./)
  }

  // Loading the benchmarks takes seconds, so they are asked about together.
  const benchmarks: string[] = []
  for (const command of commands.filter((one) => !RUN_BY_CI.includes(one))) {
    const [script, args] = command.split(' -- ')
    expect(script, 'Nothing runs this').toMatch(/^npm (?:test|run bench|run simulate)$/)
    if (!args) checkScriptExists(command)
    else if (script === 'npm test') expect(existsSync(args), command).toBe(true)
    else if (script === 'npm run bench') benchmarks.push(args)
    else await checkArguments(command)
  }
  if (benchmarks.length) await checkArguments(`npm run bench -- ${benchmarks.join(' ')}`)
}
