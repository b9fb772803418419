import { setTimeout as delay } from 'node:timers/promises'
import { InMemoryTransport } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { MCP_CLIENTS, PINNED_CLIENT, SDK_V1 } from '../../property-tests/mcpClients.ts'
import { aLoan, balanceOf, engineOn } from '../../property-tests/rig.ts'
import { replay } from '../audit.ts'
import { createServerFactory } from './createServerFactory.ts'
import { operationTools } from './tools.ts'

const ACCEPT = { action: 'accept', content: { approve: true } }
const SELLER_URL = 'http://shop.localhost/goods'
const { action, ...loanTerms } = aLoan
const PAYMENT = { name: 'x402_pay', arguments: { url: SELLER_URL } }
const BORROW = { name: 'gage_borrow', arguments: loanTerms }
/** Each call, with the token that it spends and the amount in base units. */
const CALLS = [
  { call: PAYMENT, symbol: 'USDG', amount: 2000n },
  { call: BORROW, symbol: 'NVDA', amount: 10n ** 18n },
]

const sandbox = await createSandbox()
afterAll(sandbox.close)
const setPrice = (price) => sandbox.addSeller({ url: SELLER_URL, price })
const withArguments = (call, fields) => ({ ...call, arguments: { ...call.arguments, ...fields } })
function getOutcomeCode({ content }) {
  const { error, status } = JSON.parse(content[0].text)
  return error?.code ?? status
}

/** Connects a client to a new engine on which every action needs approval. */
async function connectClient(sdk, { capabilities = { elicitation: {} }, timeoutMs = 50_000 } = {}) {
  const snapshotId = await sandbox.snapshot()
  setPrice('0.002 USDG')
  const engine = await engineOn(sandbox, { policy: { approvalAbove: '0', pay: { duplicateWindowSeconds: 0 } } })
  const leaving = new AbortController()
  const session = { engine: async () => engine, leaving: leaving.signal }
  const tools = operationTools({ ...session, hasKey: true, readOnly: false }).map((tool) => ({
    ...tool,
    call: (fields, options) => tool.call(fields, { ...options, timeoutMs }),
  }))
  const [clientTransport, transport] = InMemoryTransport.createLinkedPair()
  serveStdio(createServerFactory(tools, '', session), { transport })
  const client = sdk.createClient(capabilities)
  await client.connect(clientTransport)
  onTestFinished(async () => {
    await client.close()
    expect((await replay(engine.ledger)).error).toBeNull()
    await sandbox.revert(snapshotId)
  })

  const getBalance = (symbol) => balanceOf(sandbox, sandbox.world.tokens[symbol], engine.wallet)
  const initialBalances = { USDG: await getBalance('USDG'), NVDA: await getBalance('NVDA') }
  const forms = []
  return {
    client,
    engine,
    forms,
    leaving,
    callTool: async (call) => getOutcomeCode(await client.callTool(call)),
    getSpentAmount: async (symbol = 'USDG') => initialBalances[symbol] - (await getBalance(symbol)),
    listWaitingIds: async () => (await engine.owner.standing()).waiting.map(({ id }) => id),
    setResponder: (respond) =>
      sdk.setElicitationHandler(client, ({ params }) => forms.push(params.message) && respond()),
  }
}

