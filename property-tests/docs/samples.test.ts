import { once } from 'node:events'
import { createServer } from 'node:http'
import { resolve } from 'node:path'
import { serve } from '@hono/node-server'
import { afterAll, expect, onTestFinished, test, vi } from 'vitest'
import { instantSeller } from '../../bench/peers/instantSeller.ts'
import { servedSandbox } from '../processes/servedSandbox.ts'
import { openDesk } from './desk.ts'
import { follow } from './follow.ts'
import { PAGES, samplesIn, samplesOf } from './samples.ts'
import { SET_UPS } from './setUps.ts'

const { network } = await servedSandbox()
const seller = serve({ fetch: instantSeller, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
await once(seller, 'listening')
afterAll(() => seller.close())
const aDesk = () => openDesk(network, `http://127.0.0.1:${seller.address().port}`)

// The pages name real networks, so this comes first, and the suite stops at its first failure.
test('a sample reaches no server but its stand-ins', async () => {
  const other = createServer((_, response) => response.end()).listen(0, '127.0.0.1')
  onTestFinished(() => other.close())
  const reached = vi.fn()
  await once(other.on('connection', reached), 'listening')
  const host = `127.0.0.1:${other.address().port}`
  const desk = aDesk()
  for (const command of [
    `node -e "fetch('http://${host}').catch(() => {})"`,
    `node -e "fetch('https://${host}').catch(() => {})"`,
    `tallystick verify postgres://reader@${host}/ledger`,
  ]) {
    expect(await desk.run(command)).toEqual({ code: 70, output: `A sample may not connect to ${host}.\n` })
  }
  expect((await desk.run(`curl -s http://${host}`)).output).toContain('404')
  expect(reached).not.toHaveBeenCalled()
})

test.each(PAGES)('%s does what it says', (page) => follow(samplesOf(page), aDesk(), SET_UPS[page]))

test('every program also compiles as strict TypeScript', async () => {
  const desk = aDesk()
  const programs = PAGES.flatMap(samplesOf).filter(({ language, name }) => language === 'js' && !name)
  for (const [place, { text }] of programs.entries()) desk.write(`program${place}.ts`, text)
  const options = '--noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node'
  expect(await desk.run(`${resolve('node_modules/.bin/tsc')} ${options} program*.ts`)).toEqual({ code: 0, output: '' })
})

const fenced = (heading, text) => `\`\`\`${heading}\n${text}\n\`\`\`\n`

test.each([
  ['a language that is not run', fenced('python', 'print(1)'), /Nothing runs/],
  ['data with no name', fenced('yaml', 'a: 1'), /Nothing runs/],
  ['a file that nothing reads', fenced('yaml policy.yaml', 'a: 1'), /Nothing runs/],
  ['output of no command', fenced('text', 'done'), /Nothing runs/],
  ['a fence with no language', fenced('', 'ls'), /has no language/],
  ['a fence in a list', '- Run:\n  ```sh\n  ls\n  ```\n', /is indented/],
  ['other output than is shown', `${fenced('sh', 'echo one two')}\n${fenced('text', 'one')}`, /to match/],
  ['a program that prints something else', fenced('js', 'console.log(1) // 2'), /to deeply equal/],
  ['a flag that does not exist', 'Run `tallystick doctor --all`.', /unknown option/],
  ['a command that does not exist', 'Run `tallystick nurse`.', /Usage: tallystick nurse/],
  ['a script that CI does not run', fenced('sh', 'npm run contracts'), /Nothing runs/],
  ['a long run with a wrong flag', fenced('sh', 'npm run simulate -- --hours 1'), /unknown option '--hours'/],
  ['a benchmark that does not exist', 'Run `npm run bench -- W3 W0`.', /no benchmark W0 /],
])('a page fails with %s', async (_, markdown, complaint) => {
  await expect(async () => follow(samplesIn(markdown), aDesk())).rejects.toThrow(complaint)
})
