import type { Hex } from '../../schemas/primitives.ts'
import { NO_BYTES } from '../evm/bytes.ts'
import type { Authorization, Transaction } from '../evm/types.ts'
import { address, bytes, bytes32, invalid, listOf, object, optional, uint64, uint256 } from './params.ts'

export const ZERO_ADDRESS: Hex = `0x${'0'.repeat(40)}`

/** A transaction as a caller writes it, with the fields it left out still missing. */
export type TransactionRequest = Omit<Transaction, 'gas'> & { gas: bigint | undefined; type: number }

const hashes = listOf(bytes32)

const accessList = listOf((value, field) => {
  const item = object(value, field)
  return {
    address: address(item.address, `${field}.address`),
    storageKeys: hashes(item.storageKeys, `${field}.storageKeys`),
  }
})

const authorizations = listOf((value, field): Authorization => {
  const item = object(value, field)
  return {
    chainId: uint256(item.chainId, `${field}.chainId`),
    address: address(item.address, `${field}.address`),
    nonce: uint64(item.nonce, `${field}.nonce`),
    yParity: Number(uint64(item.yParity, `${field}.yParity`)),
    r: uint256(item.r, `${field}.r`),
    s: uint256(item.s, `${field}.s`),
  }
})

export function parseTransactionRequest(value: unknown, chainId: number): TransactionRequest {
  const fields = object(value, 'transaction')
  const namedChain = optional(uint64, fields.chainId, 'chainId')
  if (namedChain !== undefined && namedChain !== BigInt(chainId)) throw invalid('chainId', `this chain is ${chainId}`)
  if (fields.input && fields.data && fields.input !== fields.data) throw invalid('input', 'it differs from data')
  const request: TransactionRequest = {
    from: optional(address, fields.from, 'from') ?? ZERO_ADDRESS,
    to: optional(address, fields.to, 'to'),
    data: optional(bytes, fields.input, 'input') ?? optional(bytes, fields.data, 'data') ?? NO_BYTES,
    value: optional(uint256, fields.value, 'value') ?? 0n,
    gas: optional(uint64, fields.gas, 'gas'),
    nonce: optional(uint64, fields.nonce, 'nonce'),
    gasPrice: optional(uint256, fields.gasPrice, 'gasPrice'),
    maxFeePerGas: optional(uint256, fields.maxFeePerGas, 'maxFeePerGas'),
    maxPriorityFeePerGas: optional(uint256, fields.maxPriorityFeePerGas, 'maxPriorityFeePerGas'),
    accessList: optional(accessList, fields.accessList, 'accessList'),
    authorizationList: optional(authorizations, fields.authorizationList, 'authorizationList'),
    maxFeePerBlobGas: optional(uint256, fields.maxFeePerBlobGas, 'maxFeePerBlobGas'),
    blobVersionedHashes: optional(hashes, fields.blobVersionedHashes, 'blobVersionedHashes'),
    type: 0,
  }
  if (fields.blobs && !request.blobVersionedHashes) throw invalid('blobs', 'name their blobVersionedHashes too')
  request.type = typeOf(request, optional(uint64, fields.type, 'type'))
  return request
}

function typeOf(request: TransactionRequest, named: bigint | undefined): number {
  const { gasPrice, maxFeePerGas, maxPriorityFeePerGas, accessList, authorizationList, blobVersionedHashes } = request
  if (named !== undefined && named > 4n) throw invalid('type', 'expected 0 to 4')
  if (authorizationList && blobVersionedHashes) throw invalid('authorizationList', 'it cannot go with blobs')
  const hasFeeCaps = maxFeePerGas !== undefined || maxPriorityFeePerGas !== undefined
  const newType = authorizationList ? 4 : blobVersionedHashes ? 3 : hasFeeCaps ? 2 : undefined
  if (newType && gasPrice !== undefined) throw invalid('gasPrice', `a transaction of type ${newType} has none`)
  if (newType) return newType
  if (named === 3n || named === 4n) throw invalid('type', `the fields of type ${named} are missing`)
  if (gasPrice === undefined && (named === undefined || named === 2n)) return 2
  return accessList || named === 1n ? 1 : 0
}
