import { readdirSync, readFileSync } from 'node:fs'

export const PAGES = [
  'README.md',
  ...readdirSync('docs').flatMap((file) => (file.endsWith('.md') ? [`docs/${file}`] : [])),
]

/** A fenced block, or a command in running text, whose language is `inline`. */
export type Sample = {
  language: string
  /** What follows the language: the file that a reader would save it as. */
  name?: string
  text: string
  /** The `text` block straight after a script, which shows what it prints. */
  output?: string
}

const BLOCK = /^```(?<language>\w+)(?: (?<name>[\w.]+))?\n(?<text>.*?)^```\n/
const SCRIPT = /^```sh\n(?<script>.*?)^```\n(?:\n```text\n(?<output>.*?)^```\n)?/
const STRAY_FENCE = /(?<stray>^ *(?:```|~~~)\w*)/
const INLINE = /`(?<code>[^`]+)`/
const ANY = new RegExp([SCRIPT, BLOCK, STRAY_FENCE, INLINE].map(({ source }) => source).join('|'), 'gms')
const COMMAND = /^(?:tallystick|npm|npx|git)\s/

/** In the order in which they are read. */
export function samplesIn(markdown: string): Sample[] {
  return [...markdown.matchAll(ANY)].flatMap(({ groups: { script, output, stray, code, ...block } = {} }): Sample[] => {
    if (stray) throw new Error(`The fence "${stray}" is indented, has no language or is not closed.`)
    if (script) return [{ language: 'sh', text: script, output }]
    if (code === undefined) return [block as Sample]
    return COMMAND.test(code) ? [{ language: 'inline', text: code.replaceAll('\n', ' ') }] : []
  })
}

export const samplesOf = (page: string): Sample[] => samplesIn(readFileSync(page, 'utf8'))

/** A script's commands, each on one line and without its comment. */
export const commandsIn = (script: string): string[] =>
  script
    .replace(/\\\n\s*/g, '')
    .split(/\n| && /)
    .map((line) => line.replace(/(?:^|\s+)#.*/, ''))
    .filter(Boolean)
