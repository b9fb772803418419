import type { Hex } from '../../schemas/primitives.ts'
import { after } from '../evm/awaitable.ts'
import { EMPTY_CODE_HASH } from '../evm/source.ts'
import type { StateSource } from '../evm/types.ts'

const ETHER = 10n ** 18n

/** Anvil's and Hardhat's. Everyone knows it, so it must never guard anything of value. */
export const TEST_MNEMONIC = 'test test test test test test test test test test test junk'

/** The first accounts of that mnemonic, written out because deriving them takes longer than starting the chain. */
export const TEST_ACCOUNTS: readonly Hex[] = [
  '0xf39fd6e51aad88f6f4ce6ab8827279cfffb92266',
  '0x70997970c51812dc3a010c7d01b50e0d17dc79c8',
  '0x3c44cdddb6a900fa2b585dd299e03d12fa4293bc',
  '0x90f79bf6eb2c4f870365e785982e1f101e93b906',
  '0x15d34aaf54267db7d7c367839aaf71a00a2c6a65',
  '0x9965507d1a55bcc2695c58ba16fb37d819b0a4dc',
  '0x976ea74026e726554db657fa54763abd0c3a0aa9',
  '0x14dc79964da2c08b23698b3d3cc7ca32193d9955',
  '0x23618e81e3f5cdf7f54c3d65f7fbc0abf5b21e8f',
  '0xa0ee7a142d267c1f36714e4a8f75612f20a79720',
]

/** Gives 10,000 ETH to each test account with less than one. So a fork of another test chain keeps their balances. */
export function fundedAccount(source: StateSource, address: Hex): ReturnType<StateSource['account']> {
  if (!TEST_ACCOUNTS.includes(address)) return source.account(address)
  return after(source.account(address), (account) =>
    account && account.balance >= ETHER
      ? account
      : { nonce: 0n, codeHash: EMPTY_CODE_HASH, ...account, balance: 10_000n * ETHER },
  )
}
