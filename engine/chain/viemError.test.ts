import { execFileSync } from 'node:child_process'
import { expect, test } from 'vitest'

// The built package carries a copy of viem, so only it can show that the caller's copy knows our errors.
const PROGRAM = `
  import { createChain } from 'tallystick'
  import { createClient, custom } from 'viem'
  const chain = await createChain()
  const [from] = await chain.request({ method: 'eth_accounts' })
  await chain.request({ method: 'evm_setAutomine', params: [false] })
  let sent
  const client = createClient({ transport: custom({ request: (call) => (sent++, chain.request(call)) }) })
  const failures = []
  for (const [method, ...params] of [
    ['eth_call', { data: '0x60ab5f5360015ffd' }],
    ['eth_call', { data: '0xfe' }],
    ['eth_sendTransactionSync', { from, to: from }, 1],
  ]) {
    sent = 0
    await client.request({ method, params }).catch(({ code, data, details }) => failures.push({ sent, code, data, details }))
  }
  console.log(JSON.stringify(failures))
`

test('viem, as it comes, sends a failing request once and keeps its code and data', () => {
  const printed = execFileSync(process.execPath, ['--input-type=module', '--eval', PROGRAM], { encoding: 'utf8' })
  expect(JSON.parse(printed)).toMatchObject([
    { sent: 1, code: 3, data: '0xab', details: 'execution reverted' },
    { sent: 1, code: -32000, details: 'execution halted: invalid opcode' },
    { sent: 1, code: 4, data: expect.stringMatching(/^0x\w{64}$/) },
  ])
})