describe.each(MCP_CLIENTS)('$label', (sdk) => {
  test.each(CALLS)('$call.name runs once, and only after `approve: true`', async ({ call, symbol, amount }) => {
    const { callTool, setResponder, forms, getSpentAmount, listWaitingIds } = await connectClient(sdk)
    const responses = [
      [{ action: 'decline' }, 'APPROVAL_DECLINED'],
      [{ action: 'accept', content: { approve: false } }, 'APPROVAL_DECLINED'],
      [{ action: 'cancel' }, 'APPROVAL_NEEDED'],
      [{ action: 'accept', content: {} }, 'APPROVAL_NEEDED'],
      [{ action: 'accept', content: { approve: 'true' } }, 'APPROVAL_NEEDED'],
    ]
    for (const [index, [response, expectedCode]] of responses.entries()) {
      setResponder(() => response)
      expect(await callTool(withArguments(call, { requestId: `r${index}` }))).toBe(expectedCode)
    }
    expect(await getSpentAmount(symbol)).toBe(0n)

    setResponder(() => ACCEPT)
    const namedCall = withArguments(call, { requestId: 'approved' })
    expect([await callTool(namedCall), await callTool(namedCall)]).toEqual(['done', 'done'])
    expect([await getSpentAmount(symbol), forms.length]).toEqual([amount, responses.length + 1])
    expect(await callTool(call)).toBe('done')
    expect([await getSpentAmount(symbol), forms.length]).toEqual([2n * amount, responses.length + 2])
    expect(forms.at(-1)).toMatch(/^Approve this for wallet 0x.*(0\.002 USDG|Borrow 100 USDG)/s)
    expect(await listWaitingIds()).toEqual(['r2', 'r3', 'r4'])
  })
})

describe.each([SDK_V1, PINNED_CLIENT])('$label', (sdk) => {
  test.each([{}, { elicitation: { url: {} } }])('with capabilities %j the owner approves', async (capabilities) => {
    const { callTool, engine } = await connectClient(sdk, { capabilities })
    for (const { call } of CALLS) {
      expect(await callTool(call)).toBe('APPROVAL_NEEDED')
      await engine.owner.approve((await engine.owner.standing()).waiting[0])
      expect(await callTool(call)).toBe('done')
    }
  })

  test('a call that is cancelled while its form is open pays nothing', async () => {
    const { client, setResponder, getSpentAmount, engine } = await connectClient(sdk)
    const cancellation = new AbortController()
    const response = Promise.withResolvers()
    setResponder(() => {
      cancellation.abort()
      response.resolve(delay(50, ACCEPT))
      return response.promise
    })
    const options = { signal: cancellation.signal }
    await expect(client.callTool(PAYMENT, ...(sdk === SDK_V1 ? [undefined, options] : [options]))).rejects.toThrow()
    await response.promise
    await client.listTools()
    expect([await getSpentAmount(), (await engine.owner.standing()).waiting.length]).toEqual([0n, 1])
  })

  test('no form is sent once the client has closed its input', async () => {
    const { callTool, setResponder, forms, leaving } = await connectClient(sdk)
    setResponder(() => ACCEPT)
    leaving.abort()
    expect([await callTool(PAYMENT), forms]).toEqual(['APPROVAL_NEEDED', []])
  })
})

test('before 2026-07-28, an approval that arrives after the call timed out applies to the next call', async () => {
  const { callTool, setResponder, forms, listWaitingIds } = await connectClient(SDK_V1, { timeoutMs: 1000 })
  const response = Promise.withResolvers()
  setResponder(() => response.promise)
  expect(await callTool(PAYMENT)).toBe('APPROVAL_NEEDED')
  response.resolve(ACCEPT)
  await vi.waitFor(async () => expect(await listWaitingIds()).toEqual([]), 60_000)
  expect([await callTool(PAYMENT), forms.length]).toEqual(['done', 1])
})

