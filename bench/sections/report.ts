import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, statSync } from 'node:fs'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { figure, type Section } from '../section.ts'
import { startWorker } from '../worker.ts'
import type * as ReportTasks from '../workers/report.ts'

const EVENTS = 100_000
const ROOT = fileURLToPath(new URL('../../', import.meta.url))
const FOLDER = `${ROOT}out/bench/report/`

async function timed(work: () => unknown): Promise<number> {
  const start = performance.now()
  await work()
  return performance.now() - start
}

async function* inChromium(file: string): AsyncGenerator<string[]> {
  const browser = await (await import('../../adapters/pages/testBrowser.ts')).launchChromium()
  try {
    const page = await browser.newPage()
    const intents = page.getByRole('region', { name: 'Intents' })
    const nextFrame = () => page.evaluate('new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))')
    const steps: Record<string, () => Promise<unknown>> = {
      'Open it, until the overview is drawn': () => page.goto(pathToFileURL(file).href),
      'Then, until the intents are listed': () => page.locator('td a').first().waitFor(),
      'Turn a page': () => intents.getByRole('button', { name: 'Next' }).dispatchEvent('click'),
      'Search all intents': () => page.getByRole('searchbox').fill('repay loan 7'),
      'Open an intent': async () => {
        await intents.getByRole('link').first().dispatchEvent('click')
        await page.locator('dialog[open]').waitFor()
      },
    }
    for (const [name, step] of Object.entries(steps))
      yield [name, `${figure(await timed(() => step().then(nextFrame)))} ms`]
  } finally {
    await browser.close()
  }
}

export default {
  title: `The report at ${figure(EVENTS)} events`,
  columns: ['Step', 'Measured'],
  names: ['report'],
  async *rows() {
    const [ledger, file] = [`${FOLDER}ledger.sqlite`, `${FOLDER}report.html`]
    rmSync(FOLDER, { recursive: true, force: true })
    mkdirSync(FOLDER, { recursive: true })
    const worker = await startWorker<typeof ReportTasks>('report')
    await worker.call('writeLedger', ledger, EVENTS).finally(worker.stop)

    const ms = await timed(() =>
      execFileSync(process.execPath, [`${ROOT}dist/cli.js`, 'report', ledger, '--out', file]),
    )
    const megabytes = (path: string): string => `${figure(statSync(path).size / 2 ** 20)} MB`
    yield ['Write it', `${figure(ms / 1000)} s`]
    yield ["Its size, and the ledger's", `${megabytes(file)}, ${megabytes(ledger)}`]
    yield* inChromium(file)
  },
} satisfies Section
