import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { CLI, isolated } from '../cli.ts'
import { scratchFile } from '../rig.ts'

const HEAP_MB = 512
/** Twice the heap, since buffers, SQLite and the lab's workers lie outside it. */
const MOST_RSS_MB = 1024
/** Work that grew with the square of an input this large would take minutes. CPU time, so that load cannot fail it. */
const MOST_CPU_SECONDS = { accepted: 30, refused: 15 }

const REPORT_USAGE = `data:text/javascript,import { isMainThread } from 'node:worker_threads';
isMainThread && process.on('exit', () => console.error('USAGE' + JSON.stringify(process.resourceUsage())))`
const STOP_WITH_STDIN = `data:text/javascript,import { isMainThread } from 'node:worker_threads';
isMainThread && process.stdin.resume().on('end', () => process.kill(process.pid))`

export type Command = {
  args: string[]
  /** A program to run in place of the built command. */
  entry?: string
  env?: Record<string, string>
  stdin?: string
  /** For a server, which is stopped once this is done. What it gives counts as output. */
  client?(firstLine: string): Promise<string>
}

export type Trial = {
  name: string
  /** Ten times what users bring, and then the limit itself where reaching it is cheap. */
  accepted: number[]
  /** The first size that is refused. */
  refused?: number
  command(size: number): Command | Promise<Command>
  /** What an accepted size prints, and what the refusal says. */
  prints: string | RegExp
  says?: string | RegExp
  /** Of the refusal. By default, that of bad input. */
  exitCode?: number
}

export function saved(content: string, name = 'input'): string {
  const file = scratchFile(name)
  writeFileSync(file, content)
  return file
}

export const times = <Item>(length: number, item: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => item(index))

export const address = (index: number): string => `0x${(index + 0x1000).toString(16).padStart(40, '0')}`

const built = (file: string): string => JSON.stringify(pathToFileURL(`dist/${file}`))

/** Prints what a function gives, or why it failed. Only its text is sent, so it can use nothing but its arguments. */
export function program(main: string | ((...given: never[]) => unknown), ...given: unknown[]): Command {
  const source = `
    import * as library from ${built('index.js')}
    import * as testing from ${built('testing.js')}
    await (${main})({ ...library, ...testing }, ...${JSON.stringify(given)}).then(console.log, ({ code, message }) => {
      console.error(code, message)
      process.exitCode = 2
    })`
  return { entry: saved(source, 'program.mjs'), args: [] }
}

/** Runs the built command under the memory cap. */
async function measure({ args, entry = CLI, env, stdin = '', client }: Command) {
  const preloads = (client ? [REPORT_USAGE, STOP_WITH_STDIN] : [REPORT_USAGE]).flatMap((url) => ['--import', url])
  const node = [process.execPath, `--max-old-space-size=${HEAP_MB}`, ...preloads, entry, ...args]
  // A shell stands between, or the child's peak would start at this process's own.
  const script = `ulimit -t ${2 * MOST_CPU_SECONDS.accepted}; cat | "$@"`
  const options = { env: { ...isolated(env), PATH: process.env.PATH }, maxBuffer: 2 ** 27 }
  const ending = promisify(execFile)('sh', ['-c', script, 'sh', ...node], options)
  const ended = ending.catch((error) => error)
  const { child } = ending
  const started = () => Promise.race([once(createInterface(child.stdout as Readable), 'line'), ended.then(() => [''])])
  const told = client
    ? await started()
        .then(([line]) => client(line))
        .catch(String)
    : ''
  // A command that refuses does not read on.
  child.stdin?.on('error', () => {}).end(stdin)
  const { code: exitCode = 0, stdout, stderr } = await ended
  const output = `${told}${stdout}${stderr}`
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(/USAGE(.*)\n$/.exec(output)?.[1] ?? '{}')
  return { exitCode, output, rssMb: maxRSS / 1024, cpuSeconds: (userCPUTime + systemCPUTime) / 1e6 }
}

/** A test for each size of each trial. `--reporter verbose` shows what each used. */
export function tryEach(trials: Trial[]): void {
  for (const { name, accepted, refused, command, prints, says = '', exitCode = 2 } of trials) {
    for (const size of refused === undefined ? accepted : [...accepted, refused]) {
      const outcome = size === refused ? 'refused' : 'accepted'
      test(`${name}: ${size}${size === refused ? ' is refused' : ''}`, async ({ annotate }) => {
        const run = await measure(await command(size))
        await annotate(`${run.cpuSeconds.toFixed(1)} s of CPU, ${run.rssMb.toFixed(0)} MB`)
        expect(run.exitCode, run.output.slice(0, 1000)).toBe(size === refused ? exitCode : 0)
        expect(run.output.slice(0, 20_000)).toMatch(size === refused ? says : prints)
        expect(run.rssMb).toBeLessThan(MOST_RSS_MB)
        expect(run.cpuSeconds).toBeLessThan(MOST_CPU_SECONDS[outcome])
      })
    }
  }
}
