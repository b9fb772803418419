import secp256k1 from 'secp256k1'
import {
  getAddress,
  hashMessage,
  hashTypedData,
  hexToBytes,
  type LocalAccount,
  parseSignature,
  serializeTransaction,
} from 'viem'
import { toAccount } from 'viem/accounts'
import type { Address, Hex } from '../schemas/primitives.ts'
import { keccak256Hex } from './evm/keccak.ts'

export const hashOf = (bytes: Hex): Hex => keccak256Hex(bytesOf(bytes))

const bytesOf = (hex: Hex): Buffer => Buffer.from(hex.slice(2), 'hex')

const addressOf = (publicKey: Uint8Array): Address => getAddress(`0x${keccak256Hex(publicKey.subarray(1)).slice(-40)}`)

type Sign = (hash: Hex) => Hex

const signers = new WeakMap<LocalAccount, Sign>()

/**
 * Signs the same bytes as viem's `privateKeyToAccount`, on libsecp256k1: constant time and many times quicker.
 * A key given as bytes is not copied, so overwriting them ends the account.
 */
export function localAccount(privateKey: Hex | Uint8Array): LocalAccount {
  const key = typeof privateKey === 'string' ? hexToBytes(privateKey) : privateKey
  const sign: Sign = (hash) => {
    const { signature, recid } = secp256k1.ecdsaSign(bytesOf(hash), key)
    return `0x${Buffer.from(signature).toString('hex')}${recid === 0 ? '1b' : '1c'}`
  }
  const account = toAccount({
    address: addressOf(secp256k1.publicKeyCreate(key, false)),
    sign: async ({ hash }) => sign(hash),
    signMessage: async ({ message }) => sign(hashMessage(message)),
    signTypedData: async (typedData) => sign(hashTypedData(typedData)),
    signTransaction: async (transaction) =>
      serializeTransaction(transaction, parseSignature(sign(hashOf(serializeTransaction(transaction))))),
  })
  signers.set(account, sign)
  return account
}

/** For an account that `localAccount` made, and no copy of one: it is known to sign with its address's key. */
export const ownSigner = (account: LocalAccount): Sign | undefined => signers.get(account)

/** Who signed this hash. Throws if the 65 bytes are no signature at all. */
export function recoverSigner(hash: Hex, signature: Hex): Address {
  const { yParity } = parseSignature(signature)
  return addressOf(secp256k1.ecdsaRecover(bytesOf(signature).subarray(0, 64), yParity, bytesOf(hash), false))
}
