import type { LabTransactionInput } from '../../schemas/lab.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { Authorization } from '../evm/types.ts'
import { LabInputError } from './inputError.ts'
import {
  fieldIn,
  parseAddress,
  parseBytes,
  parseCode,
  parseData,
  parseGasLimit,
  parseHash,
  parseNonce,
  parseParty,
  parseWei,
} from './parse.ts'
import { hasEip } from './rules.ts'
import { decodeTransaction } from './signedTransaction.ts'
import type { Stage } from './stage.ts'
import type { LabTransaction } from './transaction.ts'

type AuthorizationInput = NonNullable<LabTransactionInput['authorizationList']>[number]

/** The EIP that brought each type of transaction after the first two. */
const EIP_OF_TYPE: Record<number, number> = { 2: 1559, 3: 4844, 4: 7702 }

/** Throws if the input has any field beside `sole`, which says it all. */
export function refuseOthers(others: object, parent: string, sole: string): void {
  const [other] = Object.entries(others).find(([, value]) => value !== undefined) ?? []
  if (other) throw conflict(fieldIn(parent, other), `cannot go with ${sole}`)
}

const conflict = (field: string, fault: string): Error =>
  new LabInputError('invalid_input', field, fault, 'Leave it out, or change the other field.')

export function parseTransaction(
  input: LabTransactionInput,
  field: string,
  stage: Stage,
  ceiling: bigint,
): LabTransaction {
  const { raw, code, ...fields } = input
  if (raw !== undefined) refuseOthers(fields, field, 'raw')
  const transaction =
    raw === undefined ? parseFields(fields, field, stage, ceiling) : parseRaw(raw, field, stage, ceiling)
  const installed = parseCode(code, fieldIn(field, 'code'))
  if (installed && !transaction.to) throw conflict(fieldIn(field, 'code'), 'needs a `to` to be installed at')

  const eip = EIP_OF_TYPE[transaction.type]
  if (eip && !hasEip(stage.rules, eip)) {
    const fault = `is of type ${transaction.type}, which needs EIP-${eip}, and ${stage.rules.fork} lacks that`
    throw new LabInputError('unsupported_eip', field || 'The transaction', fault, 'Use a later fork.')
  }
  return { ...transaction, code: installed }
}

function parseFields(input: LabTransactionInput, field: string, stage: Stage, ceiling: bigint): LabTransaction {
  const transaction = readFields(input, field, stage, ceiling)
  const { type, to, accessList, authorizationList, blobVersionedHashes, maxFeePerBlobGas } = transaction
  const refuse = (key: string, fault: string): Error => conflict(fieldIn(field, key), fault)
  if (authorizationList && !to) throw refuse('authorizationList', 'needs a `to`')
  if (authorizationList && accessList) throw refuse('authorizationList', 'cannot go with accessList')
  if (blobVersionedHashes && authorizationList) throw refuse('blobVersionedHashes', 'cannot go with authorizationList')
  if (blobVersionedHashes && !to) throw refuse('blobVersionedHashes', 'needs a `to`')
  if (maxFeePerBlobGas !== undefined && !blobVersionedHashes)
    throw refuse('maxFeePerBlobGas', 'needs blobVersionedHashes')
  if (input.gasPrice !== undefined && type >= 2) throw refuse('gasPrice', `cannot go with the fields of type ${type}`)
  return transaction
}

/** A signed or mined transaction comes here in the input's form, free of the limits on what a caller may combine. */
export function readFields(input: LabTransactionInput, field: string, stage: Stage, ceiling: bigint): LabTransaction {
  const at = (key: string): string => fieldIn(field, key)
  const wei = (key: 'value' | 'gasPrice' | 'maxFeePerGas' | 'maxPriorityFeePerGas' | 'maxFeePerBlobGas') =>
    input[key] === undefined ? undefined : parseWei(input[key], at(key))
  const from = parseParty(input.from ?? '', at('from'))
  const to = input.to === undefined ? undefined : parseParty(input.to, at('to'))
  const authorizationList = input.authorizationList?.length
    ? input.authorizationList.map((item, index) => parseAuthorization(item, at(`authorizationList[${index}]`)))
    : undefined
  const blobs = input.blobVersionedHashes?.map((hash, index) => parseHash(hash, at(`blobVersionedHashes[${index}]`)))
  const [maxFee, tip] = [wei('maxFeePerGas'), wei('maxPriorityFeePerGas')]
  const feeCap = maxFee ?? wei('gasPrice') ?? (tip === undefined ? stage.gasPrice : stage.block.baseFee + tip)
  const hasFeeMarket = (maxFee ?? tip) !== undefined
  // An access list that is not hex makes an invalid transaction, not a bad input, so admission checks it.
  const unchecked = (text: string): Hex => text.trim().toLowerCase() as Hex
  return {
    field,
    from,
    to,
    feeCap,
    authorizationList,
    type: authorizationList ? 4 : blobs ? 3 : hasFeeMarket ? 2 : input.accessList ? 1 : 0,
    value: wei('value') ?? 0n,
    data: parseData(input.data, at('data')),
    gasLimit: parseGasLimit(input.gasLimit, at('gasLimit'), ceiling),
    nonce: input.nonce === undefined ? undefined : parseNonce(input.nonce, at('nonce')),
    maxPriorityFeePerGas: tip ?? (hasFeeMarket ? 0n : feeCap),
    maxFeePerBlobGas: wei('maxFeePerBlobGas') ?? (blobs && 1n),
    blobVersionedHashes: blobs,
    accessList: input.accessList?.map(({ address, storageKeys = [] }) => ({
      address: unchecked(address),
      storageKeys: storageKeys.map(unchecked),
    })),
  }
}

function parseRaw(text: string, field: string, stage: Stage, ceiling: bigint): LabTransaction {
  const refuse = (fault: string): Error =>
    new LabInputError(
      'invalid_transaction',
      fieldIn(field, 'raw'),
      fault,
      'Give the hex that eth_sendRawTransaction takes.',
    )
  const decoded = decodeTransaction(parseBytes(text, fieldIn(field, 'raw'), 'invalid_transaction'))
  if ('fault' in decoded) throw refuse(decoded.fault)
  const { tx, sender, chainId } = decoded
  if (!sender) throw refuse('has no valid signature')
  return { ...readFields({ ...tx.toJSON(), from: sender }, field, stage, ceiling), chainId }
}

function parseAuthorization(input: AuthorizationInput, field: string): Authorization {
  const number = (key: keyof AuthorizationInput, bytes: number): bigint => {
    const text = input[key].trim()
    const value = /^0x[0-9a-fA-F]*$/.test(text) ? BigInt(`0x0${text.slice(2)}`) : undefined
    if (value !== undefined && value < 256n ** BigInt(bytes)) return value
    const fault = `is not a hex number of at most ${bytes} bytes`
    throw new LabInputError('invalid_input', `${field}.${key}`, fault, 'Give 0x and hex digits.')
  }
  return {
    chainId: number('chainId', 32),
    address: parseAddress(input.address, `${field}.address`),
    nonce: number('nonce', 8),
    yParity: Number(number('yParity', 1)),
    r: number('r', 32),
    s: number('s', 32),
  }
}
