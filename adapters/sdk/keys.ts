import secp256k1 from 'secp256k1'
import { hexToBytes } from 'viem'
import { mnemonicToAccount } from 'viem/accounts'
import { z } from 'zod'
import { parse } from '../../schemas/parse.ts'
import { Bytes32 } from '../../schemas/primitives.ts'

// No message here quotes what it was given.

const PrivateKey = Bytes32.transform((hex) => hexToBytes(hex)).refine(
  (key) => secp256k1.privateKeyVerify(key),
  'expected a number on the secp256k1 curve',
)

const AddressIndex = z
  .int()
  .min(0)
  .max(2 ** 31 - 1)

export const keyFromHex = (key: string): Uint8Array => parse('The private key', PrivateKey, key)

/** rickydata's path, whose account number is Base's chain id, so that a phrase's main wallet is never the one that spends. */
export async function keyFromPhrase(givenPhrase: string, givenIndex: number): Promise<Uint8Array> {
  // The wordlists are 160 KB, which a wallet with a private key need not load.
  const { Mnemonic } = await import('./mnemonic.ts')
  const Seed = z.object({ phrase: Mnemonic, index: AddressIndex })
  const { phrase, index } = parse('The seed', Seed, { phrase: givenPhrase, index: givenIndex })
  const account = mnemonicToAccount(phrase.join(' '), { accountIndex: 8453, addressIndex: index })
  return account.getHdKey().privateKey as Uint8Array
}
