import { encodeFunctionData, erc20Abi } from 'viem'
import { expect, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { checkCase } from '../../property-tests/conformance/stateTest.ts'

const BOB = '0x0000000000000000000000000000000000000b0b'

test('runs on the state of the sandbox change nothing there, and replay with no node', async () => {
  const { engine, provider, close } = await createSandbox()
  const from = engine.wallet.toLowerCase()
  const to = engine.network.gage.usdg.toLowerCase()
  const sending = (amount: bigint) => ({
    from,
    to,
    data: encodeFunctionData({ abi: erc20Abi, functionName: 'transfer', args: [BOB, amount] }),
  })
  const transactionHash = await provider.request({ method: 'eth_sendTransaction', params: [sending(5n)] })
  const height = await provider.request({ method: 'eth_blockNumber' })

  const again = await engine.run({
    action: 'run_transaction',
    transactionHash,
    explain: ['callTree', 'tokenMovements'],
  })
  expect(again.mined).toEqual({ success: true, gasUsed: again.gasUsed })
  expect(again.callTree).toMatchObject([
    {
      function: { name: 'transfer', args: [BOB, '5'] },
      returned: [true],
      events: [{ event: { args: [from, BOB, '5'] } }],
    },
  ])
  expect(again.tokenMovements).toEqual([{ standard: 'ERC-20', token: to, from, to: BOB, amount: '5' }])

  const atBlock = 'latest'
  const block = await engine.run({ action: 'run_block', atBlock, transactions: Array(1000).fill(sending(1n)) })
  expect(block).toMatchObject({
    error: null,
    cut: expect.arrayContaining([expect.objectContaining({ path: 'transactions', total: 1000 })]),
  })
  const broke = await engine.run({
    action: 'run_transaction',
    atBlock,
    from,
    to: BOB,
    value: '1',
    accounts: [{ address: from, balance: '0' }],
  })
  expect(broke.error).toMatch(/^from has insufficient funds/)

  const { stateTest } = await engine.run({ action: 'generate_artifact', kind: 'state-test', transactionHash })
  const [[fork, [expected]]] = Object.entries(stateTest.lab.post)
  expect(await checkCase(stateTest.lab, fork, expected, 'always')).toBeUndefined()

  await expect(engine.run({ action: 'run_bytecode', bytecode: '00', atBlock: '999999' })).rejects.toMatchObject({
    code: 'block_not_found',
  })
  expect(await provider.request({ method: 'eth_blockNumber' })).toBe(height)
  expect(await replay(engine.ledger)).toMatchObject({ ok: true, derived: 4 })
  await close()
})
