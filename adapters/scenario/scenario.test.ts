import { readdirSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { scratchFile } from '../../property-tests/rig.ts'
import { loadScenario } from './loadScenario.ts'
import { runScenario } from './runScenario.ts'

async function run(file) {
  const scenario = await loadScenario(file)
  const reports = []
  for await (const report of runScenario(
    scenario,
    await createSandbox({ seed: scenario.seed, policy: scenario.policy }),
  ))
    reports.push(report)
  return reports
}

function saved(text) {
  const file = scratchFile('scenario.yaml')
  writeFileSync(file, text)
  return file
}

const failures = async (text) => (await run(saved(text))).flatMap((report) => report.failures)

test.each(readdirSync('fixtures/scenarios'))('the example %s meets its expectations', async (name) => {
  expect((await run(`fixtures/scenarios/${name}`)).flatMap((report) => report.failures)).toEqual([])
})

const BIG = '123456789012345678901234567890'
const [FROM, TO] = [`0x${'0'.repeat(38)}a1`, '0x1000000000000000000000000000000000000e10']
const topic = (value) => `0x${BigInt(value).toString(16).padStart(64, '0')}`

test.each([
  ['YAML', `steps:\n- action: run_block\n  transactions: [{ from: ${FROM}, to: ${TO}, value: ${BIG} }]`],
  [
    'JSON',
    `{\n\t"steps": [{"action": "run_block", "transactions": [{"from": "${FROM}", "to": "${TO}", "value": ${BIG}}]}]\n}`,
  ],
  [
    'YAML saved on Windows',
    `\uFEFFsteps:\r\n- action: run_block\r\n  transactions:\r\n  - from: ${FROM}\r\n    to: ${TO}\r\n    value: ${BIG}\r\n`,
  ],
])('an unquoted address and a 30-digit amount in %s are read exactly', async (_, text) => {
  const [{ result }] = await run(saved(text))
  // Under EIP-7708 the transfer of ETH is logged.
  expect(result.transactions[0].logs[0]).toMatchObject({
    topics: [expect.anything(), topic(FROM), topic(TO)],
    data: topic(BIG),
  })
})

test.each([
  [
    'a misspelt field',
    'steps:\n- action: wallet\n- action: reclaim\n  loanId: 1\n  dryRun: true',
    'line 5: steps[1].dryRun: no such field',
  ],
  ['a missing field', 'steps:\n- action: wallet\n\n- action: roll', 'line 4: steps[1].loanId: missing'],
  ['an unknown action', 'steps:\n- say: hello\n  action: steal', 'line 3: steps[0].action: expected one of'],
  ['an unknown step', 'steps:\n- wait: 5', 'line 2: steps[0]: expected one of the fields action, advanceTime'],
  ['a bad duration', 'steps:\n- advanceTime: soon', 'line 2: steps[0].advanceTime: expected whole seconds'],
  [
    'a bad limit',
    'policy:\n  pay:\n    perDay: lots\nsteps: [{ action: wallet }]',
    'line 3: policy.pay.perDay: expected an amount',
  ],
  [
    'a name that no step has',
    'steps:\n- action: loan\n  loanId: $first.loan',
    'line 3: steps[0].loanId: no earlier step has "as: first"',
  ],
  [
    'a field that a result lacks',
    'steps:\n- { action: wallet, as: w }\n- action: loan\n  loanId: $w.loan.id',
    'line 4: steps[1].loanId: "w" has no loan.id',
  ],
  [
    'too many decimals',
    'steps:\n- setPrice:\n    token: NVDA\n    price: 0.1234567 USDG',
    'line 4: steps[0].setPrice.price: USDG has only 6 decimals',
  ],
  ['a repeated field', 'steps:\n- action: wallet\n  action: collect', 'line 3: this key is given twice'],
  [
    'a no-break space',
    'name:\u00a0Tour\nsteps: []',
    'line 1: Implicit keys need to be on a single line (it has the character U+00A0)',
  ],
  ['a fault after old Mac line ends', 'steps:\r- action: wallet\r- wait: 5', 'line 3: steps[1]'],
  ['broken YAML', 'steps:\n- action: wallet\n  as: [x', 'line 3: '],
])('%s is refused with its line', async (_, text, message) => {
  await expect(run(saved(text))).rejects.toThrow(`scenario.yaml, ${message}`)
})

test('a file that is not UTF-8 is refused by that name', async () => {
  await expect(run(saved(Buffer.from('\uFEFFsteps: []', 'utf16le')))).rejects.toThrow(
    'it is not UTF-8 text. Save it as UTF-8.',
  )
})

test('a refusal fails a step unless it is the one expected, and so does its absence', async () => {
  const step = (action, more) => `steps:\n- action: ${action}\n${more}`
  expect(await failures(step('reclaim', '  loanId: 9'))).toEqual([
    'line 2: refused with LOAN_NOT_FOUND, which the step does not expect',
  ])
  expect(await failures(step('reclaim', '  loanId: 9\n  expect: { refused: TERM_ENDED }'))).toEqual([
    'line 4: expect.refused: expected "TERM_ENDED", got "LOAN_NOT_FOUND"',
  ])
  expect(await failures(step('collect', '  expect: { refused: NOT_FOUND }'))).toEqual([
    'line 3: expect.refused: it was not refused',
  ])
})
