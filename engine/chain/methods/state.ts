import { after } from '../../evm/awaitable.ts'
import { toHex, wordToHex } from '../../evm/bytes.ts'
import { toQuantity } from '../../evm/fork/wire.ts'
import type { AccountState, StateSource } from '../../evm/types.ts'
import { atBlock } from '../atBlock.ts'
import { address, blockTag, bytes, uint64, uint256 } from '../params.ts'
import { pendingNonce } from '../send.ts'
import type { Method, Methods } from './method.ts'

// A fork of this chain asks for the same code on every run, and can then tell it by identity.
const codeAsHex = new WeakMap<Uint8Array, string>()

function formatCode(code: Uint8Array): string {
  const hex = codeAsHex.get(code) ?? toHex(code)
  codeAsHex.set(code, hex)
  return hex
}

const readAccount =
  (answer: (account: AccountState | undefined, code: () => ReturnType<StateSource['code']>) => unknown): Method =>
  (chain, [owner, tag]) => {
    const at = address(owner, 'address')
    return atBlock(chain, blockTag(tag, 'block'), (state) =>
      after(state.account(at), (account) => answer(account, () => state.code(at, account?.codeHash ?? '0x'))),
    )
  }

const readNonce = readAccount((account) => toQuantity(account?.nonce ?? 0n))

const setAccount =
  (parse: (value: unknown) => { nonce?: bigint; balance?: bigint; code?: Uint8Array }): Method =>
  (chain, [owner, value]) =>
    chain.machine.setAccount(address(owner, 'address'), parse(value))

export const stateMethods: Methods = {
  eth_getBalance: readAccount((account) => toQuantity(account?.balance ?? 0n)),
  eth_getCode: readAccount((account, code) => (account ? after(code(), formatCode) : '0x')),
  eth_getTransactionCount: (chain, params) =>
    params[1] === 'pending'
      ? pendingNonce(chain, address(params[0], 'address')).then(toQuantity)
      : readNonce(chain, params),
  eth_getStorageAt(chain, [owner, slot, tag]) {
    const [at, key] = [address(owner, 'address'), uint256(slot, 'slot')]
    return atBlock(chain, blockTag(tag, 'block'), (state) => after(state.slot(at, key), wordToHex))
  },

  anvil_setBalance: setAccount((value) => ({ balance: uint256(value, 'balance') })),
  anvil_setNonce: setAccount((value) => ({ nonce: uint64(value, 'nonce') })),
  anvil_setCode: setAccount((value) => ({ code: bytes(value, 'code') })),
  async anvil_setStorageAt(chain, [owner, slot, value]) {
    await chain.machine.setSlot(address(owner, 'address'), uint256(slot, 'slot'), uint256(value, 'value'))
    return true
  },
}
