import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect } from 'vitest'
import { choosePolicy } from '../../adapters/settings.ts'
import { Policy } from '../../schemas/policy.ts'
import { toolCall } from '../served.ts'
import type { Desk } from './desk.ts'
import type { SetUp } from './follow.ts'

const INIT = 'tallystick init --network mainnet'
const TOUR = 'tallystick run fixtures/scenarios/tour.yaml --ledger tour.sqlite'
const STRICT_POLICY = 'echo "borrow: { perAction: 1 USDG }" > policy.yaml'
const A_TRANSFER = `echo '{"transactions":[{"from":"0x${'1'.repeat(40)}","to":"0x${'2'.repeat(40)}"}]}' > input.json`
const A_PAYMENT = toolCall('x402_pay', { url: 'https://api.example.com/report', requestId: 'report-1' })

/** Their own test runs them. */
const SHIPPED = ['naiveAgent.js', 'check.js', 'failure.yaml', 'fixedAgent.js'].map((name) => [
  name,
  (_: Desk, text: string) => expect(text).toBe(readFileSync(`adapters/testing/example/${name}`, 'utf8')),
])

export const SET_UPS: Record<string, SetUp> = {
  'README.md': {
    given: [INIT, 'tallystick freeze --network testnet'],
    files: {
      async 'mcp.json'(desk, text) {
        const { command, args } = JSON.parse(text.replace('/path/to/tallystick', resolve('.'))).mcpServers.tallystick
        const { output } = await desk.run([command, ...args].map((word) => `'${word}'`).join(' '))
        expect(JSON.parse(output)).toMatchObject({ event: 'ready', network: 'sandbox' })
      },
    },
  },
  'docs/architecture.md': {
    given: [A_TRANSFER, 'tallystick artifact input.json --kind state-test --out test.json'],
    words: { FILE: 'test.json' },
    drawings: 1,
  },
  'docs/controls.md': {
    given: [INIT],
    words: { ACTION: 'borrow', ADDRESS: `0x${'1'.repeat(40)}`, ID: 'never-made' },
    prints: { 'tallystick policy set': /totalDebt: 300 USDG/, 'tallystick do borrow --token': /Repay +101 USDG/ },
    refused: { 'tallystick withdraw': 'NOT_CONFIRMED', 'tallystick resume': 'NOT_RESUMABLE' },
  },
  'docs/evm.md': {
    given: [A_TRANSFER, 'tallystick artifact input.json --kind state-test --out test.json'],
    words: { FILE: 'test.json', PATTERN: '.' },
  },
  'docs/faults.md': { prints: { 'npm run simulate -- --seeds 1 ': /1 seeds from 248.+Every promise held/s } },
  'docs/history.md': {
    given: [TOUR, STRICT_POLICY],
    words: { L: 'tour.sqlite' },
    prints: {
      'tallystick log tour.sqlite --status': /SPEND_LIMIT_DAY/,
      'tallystick log tour.sqlite --action': / pay +done /,
      'tallystick log tour.sqlite --id': /Borrow: succeeded/,
      'tallystick replay': /SPEND_LIMIT:/,
      'tallystick export': /"Opened"/,
    },
  },
  'docs/lab.md': {
    files: {
      async 'block.json'(desk) {
        const gasOf = async (flags: string) =>
          JSON.parse((await desk.run(`tallystick do run_block --input block.json --json ${flags}`)).output)
            .transactions[0]
        const [now, before] = [await gasOf(''), await gasOf('--fork "{ baseHardfork: fusaka }"')]
        expect(readFileSync('docs/lab.md', 'utf8')).toContain(
          `pays for ${now.gasUsed} gas: ${now.txRegularGas} regular, and ${now.txStateGas} of state gas for the new account. On \`fusaka\` it pays ${before.gasUsed}.`,
        )
      },
    },
  },
  'docs/ledger.md': {
    given: [INIT, TOUR],
    words: { L: 'tour.sqlite', SOURCE: 'tour.sqlite.jsonl' },
  },
  'docs/limits.md': {
    given: [INIT, 'export GAGE_NETWORK=mainnet'],
    words: { FILE: 'policy.yaml' },
    files: {
      async 'policy.yaml'(desk, text) {
        desk.write('defaults.yaml', text.replace(/^(tokens:|.*# an example)\n/gm, ''))
        expect(Policy.parse(await choosePolicy(desk.pathOf('defaults.yaml')))).toEqual(Policy.parse({}))
      },
    },
  },
  'docs/moving.md': { given: [INIT] },
  'docs/networks.md': {
    given: [INIT, STRICT_POLICY],
    words: { N: 'mainnet', L: 'agent.sqlite', FILE: 'policy.yaml', '...': 'gage pay' },
  },
  'docs/payments.md': { given: [INIT, `echo '${A_PAYMENT}' | tallystick mcp --network mainnet`] },
  'docs/reference.md': { words: { ACTION: 'wallet' } },
  'docs/report.md': { given: [TOUR], words: { LEDGER: 'tour.sqlite' } },
  'docs/scenarios.md': { words: { FILE: 'repay.yaml', L: 'repay.sqlite', N: '1', P: '0' } },
  'docs/serve.md': {
    async before(desk) {
      const { greeting } = await desk.leaveRunning('tallystick serve --json')
      desk.routeCurl(`127.0.0.1:3000:${new URL(JSON.parse(greeting).mcpUrl).host}`)
    },
    prints: { curl: /"finalStack":\["0x1"\]/ },
  },
  'docs/testing.md': { files: Object.fromEntries(SHIPPED) },
}
