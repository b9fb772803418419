import { execFileSync } from 'node:child_process'
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core'

export const PHONE = { viewport: { width: 375, height: 740 } }

/** The Chromium on PATH. Playwright's own flags keep it off the network. */
export const launchChromium = (): Promise<Browser> =>
  chromium.launch({ executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim() })

/** `problems` gathers the page's errors, breaches of its policy, dialogs, and requests to anywhere but its own origin. */
export async function openPage(
  browser: Browser,
  url: string,
  options: BrowserContextOptions = {},
): Promise<{ page: Page; problems: string[] }> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options })
  const problems: string[] = []
  const own = url.startsWith('file:') ? url.replace(/#.*/, '') : `${new URL(url).origin}/`
  page.on('pageerror', (error) => problems.push(error.message))
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()))
  page.on('dialog', (dialog) => {
    problems.push(`a dialog: ${dialog.message()}`)
    return dialog.dismiss()
  })
  await page.route(
    ({ href }) => !href.startsWith(own),
    (route) => {
      problems.push(`a request to ${route.request().url()}`)
      return route.abort()
    },
  )
  await page.goto(url)
  return { page, problems }
}

export const scrollsSideways = (page: Page): Promise<boolean> =>
  page.evaluate(() => document.documentElement.scrollWidth > document.documentElement.clientWidth)
