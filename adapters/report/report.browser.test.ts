import { writeFileSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { pathToFileURL } from 'node:url'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { toJsonLines } from '../../ledger/jsonLines.ts'
import { busyAgent } from '../../property-tests/busyAgent.ts'
import { tallystick } from '../../property-tests/cli.ts'
import { eventsOf, forge, savedFile, scratchFile } from '../../property-tests/rig.ts'
import { renderPage } from '../pages/renderPage.ts'
import { launchChromium, openPage, PHONE, scrollsSideways } from '../pages/testBrowser.ts'
import { buildReport } from './buildReport.ts'
import { DETAILS_PER_BLOCK } from './model.ts'

const browser = await launchChromium()
afterAll(() => browser.close())

const reportOf = (store) => buildReport(store, { callTrees: Infinity })
const { ledger } = await busyAgent()
const busy = await reportOf(ledger)

/** From a file, with the network off. Any error, dialog or request fails the test. */
async function open(data, options = {}, hash = '') {
  const file = savedFile('report.html', await renderPage({ page: 'report', title: 'report', data }))
  const { page, problems } = await openPage(browser, pathToFileURL(file).href + hash, { offline: true, ...options })
  onTestFinished(async () => {
    await page.close()
    expect(problems).toEqual([])
  })
  const region = (name) => page.locator(`section[aria-label="${name}"]`)
  await region('Intents').locator('tbody, .empty').waitFor()
  return { page, region, dialog: page.getByRole('dialog') }
}

const pixelsOf = (canvas) => canvas.evaluate((element) => element.toDataURL())

test('the first screen says what needs attention, and what the agent holds, owes and spent', async () => {
  const { region } = await open(busy)
  const figures = { Holds: '1,143.65 USDG', Owes: '251.4 USDG', Spent: '26.35 USDG' }
  for (const [name, figure] of Object.entries(figures)) {
    expect(await region(name).locator('.figure').innerText()).toBe(figure)
    const { y, height } = await region(name).boundingBox()
    expect(y + height).toBeLessThan(600)
  }
  expect(await region('Needs attention').locator('strong').allInnerTexts()).toEqual([
    'Loan 5 ends within a day',
    '1 outcome is unknown',
  ])
  expect(await region('Open holds and unknown outcomes').innerText()).toMatch(/maps\.example.*0\.2 USD/s)
  expect(await region('Payments by seller').innerText()).toMatch(/search\.example\.localhost\s+11\.25 USDG/)
  expect(await region('Refusals').innerText()).toContain('would pass the daily limit of 250 USDG')
})

test('a rolled loan begins on the timeline where the one before it stops', async () => {
  const { region } = await open(busy)
  const [first, second] = await Promise.all(
    ['#1', '#3'].map((id) => region('Loans').locator('.bar', { hasText: id }).boundingBox()),
  )
  expect(first.width).toBeGreaterThan(100)
  expect([second.x, second.y]).toEqual([expect.closeTo(first.x + first.width, 0), first.y])
})

test('it starts in the theme of the system, and the charts follow a change of theme or of token', async () => {
  const { page, region } = await open(busy, { colorScheme: 'dark' })
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
  const canvas = region('Balances over time').locator('canvas')
  expect(await background()).toBe('rgb(16, 18, 22)')
  const pictures = [await pixelsOf(canvas)]
  await page.getByRole('button', { name: 'Light theme' }).click()
  expect(await background()).toBe('rgb(245, 244, 240)')
  pictures.push(await pixelsOf(canvas))
  await region('Balances over time').getByRole('button', { name: 'NVDA' }).click()
  pictures.push(await pixelsOf(canvas))
  expect(new Set(pictures).size).toBe(3)
})

test('by keyboard alone an intent is found, and opens to its plan, rehearsal, receipt and call tree', async () => {
  const { page, dialog } = await open(busy)
  const focused = () => page.evaluate(() => document.activeElement.textContent)
  await page.keyboard.press('/')
  await page.keyboard.type('roll another')
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key)
  await dialog.waitFor()
  const text = await dialog.innerText()
  expect(text).toMatch(/Plan\s+Pay now\s+2 USDG/)
  expect(text).toMatch(/3\. Roll over as rehearsed.*Rehearsal\s+Receipt.*Moved\s+−2 USDG\s+−2 USDG/s)
  expect(text).toContain('gage core reclaim(1, gage rollover router)')
  await page.keyboard.press('Escape')
  await dialog.waitFor({ state: 'hidden' })
  expect(await focused()).toBe('Roll loan 1 for another 7 days')
})

