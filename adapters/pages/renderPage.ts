import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'

/** The build bundles each `NAME.page.ts` with its styles into this folder. */
const BUNDLES = new URL(import.meta.url.endsWith('.ts') ? '../../dist/pages/' : './pages/', import.meta.url)

export type PageOptions = {
  /** The `NAME` of a `NAME.page.ts`. */
  page: string
  title: string
  /** JSON values for the page's `readData`, by name. Each is parsed only when it is asked for. */
  data?: Record<string, unknown>
  /** Lets the page fetch from the server that it came from. Otherwise it can reach nothing. */
  fetches?: boolean
}

const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`)

const hashSource = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

/** With no `<` in it, no value can end its element. */
const dataBlock = ([name, value]: [string, unknown]): string =>
  `<script type="application/json" id="data-${escapeHtml(name)}">${JSON.stringify(value).replaceAll('<', '\\u003c')}</script>`

/** One HTML file with all that it needs. Its policy runs only its own script, which may not write markup either. */
export async function renderPage({ page, title, data = {}, fetches }: PageOptions): Promise<string> {
  const readAsset = (name: string): Promise<string> => readFile(new URL(name, BUNDLES), 'utf8')
  const script = await readAsset(`${page}.page.js`)
  // The HTML parser turns CRLF into LF before the browser computes the policy's hash.
  const styles = `${await readAsset('page.css')}${await readAsset(`${page}.page.css`)}`.replaceAll('\r\n', '\n')
  const policy = [
    "default-src 'none'",
    `script-src ${hashSource(script)}`,
    `style-src ${hashSource(styles)}`,
    'img-src data:',
    `connect-src ${fetches ? "'self'" : "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ]
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>${escapeHtml(title)}</title>
<link rel="icon" href="data:,">
<style>${styles}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
${Object.entries(data).map(dataBlock).join('\n')}
<script>${script}</script>
</body>
</html>
`
}
