import { mkdir, open, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { InvalidInputError } from '../../schemas/parse.ts'
import { renderPage } from '../pages/renderPage.ts'
import { buildReport } from '../report/buildReport.ts'
import { withProgress } from './progress.ts'
import { counted, printable } from './terminal.ts'

const TITLE = 'tallystick report'
const HEAD_BYTES = 1024

type Flags = { out: string; callTrees: string; json?: boolean }

const invalid = (flag: string, problem: string): Error =>
  new InvalidInputError('The command', [{ path: [flag], problem }])

export async function report(ledger: string, { out, callTrees, json }: Flags): Promise<boolean> {
  if (!/^(?:\d{1,9}|all)$/.test(callTrees)) throw invalid('--call-trees', 'expected a whole number, or all')
  if (await holdsSomethingElse(out)) throw invalid('--out', `${out} exists and is not a report; name another file`)
  const data = await withProgress('Reporting', ledger, (store, { update }) =>
    buildReport(store, { callTrees: callTrees === 'all' ? Infinity : Number(callTrees), onProgress: update }),
  )
  const html = await renderPage({ page: 'report', title: TITLE, data })
  // It has no signatures, but it does tell all that the wallet has done.
  await mkdir(dirname(out), { recursive: true })
    .then(() => writeFile(out, html, { mode: 0o600 }))
    .catch(({ code }) => {
      throw invalid('--out', `${out} cannot be written (${code}); name another file`)
    })

  const { events, intents, head, alerts } = data.overview
  if (json) {
    console.log(JSON.stringify({ ok: true, file: out, events, intents, head, attention: alerts }))
  } else {
    console.log(printable(`Report  ${out}: ${counted(intents, 'intent')} from ${counted(events, 'event')}`))
    for (const { tone, title } of alerts) if (tone !== 'info') console.log(printable(`        ${title}`))
  }
  return true
}

/** Only an earlier report is replaced: a slip of the hand must not cost the ledger. */
async function holdsSomethingElse(path: string): Promise<boolean> {
  const file = await open(path).catch(() => undefined)
  const start = await file
    ?.read(Buffer.alloc(HEAD_BYTES))
    .catch(() => undefined)
    .finally(() => file.close())
  return Boolean(start?.bytesRead && !start.buffer.includes(`<title>${TITLE}</title>`))
}
