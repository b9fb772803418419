import { txExceedsAvailableBlockGas8037 } from '@ethereumjs/evm'
import { getMinimumGasLimit, type TypedTransaction } from '@ethereumjs/tx'
import { MAX_UINT64 } from '@ethereumjs/util'
import { maySend } from '../evm/admission.ts'
import { impersonate } from '../evm/impersonate.ts'
import { toAddress } from '../evm/libraryValues.ts'
import type { LabVm } from './labVm.ts'
import { fieldIn } from './parse.ts'
import { reasonOf } from './signedTransaction.ts'
import { type LabTransaction, maxCostOf } from './transaction.ts'

/** A block's gas so far. Before EIP-8037 all of it is regular. */
export type BlockGas = { limit: bigint; regular: bigint; state: bigint }

/**
 * Builds the next transaction of a block, or says why the protocol refuses it. EthereumJS makes the same checks, but
 * throws texts that name no field, hold hashes and cannot be told from a fault of its own.
 */
export async function admit(
  transaction: LabTransaction,
  { vm, block }: LabVm,
  blockGas: BlockGas,
): Promise<{ tx: TypedTransaction } | { refusal: string }> {
  const { common, stateManager } = vm
  const { field, from, gasLimit, feeCap, chainId, maxFeePerBlobGas } = transaction
  const refuse = (key: string, fault: string, next: string) => ({ refusal: `${fieldIn(field, key)} ${fault}. ${next}` })

  if (chainId !== undefined && chainId !== common.chainId()) {
    return refuse('raw', `is signed for chain ${chainId}, not ${common.chainId()}`, "Run it on that chain's state.")
  }
  for (const [index, { address, storageKeys }] of (transaction.accessList ?? []).entries()) {
    if (/^0x[0-9a-f]{40}$/.test(address) && storageKeys.every((key) => /^0x[0-9a-f]{64}$/.test(key))) continue
    return refuse(`accessList[${index}]`, 'is malformed', 'Give 0x and 20 bytes for the address, and 32 for each key.')
  }
  const { baseFeePerGas = 0n } = block.header
  if (common.isActivatedEIP(1559) && feeCap < baseFeePerGas) {
    const key = transaction.type < 2 ? 'gasPrice' : 'maxFeePerGas'
    return refuse(key, `is ${feeCap}, below the base fee`, `Give at least ${baseFeePerGas}.`)
  }
  if (maxFeePerBlobGas !== undefined && maxFeePerBlobGas < block.header.getBlobGasPrice()) {
    return refuse('maxFeePerBlobGas', 'is below the blob base fee', `Give at least ${block.header.getBlobGasPrice()}.`)
  }

  // From EIP-8037 on the cap binds only regular gas, and what lies above it can pay for state.
  const cap = common.isActivatedEIP(7825) ? common.param('maxTransactionGasLimit') : blockGas.limit
  if (gasLimit > cap && !common.isActivatedEIP(8037)) {
    return refuse('gasLimit', `is ${gasLimit}, above the cap of EIP-7825`, `Give at most ${cap}.`)
  }
  if (txExceedsAvailableBlockGas8037(gasLimit, cap, blockGas.limit, blockGas.regular, blockGas.state)) {
    return refuse('gasLimit', `is ${gasLimit}, more than the block has left of its ${blockGas.limit}`, 'Lower it.')
  }

  const sender = toAddress(from)
  const { nonce = 0n, balance = 0n } = (await stateManager.getAccount(sender)) ?? {}
  if (nonce >= MAX_UINT64) return refuse('from', 'has used its last nonce (EIP-2681)', 'Lower its nonce in accounts.')
  if ((transaction.nonce ?? nonce) !== nonce) {
    return refuse('nonce', `is ${transaction.nonce}, but the sender's is ${nonce}`, 'Change it, or set it in accounts.')
  }
  if (!maySend(await stateManager.getCode(sender), common)) {
    return refuse('from', 'has code, so it cannot send (EIP-3607)', 'Send from an account without code.')
  }
  const cost = maxCostOf(transaction)
  if (balance < cost) {
    const fault = `has insufficient funds: ${balance} wei, where value and gas need ${cost}`
    return refuse('from', fault, 'Raise its balance in accounts, or lower value or gasLimit.')
  }

  let tx: TypedTransaction
  try {
    tx = impersonate(transaction, nonce, common)
  } catch (error) {
    return { refusal: `${field || 'The transaction'} is malformed: ${reasonOf(error)}. Correct that field.` }
  }
  const minimum = getMinimumGasLimit(tx, sender)
  if (minimum > cap) return refuse('data', `needs ${minimum} gas, above the limit of ${cap}`, 'Send less data.')
  if (gasLimit < minimum) {
    return refuse('gasLimit', `is ${gasLimit}, below the intrinsic cost`, `Give at least ${minimum}.`)
  }
  return { tx }
}
