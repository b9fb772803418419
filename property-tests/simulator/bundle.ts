import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { build, type Plugin } from 'rolldown'
import type { Mutant } from './mutants.ts'

const ROOT = fileURLToPath(new URL('../../', import.meta.url))
const HERE = `${ROOT}property-tests/simulator/`

const TIME = `${HERE}time.ts`
const PROMISE_TIMERS = '\0timers/promises'

/** Replaces `setTimeout` of `node:timers/promises` with the virtual one. */
const virtualTimers: Plugin = {
  name: 'virtual-timers',
  resolveId: (id, importer) => (id === 'node:timers/promises' && importer !== TIME ? PROMISE_TIMERS : null),
  load: (id) =>
    id === PROMISE_TIMERS
      ? `export * from 'timers/promises'; export { sleep as setTimeout } from ${JSON.stringify(TIME)}`
      : null,
}

/** The mutant's file with its fault in it. A mutant whose text has changed is an error, so that none goes stale. */
export async function mutate({ name, file, from, to }: Mutant): Promise<string> {
  const parts = (await readFile(ROOT + file, 'utf8')).split(from)
  if (parts.length === 2) return parts.join(to)
  throw new Error(`The mutant "${name}" must match ${file} once, and matches ${parts.length - 1} times.`)
}

const mutating = (mutant: Mutant): Plugin => ({
  name: 'mutant',
  load: (id) => (id === ROOT + mutant.file ? mutate(mutant) : null),
})

/**
 * Writes the worker and the engine as one file, and gives its path. In it no import waits for the disk and no timer
 * for the wall clock, either of which would make the order of events a matter of luck.
 */
export async function bundle(mutant?: Mutant): Promise<string> {
  const outfile = `${ROOT}out/simulator/${randomUUID()}.mjs`
  await build({
    input: `${HERE}worker.ts`,
    platform: 'node',
    external: (id) => /^[@a-z]/.test(id) && id !== 'node:timers/promises',
    transform: {
      inject: {
        setTimeout: [TIME, 'setTimeout'],
        clearTimeout: [TIME, 'clearTimeout'],
        'AbortSignal.timeout': [TIME, 'abortAfter'],
      },
    },
    plugins: [virtualTimers, mutant && mutating(mutant)],
    checks: { ineffectiveDynamicImport: false },
    output: { file: outfile, codeSplitting: false },
  })
  return outfile
}
