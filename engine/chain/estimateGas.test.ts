import { expect, test, vi } from 'vitest'
import type { Hex } from '../../schemas/primitives.ts'
import { fromHex } from '../evm/bytes.ts'
import { createMachine } from '../evm/machine.ts'
import { emptySource } from '../evm/source.ts'
import { estimateGas } from './estimateGas.ts'
import { ALICE, CONTRACT, COUNTER } from './testChain.ts'

const block = { number: 1n, timestamp: 1n, gasLimit: 30_000_000n, baseFee: 0n, coinbase: ALICE, prevRandao: 0n }

/** Calls itself with one byte of calldata less, and reverts if that fails. With none left it stores a word. */
const NESTED = '0x3660095760026001555b36156020575f5f600136035f5f305af16020575f5ffd5b'

test.each<[string, Hex, number, number]>([
  ['a transfer', '0x', 0, 2],
  ['a write', COUNTER, 0, 2],
  ['a write with a refund', '0x5f600555', 0, 2],
  ['calldata that costs its floor', '0x00', 2000, 2],
  ['a write that needs the stipend in hand', '0x600554600555', 0, 15],
  ['calls that each keep a 64th back', NESTED, 8, 18],
])('the estimate for %s is the least gas that succeeds', async (_, code, dataLength, mostExecutions) => {
  const machine = createMachine({ chainId: 1, hardfork: 'prague', source: emptySource })
  await machine.setAccount(CONTRACT, { code: fromHex(code) })
  await machine.setSlot(CONTRACT, 5n, 1n)
  const transaction = { from: ALICE, to: CONTRACT, data: new Uint8Array(dataLength), value: 0n, gas: block.gasLimit }
  const succeeds = (gas: bigint) =>
    machine.call({ ...transaction, gas }, block).then(
      ({ status }) => status === 'success',
      () => false,
    )

  const call = vi.fn(machine.call)
  const gas = (await estimateGas({ ...machine, call }, transaction, block)) as bigint
  expect([await succeeds(gas), await succeeds(gas - 1n)]).toEqual([true, false])
  expect(call.mock.calls.length).toBeLessThanOrEqual(mostExecutions)
})
