import { expect, test } from 'vitest'
import { tallystick } from '../cli.ts'
import { listen } from '../payRig.ts'
import { BORROW, eventually, ownerOf } from './owner.ts'
import { servedSandbox } from './servedSandbox.ts'

const { provider, newWallet } = await servedSandbox()
const anOwner = async () => ownerOf(await newWallet())
const CLOSED = 'http://127.0.0.1:9'

test.each([
  [['watch', '--once'], 'on no wallet of yours'],
  [['watch', '--repay', '--every', '2h'], 'at most 1 hour'],
])('a watch that would guard nothing is refused: %j', async (args, message) => {
  expect(await tallystick(args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) })
})

test('--once exits with 0 if all is well, 1 if not, and 3 if it could not check or tell', async () => {
  const { run } = await anOwner()
  expect(await run(['watch', '--once', '--webhook', CLOSED])).toMatchObject({ code: 0, stderr: '' })
  const blind = await run(['watch', '--once', '--json'], { GAGE_RPC_URL: CLOSED })
  expect([blind.code, JSON.parse(blind.stdout)]).toMatchObject([3, { code: 'UNCHECKED', network: 'sandbox' }])
  await run([...BORROW, '--yes'])
  await eventually(async () =>
    expect(await run(['watch', '--once'])).toMatchObject({ code: 1, stdout: expect.stringContaining('99 USDG') }),
  )
})

test('a continual watch outlasts a failing webhook, repays in the last hour, and stops on a signal', async () => {
  const [heard, hook] = [[], { isUp: false, tries: 0 }]
  const origin = await listen(async (_, { body }) => {
    const { findings } = await new Response(body).json()
    hook.tries++
    if (hook.isUp) heard.push(...findings.map(({ code }) => code))
    return new Response(null, { status: hook.isUp ? 200 : 503 })
  })
  const { json, start } = await anOwner()
  const { loan } = await json([...BORROW, '--yes'])
  const state = () => json(['do', 'loan', '--loan-id', loan.loanId])
  await eventually(async () => expect((await state()).state).toBe('ACTIVE'))

  const url = `${origin}/s3cret`
  const { child, output, code } = start(['watch', '--repay', '--every', '1s', '--webhook', url])
  await eventually(() => expect(hook.tries).toBeGreaterThan(2))
  expect(output().match(/Waiting to be collected|was not told: it answered 503/g)).toHaveLength(2)
  await provider.request({ method: 'evm_increaseTime', params: [604_800 - 1800] })
  await provider.request({ method: 'evm_mine' })
  await eventually(() => expect(output()).toContain(`Repaid loan ${loan.loanId}`))
  hook.isUp = true
  await eventually(() => expect(heard).toEqual(expect.arrayContaining(['UNCOLLECTED', 'REPAID'])))
  child.kill('SIGTERM')
  expect([await code, (await state()).state]).toEqual([0, 'REPAID'])
  expect(output()).not.toMatch(/s3cret|127\.0/)
})
