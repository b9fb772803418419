import { writeFileSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { mcpClient, tallystick } from '../cli.ts'
import { PINNED_CLIENT, SDK_V1 } from '../mcpClients.ts'
import { balanceOf, nonceOf } from '../rig.ts'
import { BORROW, eventually, ownerOf } from './owner.ts'
import { loanOf, passOn, servedSandbox } from './servedSandbox.ts'

const { provider, newWallet, tokenOf } = await servedSandbox()
const anOwner = async () => ownerOf(await newWallet())
const onLinux = test.runIf(process.platform === 'linux')
const HOME = '0x00000000000000000000000000000000000000a1'

test('a freeze from one process stops a payment in another, and leaves the way out open', async () => {
  const { args, env, run, sellerUrl: url, ledger } = await anOwner()
  const agent = await mcpClient(args, env)
  const { loan } = await agent.call('gage_borrow', loanOf(50))
  expect((await agent.call('x402_pay', { url, requestId: 'before' })).payment.state).toBe('settled')
  expect((await run(['freeze'])).code).toBe(0)
  expect((await agent.call('x402_pay', { url, requestId: 'after' })).error.code).toBe('FROZEN')
  expect((await run([...BORROW, '--yes'])).stderr).toContain('FROZEN')
  await eventually(async () => expect((await agent.call('gage_loan', loan)).state).toBe('ACTIVE'))
  expect((await agent.call('gage_reclaim', loan)).status).toBe('done')
  await run(['unfreeze'])
  expect((await agent.call('x402_pay', { url, requestId: 'after' })).payment.state).toBe('settled')
  expect((await agent.toolNames()).filter((name) => /owner|freeze|withdraw|policy|approve|checkup/.test(name))).toEqual(
    [],
  )
  expect((await replay(ledger)).ok).toBe(true)
})

test('freeze asks no node, even with a transaction unsent, which resume then finishes', async () => {
  const wallet = await newWallet()
  const { start, run, json } = ownerOf(wallet)
  const requests = []
  wallet.relay = ({ spends, body, pass, hangUp }) => {
    if (!spends) return pass()
    requests.push(body)
    return hangUp()
  }
  const agent = start([...BORROW, '--yes', '--request-id', 'cut'])
  await eventually(() => expect(requests).not.toEqual([]))
  agent.child.kill('SIGKILL')
  await agent.code

  wallet.relay = vi.fn(({ hangUp }) => hangUp())
  expect(await json(['freeze'])).toMatchObject({ frozenAt: expect.any(Number), isUnused: false })
  expect(wallet.relay).not.toHaveBeenCalled()

  wallet.relay = passOn
  await run(['unfreeze'])
  expect((await run(['resume', 'mistyped'])).stderr).toContain('NOT_RESUMABLE')
  expect(await json(['resume', 'cut', '--yes'])).toMatchObject({ status: 'done', action: 'borrow' })
})

test('a client with no policy, or a looser one, is held to the bound one; what show prints can be bound again', async () => {
  const { env, bind, run, json, folder } = await anOwner()
  await bind({ borrow: { perAction: '20 USDG' }, tokens: { NVDA: { atRisk: '1.5 NVDA' } } })
  const [plain, loose] = await Promise.all([mcpClient([], env), mcpClient([], { ...env, GAGE_MAX_BORROW_USDG: 'off' })])
  for (const agent of [plain, loose])
    expect((await agent.call('gage_borrow', loanOf(21))).error.code).toBe('SPEND_LIMIT')
  expect((await plain.call('gage_borrow', loanOf(20))).status).toBe('done')
  expect((await loose.call('gage_borrow', loanOf(19))).error.code).toBe('RISK_LIMIT')

  const [{ stdout }, { policy }] = [await run(['policy', 'show']), await json(['policy', 'show'])]
  expect(stdout).toContain('atRisk: 1.5 NVDA')
  writeFileSync(`${folder}/shown.yaml`, stdout)
  expect((await json(['policy', 'set', `${folder}/shown.yaml`])).policy).toEqual(policy)
  expect(await bind({ borow: {} })).toMatchObject({ code: 2, stderr: expect.stringContaining('borow: no such field') })
  expect((await json(['policy', 'show'])).policy).toEqual(policy)
})

onLinux('what needs approval waits for a person at a terminal, and one yes lets one request through', async () => {
  const { env, bind, run, answering } = await anOwner()
  await bind({ approvalAbove: '10 USDG' })
  const agent = await mcpClient([], env)
  const borrow = (requestId) => agent.call('gage_borrow', { ...loanOf(20), requestId })
  expect((await borrow('big')).error.code).toBe('APPROVAL_NEEDED')
  expect((await run(['approve'])).stdout).toMatch(/Borrow 20 USDG.*Request +big/s)
  expect(await run(['watch', '--once'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('waiting for approval'),
  })
  expect((await run(['approve', 'big'])).stderr).toContain('NOT_CONFIRMED')
  expect(await answering(['approve', 'big'], 'y\r')).toMatch(/^0 .*Repay +20\.5 USDG.*Approved\./s)
  expect((await borrow('big')).status).toBe('done')
  expect((await borrow('another')).error.code).toBe('APPROVAL_NEEDED')
  await run(['approve', 'another', '--decline'])
  expect((await run(['approve', 'another', '--yes'])).stderr).toContain('APPROVAL_GONE')

  expect((await run([...BORROW, '--yes'])).stderr).toContain('APPROVAL_NEEDED')
  expect(await answering(BORROW, 'y\r')).toMatch(/^0 .*Done\./s)
})

test.each([SDK_V1, PINNED_CLIENT])(
  "$label: through elicitation only a ticked yes is one, and a dismissed form leaves the request to the owner's terminal",
  async (sdk) => {
    const { env, bind, json, wallet, ledger } = await anOwner()
    await bind({ approvalAbove: '10 USDG' })
    const agent = await mcpClient([], env, { elicitation: {} }, sdk)
    const forms = []
    function borrowAnswering(answer, requestId) {
      sdk.setElicitationHandler(agent.client, ({ params }) => forms.push(params.message) && answer)
      return agent.call('gage_borrow', { ...loanOf(20), requestId })
    }
    const refusals = [
      [{ action: 'decline' }, 'APPROVAL_DECLINED'],
      [{ action: 'accept', content: { approve: false } }, 'APPROVAL_DECLINED'],
      [{ action: 'accept', content: {} }, 'APPROVAL_NEEDED'],
      [{ action: 'cancel' }, 'APPROVAL_NEEDED'],
    ]
    for (const [index, [answer, code]] of refusals.entries())
      expect((await borrowAnswering(answer, `no-${index}`)).error.code).toBe(code)
    expect((await json(['approve'])).waiting.map(({ id }) => id)).toEqual(['no-2', 'no-3'])
    expect(await nonceOf({ provider, wallet })).toBe(0)
    expect((await borrowAnswering({ action: 'accept', content: { approve: true } }, 'yes')).status).toBe('done')
    expect(forms.at(-1)).toMatch(/Borrow 20 USDG for 7 days\n +Pledge +1 NVDA/)
    expect([(await replay(ledger)).ok, agent.strayOutput]).toEqual([true, []])
  },
)

test('withdraw warns of an open loan, signs only once told to, and empties even a frozen wallet', async () => {
  const { run, json, wallet } = await anOwner()
  await run([...BORROW, '--yes'])
  await run(['freeze'])
  const asked = await run(['withdraw', '--to', HOME])
  expect(asked).toMatchObject({ code: 1, stdout: expect.stringContaining('Open loans need 101 USDG') })
  expect(await nonceOf({ provider, wallet })).toBe(2)

  await run(['withdraw', '--to', HOME, '--amount', '25 USDG', '--yes'])
  expect(await balanceOf({ provider }, tokenOf('USDG'), HOME)).toBe(25_000_000n)
  const { results, left } = await json(['withdraw', '--to', HOME, '--yes'])
  expect([left, results.at(-1).summary.title]).toEqual([[], expect.stringContaining('ETH')])
  const { eth, usdg, tokens } = await json(['do', 'wallet'])
  expect([usdg, tokens, BigInt(eth) < 10n ** 15n]).toEqual(['0', [], true])
})

test('a withdrawal that was cut short long ago is not taken for this one', async () => {
  const wallet = await newWallet()
  const { start, run, json } = ownerOf(wallet)
  const home = '0x00000000000000000000000000000000000000a2'
  const cut = start(['withdraw', '--to', home, '--yes'])
  wallet.relay = async ({ spends, pass }) => {
    const reply = await pass()
    if (spends) cut.child.kill('SIGKILL')
    return reply
  }
  await cut.code
  wallet.relay = passOn
  await (await anOwner()).run(['withdraw', '--to', wallet.address, '--amount', '5 USDG', '--yes'])
  expect((await json(['do', 'wallet'])).usdg).toBe('5000000')
  expect((await run(['withdraw', '--to', home, '--yes'])).code).toBe(0)
  expect((await json(['do', 'wallet'])).usdg).toBe('0')
})

test('binding and freezing say when no agent has used the ledger, and which processes may still pay any host', async () => {
  const { bind, json, run } = await anOwner()
  expect((await run(['policy', 'show'])).stdout).toContain('the library may pay any host')
  const { stdout } = await bind({ pay: {} })
  expect(stdout).toContain('# No agent has used this ledger')
  expect(stdout).not.toContain('any host')
  expect((await json(['policy', 'show'])).bound.pay.hosts).toEqual([])
  expect((await json(['freeze'])).isUnused).toBe(true)
})

test.each([['freeze'], ['policy', 'show'], ['approve']])(
  '%s refuses a sandbox made for the occasion',
  async (...args) => {
    expect((await tallystick(args)).code).toBe(2)
  },
)
