import type { LocalAccount } from 'viem'
import { toHex } from '../../evm/bytes.ts'
import { toQuantity } from '../../evm/fork/wire.ts'
import { keccak256Hex } from '../../evm/keccak.ts'
import { TEST_ACCOUNTS, TEST_MNEMONIC } from '../accounts.ts'
import { address, bytes, invalid } from '../params.ts'
import { RpcCode, RpcError } from '../rpcError.ts'
import type { Methods } from './method.ts'

async function testSigner(account: unknown): Promise<LocalAccount> {
  const addressIndex = TEST_ACCOUNTS.indexOf(address(account, 'address'))
  if (addressIndex < 0) throw new RpcError(RpcCode.unauthorized, 'Only the accounts of eth_accounts can sign.')
  const { mnemonicToAccount } = await import('../mnemonicAccount.ts')
  return mnemonicToAccount(TEST_MNEMONIC, { addressIndex })
}

const signMessage = async (account: unknown, message: unknown): Promise<unknown> =>
  (await testSigner(account)).signMessage({ message: { raw: toHex(bytes(message, 'message')) } })

export const identityMethods: Methods = {
  eth_chainId: (chain) => toQuantity(chain.rules.chainId),
  net_version: (chain) => `${chain.rules.chainId}`,
  net_listening: () => true,
  eth_syncing: () => false,
  web3_clientVersion: () => 'tallystick',
  web3_sha3: (_, [data]) => keccak256Hex(bytes(data, 'data')),
  eth_coinbase: (chain) => chain.next.coinbase,
  eth_accounts: () => [...TEST_ACCOUNTS],
  eth_requestAccounts: () => [...TEST_ACCOUNTS],

  eth_sign: (_, [account, message]) => signMessage(account, message),
  personal_sign: (_, [message, account]) => signMessage(account, message),
  async eth_signTypedData_v4(_, [account, typedData]) {
    const signer = await testSigner(account)
    try {
      return await signer.signTypedData(typeof typedData === 'string' ? JSON.parse(typedData) : typedData)
    } catch {
      throw invalid('typedData', 'expected an EIP-712 message with its domain and types')
    }
  },
}
