import type { AccountFields, StateManagerInterface } from '@ethereumjs/common'
import {
  type Address,
  bigIntToUnpaddedBytes,
  equalsBytes,
  KECCAK256_RLP,
  Account as LibraryAccount,
} from '@ethereumjs/util'
import { fromHex, NO_BYTES, toHex, toWord } from './bytes.ts'
import { type Account, codeByHash, codeOf, type Fields, type Slot, type State } from './state.ts'
import { stateRoot } from './stateRoot.ts'
import type { Substate } from './substate.ts'

/** EthereumJS only ever asks whether a storage root is the empty one, so any other value will do. */
const SOME_STORAGE_ROOT = new Uint8Array(32)

/** Always a fresh object, because EthereumJS changes the accounts that it is given. */
export const toLibraryAccount = ({ nonce, balance, hasStorage, code }: Fields): LibraryAccount =>
  new LibraryAccount(nonce, balance, hasStorage ? SOME_STORAGE_ROOT : KECCAK256_RLP, fromHex(code.hash))

/** Our flat state behind EthereumJS's public state interface. */
export class FlatStateManager implements StateManagerInterface {
  readonly #state: State
  readonly #substate: Substate

  readonly originalStorageCache = {
    get: async (address: Address, key: Uint8Array): Promise<Uint8Array> =>
      bigIntToUnpaddedBytes(this.#substate.originalOf(await this.#slot(address, key))),
    // The originals lapse with the rest of the substate.
    clear: (): void => {},
  }

  constructor(state: State, substate: Substate) {
    this.#state = state
    this.#substate = substate
  }

  async getAccount(address: Address): Promise<LibraryAccount | undefined> {
    const { value } = await this.#account(address)
    return value ? toLibraryAccount(value) : undefined
  }

  async putAccount(address: Address, fields?: LibraryAccount): Promise<void> {
    if (!fields) return this.deleteAccount(address)
    const { nonce, balance, codeHash, storageRoot } = fields
    return this.modifyAccountFields(address, { nonce, balance, codeHash, storageRoot })
  }

  async modifyAccountFields(address: Address, { nonce, balance, codeHash, storageRoot }: AccountFields): Promise<void> {
    const account = await this.#account(address)
    const hash = codeHash && toHex(codeHash)
    const code = hash && hash !== account.fields.code.hash ? codeByHash(hash) : undefined
    const hasStorage = storageRoot && !equalsBytes(storageRoot, KECCAK256_RLP)
    this.#state.update(account, { nonce, balance, code, hasStorage })
  }

  async deleteAccount(address: Address): Promise<void> {
    this.#state.remove(await this.#account(address))
  }

  async getCode(address: Address): Promise<Uint8Array> {
    const account = this.#state.account(toHex(address.bytes))
    await this.#state.loadCode(account)
    return account.fields.code.bytes ?? NO_BYTES
  }

  async getCodeSize(address: Address): Promise<number> {
    return (await this.getCode(address)).length
  }

  async putCode(address: Address, bytes: Uint8Array): Promise<void> {
    this.#state.update(await this.#account(address), { code: codeOf(bytes) })
  }

  async getStorage(address: Address, key: Uint8Array): Promise<Uint8Array> {
    return bigIntToUnpaddedBytes((await this.#slot(address, key)).current)
  }

  async putStorage(address: Address, key: Uint8Array, value: Uint8Array): Promise<void> {
    this.#state.putSlot((await this.#account(address)).slot(toWord(key)), toWord(value))
  }

  async clearStorage(address: Address): Promise<void> {
    this.#state.wipeStorage(await this.#account(address))
  }

  async checkpoint(): Promise<void> {
    this.#substate.checkpoint()
  }

  async commit(): Promise<void> {
    this.#substate.commit()
  }

  async revert(): Promise<void> {
    this.#substate.rollBack()
  }

  /** The root of what has been read or written, which over `emptySource` is the whole state. */
  getStateRoot(): Promise<Uint8Array> {
    const accounts = [...this.#state.accounts.values()].filter(({ value }) => value)
    return stateRoot(
      accounts.map(({ address, fields: { nonce, balance, code }, slots }) => ({
        address,
        nonce,
        balance,
        codeHash: code.hash,
        slots: Array.from(slots.values(), ({ key, current }) => [key, current] as const),
      })),
    )
  }

  async hasStateRoot(root: Uint8Array): Promise<boolean> {
    return equalsBytes(root, await this.getStateRoot())
  }

  async setStateRoot(root: Uint8Array): Promise<void> {
    if (!(await this.hasStateRoot(root))) throw new RangeError('Flat state cannot go back to a root. Use a checkpoint.')
  }

  clearCaches(): void {}

  shallowCopy(): never {
    throw new TypeError('Flat state cannot be copied. Use a checkpoint.')
  }

  async #account(address: Address): Promise<Account> {
    const account = this.#state.account(toHex(address.bytes))
    await this.#state.load(account)
    return account
  }

  async #slot(address: Address, key: Uint8Array): Promise<Slot> {
    const slot = this.#state.account(toHex(address.bytes)).slot(toWord(key))
    await this.#state.loadSlot(slot)
    return slot
  }
}
