import { RLP } from '@ethereumjs/rlp'
import { concatBytes, publicToAddress, SECP256K1_ORDER_DIV_2 } from '@ethereumjs/util'
import { z } from 'zod'
import type { Hex } from '../../../schemas/primitives.ts'
import { fromHex, toHex, wordToHex } from '../../evm/bytes.ts'
import { customCrypto } from '../../evm/crypto.ts'
import { keccak256, keccak256Hex } from '../../evm/keccak.ts'
import type { Hardfork } from '../../evm/types.ts'
import { decodeTransaction } from '../signedTransaction.ts'
import { type Finding, LowerAddress, Malformed, numberOf, read, readBytes } from './finding.ts'

const AUTHORIZATION_MAGIC = Uint8Array.of(5)

const Authorization = z.object({
  chainId: numberOf(32),
  address: LowerAddress,
  nonce: numberOf(8),
  yParity: numberOf(1),
  r: numberOf(32),
  s: numberOf(32),
})

export function inspectAuthorizations(artifact: unknown): Finding {
  const items = read(z.array(Authorization).min(1), Array.isArray(artifact) ? artifact : [artifact])
  const faults: string[] = []
  const authorities: Hex[] = []
  const signingDigests = items.map((item, index) => {
    const digest = keccak256(concatBytes(AUTHORIZATION_MAGIC, RLP.encode([item.chainId, item.address, item.nonce])))
    const authority = recover(digest, item)
    if (authority) authorities.push(authority)
    else faults.push(`artifact[${index}]: no signer can be recovered`)
    if (item.s > SECP256K1_ORDER_DIV_2)
      faults.push(`artifact[${index}].s: above half the curve's order, so a chain skips it`)
    return toHex(digest)
  })
  return {
    itemCount: items.length,
    computedHash: signingDigests[0] as Hex,
    details: { authorities, signingDigests },
    faults,
  }
}

function recover(digest: Uint8Array, { yParity, r, s }: z.output<typeof Authorization>): Hex | undefined {
  try {
    const key = yParity <= 1n && customCrypto.ecrecover?.(digest, yParity, fromHex(wordToHex(r)), fromHex(wordToHex(s)))
    return key ? toHex(publicToAddress(key)) : undefined
  } catch {
    return undefined
  }
}

export function inspectTransaction(artifact: unknown, hardfork: Hardfork): Finding {
  const decoded = decodeTransaction(readBytes(artifact), hardfork)
  if ('fault' in decoded) throw new Malformed(`artifact ${decoded.fault}`)
  const { tx, sender, chainId } = decoded
  const details = {
    type: tx.type,
    ...(chainId !== undefined && { chainId: `${chainId}` }),
    ...(sender && { sender }),
    ...(tx.to && { to: tx.to.toString() }),
    nonce: `${tx.nonce}`,
    gasLimit: `${tx.gasLimit}`,
    ...('gasPrice' in tx && { gasPrice: `${tx.gasPrice}` }),
    ...('maxFeePerGas' in tx && {
      maxFeePerGas: `${tx.maxFeePerGas}`,
      maxPriorityFeePerGas: `${tx.maxPriorityFeePerGas}`,
    }),
    ...('accessList' in tx && { accessListLength: tx.accessList.length }),
    ...('authorizationList' in tx && { authorizationListLength: tx.authorizationList.length }),
    ...('blobVersionedHashes' in tx && { blobVersionedHashes: tx.blobVersionedHashes }),
    signatureValid: sender !== undefined,
  }
  const faults = sender ? [] : [`artifact: ${tx.isSigned() ? 'the signature is not valid' : 'it is not signed'}`]
  return { itemCount: 1, computedHash: tx.isSigned() ? keccak256Hex(tx.serialize()) : '0x', details, faults }
}
