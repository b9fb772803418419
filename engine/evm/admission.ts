import type { Common } from '@ethereumjs/common'
import { InvalidTransactionError } from './errors.ts'
import type { Fields } from './state.ts'
import type { BlockContext, Transaction } from './types.ts'

const MAX_NONCE = 2n ** 64n - 1n
const GAS_PER_BLOB = 2n ** 17n

/** The most that a transaction offers per gas, or zero if it names no fee. */
export const feeCapOf = ({ maxFeePerGas, gasPrice }: Transaction): bigint => maxFeePerGas ?? gasPrice ?? 0n

type Cargo = Pick<Transaction, 'value' | 'blobVersionedHashes' | 'maxFeePerBlobGas'>

export const blobGas = ({ blobVersionedHashes }: Cargo): bigint =>
  blobVersionedHashes ? BigInt(blobVersionedHashes.length) * GAS_PER_BLOB : 0n

/** What the sender must have besides the price of its gas. */
export const costBesidesGas = (transaction: Cargo): bigint =>
  transaction.value + blobGas(transaction) * (transaction.maxFeePerBlobGas ?? 0n)

/** Whether code has the prefix of an EIP-7702 delegation, which is all that EthereumJS looks at. */
export const startsAsDelegation = (code: Uint8Array): boolean => code[0] === 0xef && code[1] === 1 && code[2] === 0

/** EIP-3607 */
export const maySend = (code: Uint8Array, common: Common): boolean =>
  code.length === 0 || (common.isActivatedEIP(7702) && startsAsDelegation(code))

/** Refuses fees and funds that no node would accept, and returns the price per gas. */
export function admitFees(transaction: Transaction, sender: Fields, baseFee: bigint): bigint {
  const { gas, value, maxFeePerGas, maxPriorityFeePerGas: tip = 0n } = transaction
  const feeCap = feeCapOf(transaction)
  if (value < 0n || tip < 0n) throw new InvalidTransactionError('MALFORMED', 'an amount is negative')
  if (tip > feeCap) throw new InvalidTransactionError('TIP_ABOVE_FEE_CAP', `tip ${tip}, cap ${feeCap}`)
  if (feeCap < baseFee)
    throw new InvalidTransactionError('FEE_CAP_BELOW_BASE_FEE', `cap ${feeCap}, base fee ${baseFee}`)
  const cost = gas * feeCap + value
  if (sender.balance < cost) {
    throw new InvalidTransactionError('INSUFFICIENT_FUNDS', `have ${sender.balance}, want ${cost}`)
  }
  return maxFeePerGas === undefined || feeCap < baseFee + tip ? feeCap : baseFee + tip
}

/** The checks that `eth_call` skips. */
export function admitToBlock({ nonce, gas }: Transaction, sender: Fields, block: BlockContext, common: Common): void {
  if (nonce !== undefined && nonce !== sender.nonce) {
    const reason = nonce < sender.nonce ? 'NONCE_TOO_LOW' : 'NONCE_TOO_HIGH'
    throw new InvalidTransactionError(reason, `got ${nonce}, next is ${sender.nonce}`)
  }
  if (sender.nonce >= MAX_NONCE) throw new InvalidTransactionError('NONCE_EXHAUSTED', `it is ${sender.nonce}`)
  const limit = cappedGas(block.gasLimit, common)
  if (gas > limit) throw new InvalidTransactionError('GAS_LIMIT_TOO_HIGH', `gas ${gas}, limit ${limit}`)
}

/** Holds an amount of gas to the fork's cap on one transaction (EIP-7825). */
export function cappedGas(gas: bigint, common: Common): bigint {
  if (!common.isActivatedEIP(7825) || common.isActivatedEIP(8037)) return gas
  const cap = common.param('maxTransactionGasLimit')
  return gas < cap ? gas : cap
}

export function admitType(transaction: Transaction, common: Common): void {
  const { maxFeePerGas, blobVersionedHashes, authorizationList } = transaction
  const eip = authorizationList ? 7702 : blobVersionedHashes ? 4844 : maxFeePerGas === undefined ? undefined : 1559
  if (eip && !common.isActivatedEIP(eip)) {
    throw new InvalidTransactionError('TYPE_NOT_SUPPORTED', `${common.hardfork()} lacks EIP-${eip}`)
  }
}

/** What a classic transaction costs before its first opcode, and the least it can cost in all (EIP-7623). */
export function admitGas(
  { to, data, gas, accessList }: Transaction,
  common: Common,
): { intrinsic: bigint; floor: bigint } {
  let intrinsic = common.param('txGas')
  let floor = 0n
  if (data.length > 0) {
    let zeroCount = 0
    for (let index = 0; index < data.length; index++) if (data[index] === 0) zeroCount++
    const [zeros, others] = [BigInt(zeroCount), BigInt(data.length - zeroCount)]
    if (common.isActivatedEIP(7623)) floor = intrinsic + common.param('totalCostFloorPerToken') * (zeros + 4n * others)
    intrinsic += zeros * common.param('txDataZeroGas') + others * common.param('txDataNonZeroGas')
  }
  for (const { storageKeys } of accessList ?? []) {
    intrinsic += common.param('accessListAddressGas')
    intrinsic += common.param('accessListStorageKeyGas') * BigInt(storageKeys.length)
  }
  if (!to) intrinsic += common.param('txCreationGas')
  if (!to && common.isActivatedEIP(3860)) {
    const limit = common.param('maxInitCodeSize')
    if (data.length > limit)
      throw new InvalidTransactionError('INITCODE_TOO_LARGE', `${data.length} bytes, limit ${limit}`)
    intrinsic += common.param('initCodeWordGas') * BigInt(Math.ceil(data.length / 32))
  }
  const least = intrinsic > floor ? intrinsic : floor
  if (gas < least) throw new InvalidTransactionError('INTRINSIC_GAS_TOO_LOW', `have ${gas}, want ${least}`)
  return { intrinsic, floor }
}
