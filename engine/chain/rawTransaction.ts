import { type NestedUint8Array, RLP } from '@ethereumjs/rlp'
import { bytesToBigInt, concatBytes, SECP256K1_ORDER_DIV_2 } from '@ethereumjs/util'
import secp256k1 from 'secp256k1'
import type { Hex } from '../../schemas/primitives.ts'
import { toHex } from '../evm/bytes.ts'
import { keccak256, keccak256Hex } from '../evm/keccak.ts'
import { invalid } from './params.ts'
import type { Sent, Signature } from './types.ts'

type Item = Uint8Array | NestedUint8Array | undefined

const BODY = ['gas', 'to', 'value', 'data'] as const
const FEE_MARKET = ['chainId', 'nonce', 'maxPriorityFeePerGas', 'maxFeePerGas', ...BODY, 'accessList'] as const

/** The signed fields of each transaction type, in order. */
const LAYOUTS = [
  ['nonce', 'gasPrice', ...BODY],
  ['chainId', 'nonce', 'gasPrice', ...BODY, 'accessList'],
  FEE_MARKET,
  [...FEE_MARKET, 'maxFeePerBlobGas', 'blobVersionedHashes'],
  [...FEE_MARKET, 'authorizationList'],
] as const

const malformed = (problem: string): Error => invalid('raw transaction', problem)

/**
 * Decodes a signed transaction and recovers its sender. EthereumJS's classes would do it, but each one copies the
 * fork rules, and a blob transaction first wants the KZG set-up. Blobs that come along are dropped unchecked.
 */
export function parseRawTransaction(raw: Uint8Array, chainId: number): Sent {
  const [first = 0] = raw
  const type = first >= 0xc0 ? 0 : first
  const layout = first === 0 ? undefined : LAYOUTS[type]
  if (!layout) throw malformed('transaction type not valid')
  const prefix = raw.subarray(0, type === 0 ? 0 : 1)
  const outer = decodeList(raw.subarray(prefix.length))
  const carriesBlobs = type === 3 && Array.isArray(outer[0])
  const items = carriesBlobs ? list(outer[0], 'body') : outer
  if (items.length !== layout.length + 3) throw malformed(`type ${type} has ${layout.length + 3} fields`)

  const signed = items.slice(0, -3)
  const [v, r, s] = items.slice(-3)
  const signature = { v: integer(v, 'v'), r: integer(r, 'r'), s: integer(s, 's') }
  const fields = Object.fromEntries(layout.map((name, index) => [name, signed[index]]))
  const followsEip155 = type === 0 && signature.v >= 35n
  const signedFor = followsEip155 ? (signature.v - 35n) / 2n : fields.chainId && integer(fields.chainId, 'chainId')
  if (signedFor !== undefined && signedFor !== BigInt(chainId)) {
    throw malformed(`invalid chain id: it is signed for ${signedFor} and this chain is ${chainId}`)
  }
  const parity = followsEip155 ? (signature.v - 35n) % 2n : signature.v - (type === 0 ? 27n : 0n)
  const message = concatBytes(prefix, RLP.encode(followsEip155 ? [...signed, chainId, 0, 0] : signed))

  return {
    hash: keccak256Hex(carriesBlobs ? concatBytes(prefix, RLP.encode(items)) : raw),
    type,
    transaction: toTransaction(recoverSender(keccak256(message), signature, parity), fields),
    signature,
    hasOpenGas: false,
  }
}

function toTransaction(from: Hex, fields: Record<string, Item>): Sent['transaction'] {
  const fee = (name: string) => fields[name] && integer(fields[name], name)
  const each = <T>(name: string, parse: (item: Item, name: string) => T) =>
    fields[name] && list(fields[name], name).map((item) => parse(item, name))
  return {
    from,
    to: string(fields.to, 'to').length === 0 ? undefined : fixed(fields.to, 'to', 20),
    data: string(fields.data, 'data'),
    value: integer(fields.value, 'value'),
    gas: integer(fields.gas, 'gas', 8),
    nonce: integer(fields.nonce, 'nonce', 8),
    gasPrice: fee('gasPrice'),
    maxFeePerGas: fee('maxFeePerGas'),
    maxPriorityFeePerGas: fee('maxPriorityFeePerGas'),
    accessList: each('accessList', (item, name) => {
      const [address, keys] = list(item, name, 2)
      return { address: fixed(address, name, 20), storageKeys: list(keys, name).map((key) => fixed(key, name, 32)) }
    }),
    authorizationList: each('authorizationList', (item, name) => {
      const [chainId, address, nonce, yParity, r, s] = list(item, name, 6)
      return {
        chainId: integer(chainId, name),
        address: fixed(address, name, 20),
        nonce: integer(nonce, name, 8),
        yParity: Number(integer(yParity, name, 1)),
        r: integer(r, name),
        s: integer(s, name),
      }
    }),
    maxFeePerBlobGas: fee('maxFeePerBlobGas'),
    blobVersionedHashes: each('blobVersionedHashes', (item, name) => fixed(item, name, 32)),
  }
}

function recoverSender(hash: Uint8Array, { r, s }: Signature, parity: bigint): Hex {
  if ((parity !== 0n && parity !== 1n) || s > SECP256K1_ORDER_DIV_2) throw malformed('invalid signature')
  try {
    const compact = Buffer.from(((r << 256n) | s).toString(16).padStart(128, '0'), 'hex')
    return toHex(keccak256(secp256k1.ecdsaRecover(compact, Number(parity), hash, false).subarray(1)).subarray(12))
  } catch {
    throw malformed('invalid signature')
  }
}

function decodeList(encoded: Uint8Array): NestedUint8Array {
  try {
    return list(RLP.decode(encoded), 'body')
  } catch {
    throw malformed('it is not an RLP list')
  }
}

function list(item: Item, name: string, length?: number): NestedUint8Array {
  if (Array.isArray(item) && item.length === (length ?? item.length)) return item
  throw malformed(`${name} is malformed`)
}

function string(item: Item, name: string): Uint8Array {
  if (item instanceof Uint8Array) return item
  throw malformed(`${name} is a list`)
}

function fixed(item: Item, name: string, length: number): Hex {
  const bytes = string(item, name)
  if (bytes.length === length) return toHex(bytes)
  throw malformed(`${name} needs ${length} bytes`)
}

function integer(item: Item, name: string, maxLength = 32): bigint {
  const bytes = string(item, name)
  if (bytes.length <= maxLength && bytes[0] !== 0) return bytesToBigInt(bytes)
  throw malformed(`${name} is too long or has a leading zero`)
}