describe('on 2026-07-28', () => {
  test('two overlapping calls with one requestId both return the one loan', async () => {
    const { callTool, setResponder, getSpentAmount, forms } = await connectClient(PINNED_CLIENT)
    const call = withArguments(BORROW, { requestId: 'a' })
    let overlapping
    setResponder(async () => {
      if (forms.length === 1) overlapping = await callTool(call)
      return ACCEPT
    })
    expect([await callTool(call), overlapping, await getSpentAmount('NVDA')]).toEqual(['done', 'done', 10n ** 18n])
  })

  /** `sendRound` returns `input_required` results instead of answering them. */
  async function connectManualClient() {
    const connection = await connectClient(PINNED_CLIENT)
    const sendRound = (call, requestState, approval) =>
      connection.client.callTool(
        { ...call, requestState, inputResponses: approval && { approval } },
        { allowInputRequired: true },
      )
    return { ...connection, sendRound }
  }

  describe.each([{}, { requestId: 'a' }])('with %j', (fields) => {
    const payment = withArguments(PAYMENT, fields)

    test.each(CALLS)('a replayed response to $call.name is rejected', async ({ call, symbol, amount }) => {
      const { sendRound, getSpentAmount } = await connectManualClient()
      const request = withArguments(call, fields)
      const { requestState } = await sendRound(request)
      const sendResponse = async () => getOutcomeCode(await sendRound(request, requestState, ACCEPT))
      expect(await Promise.all([sendResponse(), sendResponse()])).toEqual(['done', 'INVALID_INPUT'])
      expect([await sendResponse(), await getSpentAmount(symbol)]).toEqual(['INVALID_INPUT', amount])
    })

    test('a response approves nothing without the `requestState` of the same call', async () => {
      const { sendRound, getSpentAmount } = await connectManualClient()
      const { requestState } = await sendRound(payment)
      for (const [call, state] of [
        [payment, 'unknown'],
        [withArguments(payment, { requestId: 'other' }), requestState],
        [withArguments(payment, { url: sandbox.sellerUrl }), requestState],
        [withArguments(BORROW, fields), requestState],
      ]) {
        expect(getOutcomeCode(await sendRound(call, state, ACCEPT))).toBe('INVALID_INPUT')
      }
      expect(await sendRound(payment, undefined, ACCEPT)).toHaveProperty('inputRequests.approval')
      expect(getOutcomeCode(await sendRound(payment, requestState))).toBe('APPROVAL_NEEDED')
      expect(getOutcomeCode(await sendRound(payment, requestState, ACCEPT))).toBe('INVALID_INPUT')
      expect(await getSpentAmount()).toBe(0n)
    })

    test('a higher price needs a new approval, which supersedes the first', async () => {
      const { sendRound, getSpentAmount } = await connectManualClient()
      const first = await sendRound(payment)
      setPrice('0.003 USDG')
      const second = await sendRound(payment, first.requestState, ACCEPT)
      expect(second.inputRequests.approval.params.message).toContain('0.003 USDG')
      expect(await getSpentAmount()).toBe(0n)
      expect(getOutcomeCode(await sendRound(payment, second.requestState, ACCEPT))).toBe('done')
      setPrice('0.002 USDG')
      expect(await sendRound(PAYMENT)).toHaveProperty('inputRequests.approval')
      expect(await getSpentAmount()).toBe(3000n)
    })

    test('a declined payment is not made, even if another approval covers it', async () => {
      const { sendRound, getSpentAmount, engine } = await connectManualClient()
      await sendRound(withArguments(payment, { requestId: 'b' }))
      const { requestState } = await sendRound(payment)
      await engine.owner.approve((await engine.owner.standing()).waiting[0])
      const result = await sendRound(payment, requestState, { action: 'decline' })
      expect([getOutcomeCode(result), await getSpentAmount()]).toEqual(['APPROVAL_DECLINED', 0n])
    })
  })

  test.each([
    ['the owner declined', async ({ owner }) => owner.decline((await owner.standing()).waiting[0])],
    ['has expired', () => sandbox.advanceTime('1 day')],
  ])('a response does not approve a request that %s', async (_, closeRequest) => {
    const { sendRound, getSpentAmount, engine } = await connectManualClient()
    const { requestState } = await sendRound(PAYMENT)
    await closeRequest(engine)
    expect(getOutcomeCode(await sendRound(PAYMENT, requestState, ACCEPT))).toBe('APPROVAL_GONE')
    expect(await getSpentAmount()).toBe(0n)
  })

  test('the 51st pending form evicts the oldest', async () => {
    const { sendRound } = await connectManualClient()
    const rounds = []
    for (let index = 0; index < 51; index++) rounds.push(await sendRound(PAYMENT))
    expect(getOutcomeCode(await sendRound(PAYMENT, rounds[0].requestState, ACCEPT))).toBe('INVALID_INPUT')
    expect(getOutcomeCode(await sendRound(PAYMENT, rounds[1].requestState, ACCEPT))).toBe('done')
  })
})
