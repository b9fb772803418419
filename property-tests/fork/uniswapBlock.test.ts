import { gunzipSync } from 'node:zlib'
import { hexToBytes, pad } from 'viem'
import { expect, onTestFinished, test } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { compilerStats } from '../../engine/evm/compiler/stats.ts'
import { runBlock } from '../../engine/lab/runBlock.ts'
import { createSandbox } from '../../fixtures/createSandbox.ts'
import { scratchFile } from '../rig.ts'
import { deployUniswap } from '../uniswap.ts'
import { startAnvil } from './anvil.ts'

test("a lab block of real Uniswap v3 swaps runs compiled, uses Anvil's gas, and replays", async () => {
  const { provider, stop } = await startAnvil()
  onTestFinished(stop)
  const rpc = (method, ...params) => provider.request({ method, params })
  const uniswap = await deployUniswap(provider)
  const state = JSON.parse(gunzipSync(hexToBytes(await rpc('anvil_dumpState'))))
  const accounts = [uniswap.token0, uniswap.token1, uniswap.pool, uniswap.trader].map((address) => {
    const { code, storage } = state.accounts[address.toLowerCase()]
    return {
      address,
      code,
      storage: Object.entries(storage).map(([slot, value]) => ({ slot: pad(slot), value: pad(value) })),
    }
  })
  // Small and large, both ways, so that some cross ticks.
  const swaps = [18n, 23n, 20n, 23n, 15n, 22n, 23n, 19n].map((digits, index) =>
    uniswap.swap({ zeroForOne: index % 2 === 0, amountIn: 10n ** digits }),
  )

  const timestamp = Number((await rpc('eth_getBlockByNumber', 'latest', false)).timestamp) + 100
  await rpc('evm_setAutomine', false)
  const hashes = []
  for (const swap of swaps) hashes.push(await rpc('eth_sendTransaction', { ...swap, gas: '0xf4240' }))
  await rpc('evm_mine', timestamp)
  const receipts = await Promise.all(hashes.map((hash) => rpc('eth_getTransactionReceipt', hash)))

  const ledger = scratchFile('lab.sqlite')
  const { engine, close } = await createSandbox({ ledger })
  const intent = {
    transactions: swaps,
    accounts,
    header: { timestamp: `${timestamp}` },
    fork: { baseHardfork: 'pectra' },
  }
  const block = await engine.run({ action: 'run_block', ...intent })
  await close()
  // The same run on this thread, whose compiler we can see.
  const before = compilerStats()
  expect(block).toMatchObject(await runBlock(intent))
  const after = compilerStats()

  expect(block.transactions.map(({ success, gasUsed, logs }) => ({ success, gasUsed, logs }))).toEqual(
    receipts.map(({ gasUsed, logs }) => ({
      success: true,
      gasUsed: `${BigInt(gasUsed)}`,
      logs: logs.map(({ address, topics, data }) => ({ address, topics, data })),
    })),
  )
  expect(after.framesRunCompiled).toBeGreaterThan(before.framesRunCompiled)
  expect(await replay(ledger)).toMatchObject({ ok: true, derived: 1 })
})
