import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { tallystick } from '../../property-tests/cli.ts'
import { savedFile, scratchFile } from '../../property-tests/rig.ts'

async function savedLedger() {
  const ledger = scratchFile('ledger.sqlite')
  const sandbox = await createSandbox({ ledger, policy: { pay: { perDay: '0.001 USDG' } } })
  const pay = (requestId) => sandbox.engine.run({ action: 'pay', url: SELLER_URL, requestId }).catch(() => {})
  await pay('old')
  await sandbox.advanceTime('3 days')
  await pay('new')
  await pay('over')
  await sandbox.engine.run({ action: 'collect' })
  await sandbox.close()
  return ledger
}

test('the log says why a payment was refused, and its filters combine', async () => {
  const ledger = await savedLedger()
  const log = (...flags) => tallystick(['log', ledger, ...flags])
  const [why, lately, events, typo] = await Promise.all([
    log('--status', 'refused'),
    log('--since', '2 days', '--action', 'pay', '--json'),
    log('--status', 'refused', '--events', '--json'),
    log('--status', 'refuse', '--since', '01/02/2027'),
  ])
  expect(why).toMatchInlineSnapshot(`
    {
      "code": 0,
      "stderr": "",
      "stdout": "TIME (UTC)           ID            ACTION        STATUS          WHAT
    2027-01-18 08:00:03  over          pay           refused         http://seller.sandbox.localhost/prices
        SPEND_LIMIT_DAY: To pay 0.001 USDG would pass the daily limit of 0.001 USDG, of which 0 USDG is left. Ask for less, wait, or have the owner raise pay.perDay.
    ",
    }
  `)
  expect(JSON.parse(lately.stdout).map(({ id }) => id)).toEqual(['new', 'over'])
  expect(JSON.parse(events.stdout).map(({ id, type }) => `${id} ${type}`)).toEqual(['over Started', 'over Refused'])
  expect(typo).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/since: expected a date.*status.*"refused"/),
  })
})

test('an exported incident replays from its file, under another policy too, and says what it takes on trust', async () => {
  const incident = savedFile(
    'incident.jsonl',
    (await tallystick(['export', await savedLedger(), '--intent', 'new'])).stdout,
  )
  const policy = savedFile('policy.yaml', 'pay:\n  perWeek: 0.0015 USDG\n')
  const { stdout, ...rest } = await tallystick(['replay', incident, '--policy', policy])
  expect(rest).toEqual({ code: 0, stderr: '' })
  expect(stdout.replace(/0x\w{64}/g, '<hash>').replace(/of \d+ events/, 'of <n> events')).toMatchInlineSnapshot(`
    "Would have been refused:
      2027-01-18 08:00:02  new           pay
          SPEND_LIMIT_WEEK: To pay 0.001 USDG would pass the weekly limit of 0.0015 USDG, of which 0.0005 USDG is left. Ask for less, wait, or have the owner raise pay.perWeek.

    1 attempt judged under this policy, each against the history as it really was.
      Would have been refused: 1
      Allowed then, and would still be: 0

    1 intent derived again from 9 events, with no network and no key.
    This is the incident of "new" alone, from a ledger of <n> events with the head <hash>.
    It takes the books on trust: what was spent, held and open when it began, and what others changed meanwhile.
    Head <hash>
    "
  `)
})
