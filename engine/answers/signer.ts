import { type LocalAccount, parseTransaction, type Signature, serializeSignature } from 'viem'
import { refusal } from '../../planner/refusals.ts'
import type { Hex } from '../../schemas/primitives.ts'
import type { About } from '../../schemas/questions.ts'
import { authorizationHash, typedAuthorization, type Unsigned } from '../authorizationHash.ts'
import { checkSigner, viemTransaction } from '../conduct/signatures.ts'
import { ownSigner } from '../localAccount.ts'

/** A signer's error may say more than a ledger should hold. */
const failed = (): never => {
  throw refusal('SIGNER_FAILED')
}

export const askForTransaction = (account: LocalAccount, about: About<'signTransaction'>): Promise<Hex> =>
  signTransaction(account, about).catch(failed)

export const askForAuthorization = (account: LocalAccount, unsigned: Unsigned): Promise<Hex> =>
  signAuthorization(account, unsigned).catch(failed)

async function signTransaction(account: LocalAccount, { transaction }: About<'signTransaction'>): Promise<Hex> {
  const { r, s, yParity } = parseTransaction(await account.signTransaction(viemTransaction(transaction)))
  return serializeSignature({ r, s, yParity } as Signature)
}

/** Recovering a signer takes longer than signing, so a key that we hold ourselves is checked only in replay. */
async function signAuthorization(account: LocalAccount, unsigned: Unsigned): Promise<Hex> {
  const sign = ownSigner(account)
  if (sign) return sign(authorizationHash(unsigned))
  const signature = await account.signTypedData(typedAuthorization(unsigned))
  checkAuthorization(unsigned, signature)
  return signature
}

export const checkAuthorization = (unsigned: Unsigned, signature: Hex): void =>
  checkSigner(authorizationHash(unsigned), signature, unsigned.authorization.from)
