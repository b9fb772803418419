import { afterAll, expect, onTestFinished, test } from 'vitest'
import { scratchFile } from '../../../property-tests/rig.ts'
import { rpc, send, startServer, toolCall } from '../../../property-tests/served.ts'
import { launchChromium, openPage, PHONE, scrollsSideways } from '../../pages/testBrowser.ts'
import { openMetrics, writeEvents } from './store.ts'
import { DAY_MS } from './windows.ts'

const HOSTILE = '<img src=x onerror=alert(1)></script>'
const EIPS = [2780, 7708, 7778, 7843, 7883, 7928, 7951, 7954, 7976, 8024]

const browser = await launchChromium()
afterAll(() => browser.close())

/** One caller makes a call in the middle of each of the last 40 days. Every other one fails. */
async function serveHistory(days = 40) {
  const MCP_METRICS_DB = scratchFile('usage.sqlite')
  const database = openMetrics(MCP_METRICS_DB)
  const eventOf = (_, age) => ({
    ts: Math.round(Date.now() - (age + 0.5) * DAY_MS),
    actorKey: 'regular',
    client: { name: 'w'.repeat(80), version: '1' },
    call: {
      tool: 'run_block',
      durationMs: 1,
      forkId: 'fusaka',
      eips: [EIPS[age % EIPS.length]],
      error: age % 2 ? { code: 'execution_timeout', message: 'The run took too long.' } : undefined,
    },
  })
  writeEvents(database, Array.from({ length: days }, eventOf))
  database.close()
  const server = await startServer(['--workers', '1'], { MCP_METRICS_DB })
  onTestFinished(server.stop)
  return server
}

const section = (page, name) => page.getByRole('region', { name, exact: true })
const figures = (page) => page.locator('.figure').allTextContents()
const soon = (read) => expect.poll(read, { timeout: 30_000 })

test('each window has its own totals, is chosen by keyboard, and survives a reload', async () => {
  const { page, problems } = await openPage(browser, (await serveHistory()).dashboardUrl)
  await soon(() => figures(page)).toEqual(['100%', '1', '7', '3'])
  expect(await page.getByRole('status').textContent()).toMatch(/^Up /)

  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  await soon(() => figures(page)).toEqual(['100%', '1', '1', '0'])
  expect(await section(page, 'Newest errors').textContent()).toContain('No call failed in this window.')

  await page.getByRole('button', { name: '30 days' }).click()
  await page.reload()
  await soon(() => figures(page)).toEqual(['100%', '1', '30', '15'])
  const totals = (name) => section(page, name).getByRole('listitem').allTextContents()
  expect(await totals('Calls by hardfork')).toEqual(['fusaka 30'])
  expect((await totals('Calls by EIP')).sort()).toEqual(EIPS.map((eip) => `EIP-${eip} 3`))
  expect(await section(page, 'Newest errors').textContent()).toContain('1 to 6 of 15')
  expect(await page.locator('main').textContent()).not.toMatch(/revenue|payment|settlement/i)
  expect(problems).toEqual([])
})

test("a new server's page says that it is empty, then shows a stranger's name as text", async () => {
  const { mcpUrl, dashboardUrl } = await serveHistory(0)
  const { page, problems } = await openPage(browser, dashboardUrl)
  await soon(() => section(page, 'Clients').textContent()).toContain('No client came in this window.')

  const clientInfo = { name: HOSTILE, version: '<b>1' }
  await send(mcpUrl, {}, rpc('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo }))
  await send(mcpUrl, {}, toolCall('run_bytecode', { bytecode: '0x600' }))
  await soon(async () => {
    await page.getByRole('button', { name: '24 hours' }).click()
    return section(page, 'Newest errors').textContent()
  }).toContain('bytecode has an odd number of hex digits.')
  const cells = await section(page, 'Clients').getByRole('cell').allTextContents()
  expect(cells.slice(0, 4)).toEqual([HOSTILE, '<b>1', '1', '1'])
  expect([await page.locator('img').count(), problems]).toEqual([0, []])
})

test('in the dark on a phone its charts are drawn and it fits, and it says when the server has gone', async () => {
  const { dashboardUrl, stop } = await serveHistory()
  const { page, problems } = await openPage(browser, dashboardUrl, { ...PHONE, colorScheme: 'dark' })
  await soon(() => figures(page)).toHaveLength(4)
  const hasInk = (canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)
  await soon(() => section(page, 'Calls by tool').locator('canvas').evaluate(hasInk)).toBe(true)
  expect(await page.locator('html').getAttribute('data-theme')).toBe('dark')
  expect([await scrollsSideways(page), problems]).toEqual([false, []])

  await stop()
  await page.getByRole('button', { name: '30 days' }).click()
  await soon(() => page.getByRole('status').textContent()).toMatch(/^Down .* these figures are old\.$/)
})
