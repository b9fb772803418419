import { LRUCache } from 'lru-cache'
import { domainSeparator, keccak256, stringToBytes, type TypedDataDefinition } from 'viem'
import { authorizationTypes } from '../planner/tokenAbi.ts'
import type { Terms } from '../schemas/pay.ts'
import type { Hex } from '../schemas/primitives.ts'
import type { Authorization } from '../schemas/x402.ts'
import { keccak256Hex } from './evm/keccak.ts'

export type Unsigned = { terms: Pick<Terms, 'domain' | 'chainId' | 'token'>; authorization: Authorization }

const FIELDS = authorizationTypes.TransferWithAuthorization
const TYPE_HASH = keccak256(
  stringToBytes(`TransferWithAuthorization(${FIELDS.map(({ type, name }) => `${type} ${name}`).join(',')})`),
)

const separators = new LRUCache<string, Hex>({
  max: 64,
  memoMethod: (domain) => domainSeparator({ domain: JSON.parse(domain) }),
})

const domainOf = ({ domain: { name, version }, chainId, token }: Unsigned['terms']) => ({
  name,
  version,
  chainId,
  verifyingContract: token,
})

export const getDomainSeparator = (terms: Unsigned['terms']): Hex => separators.memo(JSON.stringify(domainOf(terms)))

export function typedAuthorization({
  terms,
  authorization: { value, validAfter, validBefore, ...parties },
}: Unsigned): TypedDataDefinition<typeof authorizationTypes, 'TransferWithAuthorization'> {
  return {
    domain: domainOf(terms),
    types: authorizationTypes,
    primaryType: 'TransferWithAuthorization',
    message: { value: BigInt(value), validAfter: BigInt(validAfter), validBefore: BigInt(validBefore), ...parties },
  }
}

const word = (value: string): string =>
  (value.startsWith('0x') ? value.slice(2) : BigInt(value).toString(16)).padStart(64, '0')

const hashHex = (hex: string): Hex => keccak256Hex(Buffer.from(hex, 'hex'))

/** `hashTypedData` for this one message, which would otherwise take longer than the rest of a payment. */
export function authorizationHash({ terms, authorization }: Unsigned): Hex {
  const struct = hashHex(word(TYPE_HASH) + FIELDS.map(({ name }) => word(authorization[name])).join(''))
  return hashHex(`1901${word(getDomainSeparator(terms))}${word(struct)}`)
}
