import { costBesidesGas, feeCapOf } from '../../evm/admission.ts'
import { toHex, wordToHex } from '../../evm/bytes.ts'
import { recordReads } from '../../evm/fork/recordReads.ts'
import { toQuantity } from '../../evm/fork/wire.ts'
import { rulesOf } from '../../evm/rules.ts'
import type { BlockContext, Machine, Transaction } from '../../evm/types.ts'
import { atBlock } from '../atBlock.ts'
import type { Chain } from '../chain.ts'
import { estimateGas, TRANSFER_GAS } from '../estimateGas.ts'
import { max, min } from '../fees.ts'
import { overridden, stateOverrides, withBlockOverrides } from '../overrides.ts'
import { blockTag, optional } from '../params.ts'
import { executionError, RpcCode, RpcError } from '../rpcError.ts'
import { parseTransactionRequest } from '../transactionRequest.ts'
import type { Method, Methods } from './method.ts'

type Call = { chain: Chain; machine: Machine; transaction: Transaction; context: BlockContext }

/** A method that takes a transaction, a block, state overrides and block overrides. */
const callMethod =
  (defaultTag: 'latest' | 'pending', run: (call: Call) => Promise<unknown>): Method =>
  (chain, [fields, tag, stateChanges, blockChanges]) => {
    const request = parseTransactionRequest(fields, chain.rules.chainId)
    const overrides = optional(stateOverrides, stateChanges, 'stateOverrides')
    return atBlock(chain, blockTag(tag ?? defaultTag, 'block'), async (state, blockContext) => {
      const context = blockChanges ? withBlockOverrides(blockContext, blockChanges) : blockContext
      const machine = await overridden(chain, state, overrides)
      const transaction = { ...request, gas: request.gas ?? chain.gasCeiling(context) }
      const price = feeCapOf(transaction)
      // A caller who offers a fee and names no gas gets as much as it can pay for.
      if (price > 0n && request.gas === undefined) {
        const { balance = 0n } = (await machine.state.account(request.from)) ?? {}
        transaction.gas = min(transaction.gas, max((balance - costBesidesGas(transaction)) / price, TRANSFER_GAS))
      }
      return run({ chain, machine, transaction, context })
    })
  }

export const callMethods: Methods = {
  eth_call: callMethod('latest', async ({ machine, transaction, context }) => {
    const outcome = await machine.call(transaction, context)
    if (outcome.status !== 'success') throw executionError(outcome)
    return toHex(outcome.returnData)
  }),

  eth_estimateGas: callMethod('pending', async ({ machine, transaction, context }) => {
    const estimate = await estimateGas(machine, transaction, context)
    if (typeof estimate === 'bigint') return toQuantity(estimate)
    if (!estimate.haltReason?.includes('out of gas')) throw executionError(estimate)
    throw new RpcError(RpcCode.failed, `gas required exceeds allowance (${transaction.gas})`)
  }),

  eth_createAccessList: callMethod('latest', async ({ chain, machine, transaction, context }) => {
    const { source, reads } = recordReads(machine.state)
    const { createdAddress } = await chain.machineOver(source).call(transaction, context)
    const { precompiles } = rulesOf(chain.rules)
    const warm = [transaction.from, transaction.to, createdAddress, context.coinbase]
    const accessList = [...reads.accounts.keys()]
      .filter((address) => reads.slots.has(address) || !(warm.includes(address) || precompiles.has(address)))
      .map((address) => ({
        address,
        storageKeys: Array.from(reads.slots.get(address)?.keys() ?? [], (key) => wordToHex(key)),
      }))
    const outcome = await machine.call({ ...transaction, accessList }, context)
    const failure = outcome.status !== 'success' && { error: executionError(outcome).message }
    return { accessList, gasUsed: toQuantity(outcome.gasUsed), ...failure }
  }),
}
