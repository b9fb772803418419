import { pad } from 'viem'
import { expect, onTestFinished, test } from 'vitest'
import { TEST_ACCOUNTS } from '../../engine/chain/accounts.ts'
import { perform } from '../../engine/lab/perform.ts'
import { startAnvil } from './anvil.ts'

const [OUTER, INNER] = [pad('0xc0de', { size: 20 }), pad('0xca11', { size: 20 })]
/** Counts in slot 0, clears slot 1, logs, and returns a word. */
const INNER_CODE = '0x5f546001015f555f600155602a5f5260205fa060205ff3'
/** Calls the inner contract with value, then statically, which fails; hashes by the precompile; creates a contract. */
const OUTER_CODE = '0x60205f5f5f600161ca115af15f5f5f5f61ca11611000fa60205f60205f60025afa5f5f5ff0'

test("a mined transaction's trace, gas and receipts root are Anvil's", async () => {
  const { provider, stop } = await startAnvil({ stepsTracing: true })
  onTestFinished(stop)
  const rpc = (method: string, ...params: unknown[]) => provider.request({ method, params })
  const lab = async (action, input) =>
    (await perform({ action, input, chain: { chainId: 31337, hardfork: 'prague' } }, provider)).result
  await rpc('anvil_setCode', OUTER, OUTER_CODE)
  await rpc('anvil_setCode', INNER, INNER_CODE)
  await rpc('anvil_setStorageAt', INNER, pad('0x01'), pad('0x05'))
  await rpc('evm_mine')
  await rpc('evm_setAutomine', false)
  const send = () => rpc('eth_sendTransaction', { from: TEST_ACCOUNTS[0], to: OUTER, value: '0x9', gas: '0x80000' })
  const hashes = [await send()]
  await rpc('evm_mine')
  const alone = await rpc('eth_getBlockByNumber', 'latest', false)
  hashes.push(await send(), await send())
  await rpc('evm_mine')

  for (const transactionHash of hashes) {
    const { structLogs } = await rpc('debug_traceTransaction', transactionHash, {})
    const { trace, gasUsed } = await lab('generate_artifact', { kind: 'trace', transactionHash })
    expect(Number(gasUsed)).toBe(Number((await rpc('eth_getTransactionReceipt', transactionHash)).gasUsed))
    // Anvil bills a creation for the gas that it forwards, and a step that halts for all that is left.
    const isPricedAlike = (index: number) => structLogs[index].op !== 'CREATE' && !structLogs[index].error
    expect(
      trace.map(({ pc, opName, gas, gasCost, depth, stack }, index) => [
        pc,
        opName,
        Number(gas),
        isPricedAlike(index) && Number(gasCost),
        depth,
        stack,
      ]),
    ).toEqual(
      structLogs.map(({ pc, op, gas, gasCost, depth, stack }, index) => [
        pc,
        op,
        gas,
        isPricedAlike(index) && gasCost,
        depth,
        stack,
      ]),
    )
  }
  const { roots } = await lab('run_transaction', { transactionHash: hashes[0], explain: ['roots'] })
  expect(roots.receiptsRoot).toBe(alone.receiptsRoot)
})
