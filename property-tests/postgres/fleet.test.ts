import { fork } from 'node:child_process'
import { once } from 'node:events'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { nodeAt } from '../../adapters/node.ts'
import { serveSandbox } from '../../adapters/serveSandbox.ts'
import { localAccount } from '../../engine/localAccount.ts'
import { readStore } from '../../ledger/openStore.ts'
import { isolated } from '../cli.ts'
import { KEY } from '../payRig.ts'
import { aLoan, balanceOf, eventsOfType, nonceOf } from '../rig.ts'
import { startServer } from './server.ts'

const server = await startServer()
afterAll(server.stop)
const script = new URL('fleetMember.ts', import.meta.url)
const wallet = localAccount(KEY).address

/** A funded wallet on the chain that `tallystick sandbox` serves, and an empty database. */
async function stage() {
  const { network, sellerUrl, close } = await serveSandbox()
  onTestFinished(close)
  const claim = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ to: wallet }),
  }
  await fetch(`${network.faucetUrl}/claim/all`, claim)
  const [ledger, provider] = [await server.newDatabase(), nodeAt(network)]

  /** `onOutcome` hears how many intents have ended so far. */
  async function race(policy, intentsOfEach, onOutcome = (_count) => {}) {
    const members = intentsOfEach.map((intents) =>
      fork(script, [JSON.stringify({ key: KEY, network, ledger, policy, intents })], { execArgv: [], env: isolated() }),
    )
    onTestFinished(() => members.map((member) => member.kill()))
    const exits = Promise.all(members.map(async (member) => (await once(member, 'exit'))[0]))
    await Promise.race([exits, Promise.all(members.map((member) => once(member, 'message')))])
    const outcomes = []
    for (const member of members) member.on('message', (outcome) => onOutcome(outcomes.push(outcome))).send('go')
    expect(await exits).toEqual(members.map(() => 0))
    expect((await replay(ledger)).error).toBeNull()
    return outcomes.sort()
  }
  const usdg = () => balanceOf({ provider }, network.gage.usdg, wallet)
  return { race, usdg, sellerUrl, ledger, provider }
}

const times = (length, make) => Array.from({ length }, (_, index) => make(index))

test.for([[[]], [['crash', 'cleanly', 'crash']]])(
  'sixteen processes pay up to one limit and no further, through these restarts of the database: %j',
  async ([restarts], { skip }) => {
    skip(restarts.length > 0 && !server.restart, 'the server is not ours to restart')
    const { race, usdg, sellerUrl } = await stage()
    const before = await usdg()
    const intents = times(16, (member) =>
      times(6, (call) => ({ action: 'pay', url: `${sellerUrl}?${member}-${call}` })),
    )
    const pending = [...restarts]
    let restarting = Promise.resolve()
    const outcomes = await race({ pay: { perDay: '0.06 USDG' } }, intents, (count) => {
      const how = count % 15 === 0 && pending.shift()
      if (how) restarting = restarting.then(() => server.restart(how))
    })
    await restarting
    expect(outcomes).toEqual([...Array(36).fill('SPEND_LIMIT_DAY'), ...Array(60).fill('done')])
    expect(before - (await usdg())).toBe(60_000n)
  },
)

test('sixteen processes with one request id pay once', async () => {
  const { race, usdg, sellerUrl } = await stage()
  const before = await usdg()
  const intents = times(16, () => [{ action: 'pay', url: sellerUrl, requestId: 'the same' }])
  expect(await race({}, intents)).toEqual(Array(16).fill('done'))
  expect(before - (await usdg())).toBe(1000n)
})

test('transactions from six processes take each nonce once, through a crash of the database', async () => {
  const { race, ledger, provider } = await stage()
  const intents = times(6, (member) => [{ ...aLoan, requestId: `loan ${member}` }])
  let restarting
  const outcomes = await race({ borrow: { perDay: '400 USDG' } }, intents, () => {
    restarting ??= server.restart?.('crash')
  })
  await restarting
  expect(outcomes).toEqual([...Array(2).fill('SPEND_LIMIT_DAY'), ...Array(4).fill('done')])
  const signed = await readStore(ledger, (store) => eventsOfType(store, 'Signed'))
  expect(signed.filter(({ step }) => step.final)).toHaveLength(4)
  expect(signed.map(({ nonce }) => nonce)).toEqual(times(await nonceOf({ provider, wallet }), (nonce) => nonce))
})
