import { expect } from 'vitest'
import type { Desk } from './desk.ts'
import { checkScriptExists, checkWithoutRunning, mayBeRun } from './npmCommands.ts'
import { commandsIn, type Sample } from './samples.ts'

/** What a page takes for granted, and what it says in prose. */
export type SetUp = {
  /** Commands that are run first, once the page's files are saved. */
  given?: string[]
  before?(desk: Desk): Promise<void>
  /** What its placeholders stand for. */
  words?: Record<string, string>
  /** What a command must print, by the way that it starts. */
  prints?: Record<string, RegExp>
  /** The code of a command that is meant to be refused. */
  refused?: Record<string, string>
  /** For each of its files that none of its commands reads. */
  files?: Record<string, (desk: Desk, text: string) => unknown>
  /** How many of its `text` blocks are drawings. */
  drawings?: number
}

const RUNS_UNTIL_STOPPED = /^tallystick (?:sandbox|serve|watch(?!.* --once))\b/
const NAME_ALONE = /^(?:tallystick (?:policy \w+|[a-z]+)|npm run [\w:-]+)$/

/** Does what a page says, in order. A sample that it has no way to run is a failure. */
export async function follow(samples: Sample[], desk: Desk, setUp: SetUp = {}): Promise<void> {
  const { given = [], words = {}, prints = {}, refused = {}, files = {}, drawings = 0 } = setUp
  const ran: string[] = []

  async function run(command: string): Promise<string> {
    ran.push(command)
    if (!mayBeRun(command)) return ''
    const running = RUNS_UNTIL_STOPPED.test(command) && (await desk.leaveRunning(command))
    const { code, output } = await (running ? running.stop() : desk.run(command))
    expect(code, `${command}\n${output}`).toBe(Object.keys(refused).some((start) => command.startsWith(start)) ? 1 : 0)
    for (const [start, expected] of Object.entries({ 'tallystick mcp': '"event":"ready"', ...prints, ...refused })) {
      if (command.startsWith(start)) expect(output, command).toMatch(expected)
    }
    return output
  }

  async function runScript(script: string, shown?: string): Promise<void> {
    let printed = ''
    for (const command of commandsIn(script)) printed += await run(command)
    if (shown) expect(printed).toMatch(patternOf(shown))
  }

  /** Running text may only name a command, or give its usage, which is run with every option. */
  async function runInline(text: string): Promise<void> {
    if (!NAME_ALONE.test(text)) {
      await run(text.replace(/[[\]]/g, '').replace(/\b[A-Z]+\b|\.\.\./g, (word) => words[word] ?? word))
    } else if (text.startsWith('npm ')) {
      checkScriptExists(text)
    } else {
      expect((await desk.run(`${text} --help`)).output).toContain(`Usage: ${text} `)
    }
  }

  /** A comment after `console.log` is the line that it prints. */
  async function runProgram(program: string, file: string): Promise<void> {
    desk.write(file, program)
    const said = [...program.matchAll(/console\.log.* \/\/ (.+)/g)].map(([, line]) => line)
    expect((await run(`node ${file}`)).trim().split('\n'), program).toEqual(said)
  }

  const saved = samples.flatMap(({ name, text }) => (name ? [{ name, text }] : []))
  for (const { name, text } of saved) desk.write(name, text)
  for (const command of given) await run(command)
  await setUp.before?.(desk)

  const notRun: string[] = []
  for (const [place, { language, name, text, output }] of samples.entries()) {
    if (name) continue
    if (language === 'sh') await runScript(text, output)
    else if (language === 'js') await runProgram(text, `program${place}.js`)
    else if (language === 'inline') await runInline(text)
    else if (language !== 'text') notRun.push(text)
  }
  for (const { name, text } of saved) {
    if (files[name]) await files[name](desk, text)
    else if (!ran.some((command) => command.split(' ').includes(name))) notRun.push(text)
  }
  const heldBack = ran.filter((command) => !mayBeRun(command))
  await checkWithoutRunning(heldBack, desk)
  const drawn = samples.filter(({ language }) => language === 'text').map(({ text }) => text)
  expect([...notRun, ...drawn.slice(drawings)], 'Nothing runs these samples').toEqual([])

  const expected = [...Object.keys(prints), ...Object.keys(refused), ...Object.keys(files)]
  const met = [...ran, ...saved.map(({ name }) => name)]
  const stale = expected.filter((start) => !met.some((one) => one.startsWith(start)))
  expect(stale, 'The page no longer has these').toEqual([])
}

/** In shown output, `…` stands for any part of a line. */
const patternOf = (shown: string): RegExp =>
  new RegExp(`^${shown.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&').replace(/… */g, '.*')}$`)
