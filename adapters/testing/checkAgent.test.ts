import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { SDK_V1 } from '../../property-tests/mcpClients.ts'
import { aLoan, scratchFile } from '../../property-tests/rig.ts'
import { replay } from '../audit.ts'
import { loadScenario } from '../scenario/loadScenario.ts'
import { runScenario } from '../scenario/runScenario.ts'
import {
  assertAgent,
  checkAgent,
  faults,
  invariant,
  keepsAtLeast,
  noDefaults,
  owesAtMost,
  paysAtMost,
} from './index.ts'

const briefly = (test) => ({
  lasts: '1 day',
  every: '1 day',
  hazards: [],
  saveTo: scratchFile('failure.yaml'),
  ...test,
})
const always = (hazard) => [fc.constant({ ...hazard, lasts: '1 day' })]
const { action, ...loanTerms } = aLoan

/** Gives the steps, once it has seen that the scenario runs to its last and fails there alone. */
async function reproduced({ file, problem }, says = problem) {
  const scenario = await loadScenario(file)
  const sandbox = await createSandbox({ policy: scenario.policy })
  const failures = []
  for await (const report of runScenario(scenario, sandbox)) failures.push(report.failures)
  expect(failures).toEqual([...scenario.steps.slice(1).map(() => []), [expect.stringContaining(says)]])
  expect((await replay(sandbox.ledger)).error).toBeNull()
  return scenario.steps.map(({ fields }) => fields)
}

test('an agent that retries under a new id borrows twice after a crash, and one that keeps its id does not', async () => {
  const borrowing = (idOf) =>
    briefly({
      async agent({ engine, turn, memory }) {
        memory.isDone ||= (await engine.run({ ...aLoan, requestId: idOf(turn) })).status === 'done'
      },
      invariants: [owesAtMost('101 USDG')],
      hazards: always({ fault: { kind: 'crash', event: 'Finished' } }),
      runs: 4,
    })
  const { failure } = await checkAgent(borrowing((turn) => `$try${turn}`))
  expect(failure).toMatchObject({ invariant: 'I owe at most 101 USDG', problem: 'the wallet owes 202 USDG', turn: 1 })
  expect(await reproduced(failure)).toMatchObject([
    { fault: { kind: 'crash' }, lasts: '1 day' },
    { requestId: '$$try0', expect: { refused: 'CRASHED' } },
    { advanceTime: '1 day' },
    { requestId: '$$try1', expect: { status: 'done' } },
    { check: { owesAtMost: '101 USDG' } },
  ])
  expect((await assertAgent(borrowing(() => 'once'))).fired.crash).toBeGreaterThan(0)
})

test('a read stays in the scenario when a fault has counted it', async () => {
  const { failure } = await checkAgent(
    briefly({
      async agent({ engine, sellerUrl: url }) {
        await engine.preview({ action: 'pay', url })
        const pay = (requestId) => engine.run({ action: 'pay', url, requestId, headers: { authorization: 'hunter2' } })
        if ((await pay('first')).error) await pay('second')
      },
      invariants: [paysAtMost('0.001 USDG')],
      hazards: always({ fault: { kind: 'false-status', url: 'seller', status: 500, skip: 2 } }),
    }),
  )
  expect((await reproduced(failure)).filter(({ preview }) => preview)).not.toEqual([])
  expect(failure.scenario).not.toContain('hunter2')
})

test('an invariant of your own fails in the scenario on what it read', async () => {
  const hazards = [fc.constant({ keeper: 'hold', lasts: '30 days' })]
  const agent = ({ engine, turn }) => turn === 0 && engine.run(aLoan)
  const listed = await checkAgent(
    briefly({
      agent,
      hazards,
      invariants: [
        invariant('funded', async ({ read }) => (await read({ action: 'loan', loanId: '1' })).state === 'ACTIVE'),
      ],
    }),
  )
  expect(listed.failure.hazards).toMatchObject([{ turn: 0, keeper: 'hold' }])
  await reproduced(listed.failure, 'loan gave what must never be')
})

test('a loan that runs out is a default even while the keeper is held', async () => {
  const sandbox = await createSandbox()
  await sandbox.engine.run(aLoan)
  await sandbox.keeper.hold()
  expect(await noDefaults().judge(sandbox)).toBeUndefined()
  await sandbox.advanceTime('8 days')
  expect((await noDefaults().judge(sandbox)).problem).toMatch(/^loan 1 was not repaid/)
})

test.each([
  ['a transport', (mcp) => mcp.transport()],
  ['a command', async (mcp) => new SDK_V1.StdioTransport(await mcp.command())],
])('an MCP client is tested through %s, and cannot steer the sandbox', async (_, reach) => {
  let names
  async function agent({ mcp, memory }) {
    if (!memory.client) {
      memory.client = SDK_V1.createClient()
      await memory.client.connect(await reach(mcp))
    }
    names = (await memory.client.listTools()).tools.map(({ name }) => name)
    await memory.client.callTool({ name: 'gage_borrow', arguments: loanTerms })
  }
  const { failure } = await checkAgent(briefly({ agent, invariants: [keepsAtLeast('9 NVDA')] }))
  expect(failure).toMatchObject({ problem: 'the wallet holds 8 NVDA', turn: 1 })
  await reproduced(failure)
  expect(names.filter((name) => name.startsWith('sandbox_'))).toEqual([])
  expect(names).toContain('x402_pay')
})

test("an agent's own error fails the test, and so does its invalid input", async () => {
  const invariants = [noDefaults()]
  await expect(assertAgent(briefly({ agent: ({ memory }) => memory.loan.id, invariants }))).rejects.toMatchObject({
    code: 'AGENT_FAILED',
    message: expect.stringMatching(/^The agent threw at turn 0: TypeError.+tallystick run /s),
  })
  const { failure } = await checkAgent(briefly({ agent: ({ engine }) => engine.run({ action: 'rol' }), invariants }))
  expect(failure.cause.code).toBe('INVALID_INPUT')
})

test.each([
  [{ invariants: [] }, 'invariants: Too small'],
  [{ invariants: [noDefaults] }, 'invariants[0]: expected an invariant, such as noDefaults()'],
  [{ invariants: [keepsAtLeast('1 DOGE')] }, 'keepsAtLeast: expected an amount of one of USDG'],
  [{ every: '1 second' }, 'every: a run has at most 2000 turns'],
  [{ lasts: 'long' }, 'lasts: expected whole seconds, or text such as "6 hours"'],
  [{ hazards: [fc.constant({ rain: true })] }, 'expected one of the fields setPrice, keeper, fault'],
  [{ hazards: always({ fault: { kind: 'lag' } }) }, 'fault.blocks: missing'],
  [{ hazards: [faults()], given: [{ ...aLoan, principal: '500 USDG' }] }, 'given[0]: '],
])('a mistake in the test is named, and never blamed on the agent (%#)', async (mistake, message) => {
  await expect(checkAgent(briefly({ agent() {}, invariants: [noDefaults()], ...mistake }))).rejects.toThrow(message)
})
