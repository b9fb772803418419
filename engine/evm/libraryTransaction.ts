import type { TypedTransaction } from '@ethereumjs/tx'
import { EthereumJSError } from '@ethereumjs/util'
import { type RunTxOpts, runTx, VM } from '@ethereumjs/vm'
import { cappedGas, feeCapOf } from './admission.ts'
import { ARBITRUM_PRECOMPILES } from './arbitrum.ts'
import { toHex } from './bytes.ts'
import { type Context, outcomeOf } from './context.ts'
import { type InvalidReason, InvalidTransactionError } from './errors.ts'
import { ContextHeader, type Header } from './header.ts'
import { impersonate } from './impersonate.ts'
import { fromLibraryLog } from './libraryValues.ts'
import type { BlockContext, Outcome, Transaction } from './types.ts'
import type { World } from './world.ts'

/** EthereumJS tells its refusals apart only by their words. */
const REFUSALS: [RegExp, InvalidReason][] = [
  [/^INTRINSIC_GAS_TOO_LOW/, 'INTRINSIC_GAS_TOO_LOW'],
  [/exceeds the EIP-7825 cap/, 'GAS_LIMIT_TOO_HIGH'],
  [/EIP-3607/, 'SENDER_NOT_EOA'],
  [/^sender doesn't have enough funds/, 'INSUFFICIENT_FUNDS'],
  [/less than block blobGasPrice/, 'BLOB_FEE_CAP_TOO_LOW'],
  [/^the initcode size/, 'INITCODE_TOO_LARGE'],
]

function refusal(error: unknown, otherwise?: InvalidReason): unknown {
  if (!(error instanceof Error) || !(otherwise || error instanceof EthereumJSError)) return error
  const reason = REFUSALS.find(([words]) => words.test(error.message))?.[1] ?? otherwise
  return reason ? new InvalidTransactionError(reason, error.message.replace(/ \((vm hf|tx type)=.*/, ''), error) : error
}

export type LibraryBlock = NonNullable<RunTxOpts['block']>

/** EthereumJS reads nothing of a transaction's block but these fields of its header. */
export const blockOf = (header: Header): LibraryBlock => ({ header }) as LibraryBlock

/** A real EthereumJS VM over our state and compiler. While it has a step listener it runs on its interpreter alone. */
export const vmOf = ({ evm }: World): VM =>
  new VM({ common: evm.common, stateManager: evm.stateManager, blockchain: evm.blockchain, evm })

/** Runs an admitted transaction through EthereumJS's own `runTx`. */
export async function runInLibrary(context: Context, transaction: Transaction, block: BlockContext): Promise<Outcome> {
  const { world } = context
  const tx = toLibraryTransaction(context, transaction)
  // An EVM keeps a block access list of all it has run, and copies that at every call.
  world.dropEvm()
  const vm = vmOf(world)
  world.evm.adopt(context)
  if (context.arbitrum) {
    vm.events.once('beforeTx', () => {
      for (const address of ARBITRUM_PRECOMPILES) vm.evm.journal.addAlwaysWarmAddress(address)
    })
  }
  const result = await runTx(vm, {
    tx,
    block: blockOf(new ContextHeader(block, vm.common)),
    blockGasUsed: 0n,
    skipHardForkValidation: true,
    skipBlockGasLimitValidation: true,
  }).catch((error: unknown) => Promise.reject(refusal(error)))
  const { exceptionError, executionGasUsed, returnValue, logs = [] } = result.execResult
  const execution = {
    error: exceptionError?.error,
    output: returnValue,
    logs: logs.map(fromLibraryLog),
    createdAddress: result.createdAddress && toHex(result.createdAddress.bytes),
  }
  // Its own figure for the refund is the one before the cap.
  const spent = vm.common.isActivatedEIP(7778) ? result.blockGasSpent : tx.getIntrinsicGas() + executionGasUsed
  return outcomeOf(execution, spent, result.totalGasSpent)
}

function toLibraryTransaction({ world, origin }: Context, transaction: Transaction): TypedTransaction {
  const { common } = world.rules
  const { gas, accessList, authorizationList, blobVersionedHashes } = transaction
  const feeCap = feeCapOf(transaction)
  const hasFeeMarket = transaction.maxFeePerGas !== undefined
  const typed = {
    ...transaction,
    type: authorizationList ? 4 : blobVersionedHashes ? 3 : hasFeeMarket ? 2 : accessList ? 1 : 0,
    gasLimit: cappedGas(gas, common),
    feeCap,
    maxPriorityFeePerGas: hasFeeMarket ? transaction.maxPriorityFeePerGas : feeCap,
  }
  try {
    return impersonate(typed, origin.fields.nonce, common)
  } catch (error) {
    throw refusal(error, 'MALFORMED')
  }
}