test('a call tree that was left out says how to get it', async () => {
  const { page, region, dialog } = await open(await buildReport(ledger, { callTrees: 0 }))
  await page.getByRole('searchbox').fill('roll another')
  await region('Intents').getByRole('link').click()
  expect(await dialog.innerText()).toContain(
    'No call tree. It was left out to keep this report quick; --call-trees all',
  )
})

test('intents are paged and filtered, and an address opens any of them', async () => {
  const { engine } = await createSandbox({ policy: { pay: { perDay: '0.26 USDG' } } })
  const count = DETAILS_PER_BLOCK + 12
  for (let item = 1; item <= count; item++) {
    await engine
      .run({ action: 'pay', url: 'http://seller.sandbox.localhost/prices', requestId: `item-${item}` })
      .catch(() => {})
  }
  const { seq } = (await eventsOf(engine.ledger)).find(({ id }) => id === `item-${count}`)
  const { page, region, dialog } = await open(await reportOf(engine.ledger), {}, `#intent-${seq}`)
  expect(await dialog.innerText()).toMatch(/item-262.*would pass the daily limit/s)
  await page.keyboard.press('Escape')

  const ids = () => region('Intents').locator('td code').allInnerTexts()
  await region('Intents').getByRole('button', { name: 'Next' }).click()
  expect((await ids())[0]).toBe('item-237')
  await page.getByLabel('Status').selectOption('refused')
  expect(await ids()).toEqual(['item-262', 'item-261'])
  expect(await region('Holds').innerText()).toContain('Not known')
  expect(await region('Needs attention').innerText()).toContain('A limit is near')
})

test("nothing is wider than a phone's screen", async () => {
  const { page, region, dialog } = await open(busy, PHONE)
  await region('Loans').locator('summary').click()
  expect(await scrollsSideways(page)).toBe(false)
  await page.getByRole('searchbox').fill('roll another')
  await region('Intents').getByRole('link').click()
  expect(await dialog.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0)
})

test('a token, vault, network or request named with markup is shown as text', async () => {
  const markup = '</script><script>alert(1)</script><img src=x onerror=alert(2)><!--'
  // The engine lets no such name in, but a ledger is a file that anyone may have written.
  const renamed = JSON.stringify(await eventsOf(ledger)).replace(
    /"(NVDA|Sandbox USDG|sandbox|auto:124)"/g,
    `"${markup}"`,
  )
  const { page, region, dialog } = await open(await reportOf(forge(JSON.parse(renamed))))
  expect(await page.locator('header.top').innerText()).toContain(markup)
  expect(await region('Holds').innerText()).toContain(`Vault ${markup}`)
  for (const name of ['Needs attention', 'Balances over time', 'Loans'])
    expect(await region(name).innerText()).toContain(markup)
  await page.getByRole('searchbox').fill('deposit')
  await region('Intents').getByRole('link').click()
  expect(await dialog.innerText()).toContain(`${markup} deposit(80000000`)
  expect(await page.locator('img, script:not([type])').count()).toBe(1)
})

test('an incident opens to its call tree, and claims nothing of the wallet', async () => {
  const [whole, incident, out] = ['whole.jsonl', 'incident.jsonl', 'report.html'].map(scratchFile)
  await writeFile(whole, toJsonLines(ledger))
  writeFileSync(incident, (await tallystick(['export', whole, '--intent', 'auto:37'])).stdout)
  expect(await tallystick(['report', incident, '--out', out])).toMatchObject({ code: 0 })
  const { page, problems } = await openPage(browser, pathToFileURL(out).href)
  await page.getByRole('link', { name: 'Roll loan 1' }).click()
  expect(await page.getByRole('dialog').innerText()).toContain('gage core reclaim(1, gage rollover router)')
  expect(await page.locator('main h2').allInnerTexts()).toEqual(['Intents'])
  expect(problems).toEqual([])
})

test('a ledger with no intent yet makes a calm page', async () => {
  const { region } = await open(await reportOf((await createSandbox()).ledger))
  expect(await region('Needs attention').innerText()).toContain('Nothing needs attention')
  expect(await region('Owes').locator('.figure').innerText()).toBe('Nothing')
})
