import type { EVM } from '@ethereumjs/evm'
import { type Address, bigIntToUnpaddedBytes, type Account as LibraryAccount } from '@ethereumjs/util'
import type { Hex } from '../../schemas/primitives.ts'
import { toHex, toWord, wordToHex } from './bytes.ts'
import type { Account, Slot } from './state.ts'
import type { World } from './world.ts'

type Public<Class> = Pick<Class, keyof Class>

const prefixed = (hex: string): Hex => (hex.startsWith('0x') ? (hex as Hex) : `0x${hex}`)

/** Our substate behind the interface of EthereumJS's journal, so that its code and ours see the same warmth. */
export class Journal implements Public<EVM['journal']> {
  accessList: Map<string, Set<string>> | undefined
  readonly #world: World
  readonly #states: EVM['stateManager']

  constructor(world: World, states: EVM['stateManager']) {
    this.#world = world
    this.#states = states
  }

  startReportingAccessList(): void {
    this.accessList = new Map()
  }

  startReportingPreimages(): never {
    throw new TypeError('Flat state hashes no keys, so it has no preimages to report.')
  }

  putAccount(address: Address, fields: LibraryAccount | undefined): Promise<void> {
    this.#world.substate.touch(this.#account(address.bytes))
    return this.#states.putAccount(address, fields)
  }

  deleteAccount(address: Address): Promise<void> {
    return this.#states.deleteAccount(address)
  }

  checkpoint(): Promise<void> {
    return this.#states.checkpoint()
  }

  commit(): Promise<void> {
    return this.#states.commit()
  }

  revert(): Promise<void> {
    return this.#states.revert()
  }

  cleanJournal(): void {
    this.#world.substate.reset()
  }

  async cleanup(): Promise<void> {
    this.#world.substate.removeTouchedEmpties()
    this.cleanJournal()
    this.accessList = undefined
  }

  addAlwaysWarmAddress(address: string, report = false): void {
    const account = this.#world.state.account(prefixed(address))
    this.#world.substate.keepWarm(account)
    if (report) this.#report(account)
  }

  addAlwaysWarmSlot(address: string, key: string, report = false): void {
    this.addAlwaysWarmAddress(address, report)
    const slot = this.#world.state.account(prefixed(address)).slot(BigInt(prefixed(key)))
    this.#world.substate.keepWarm(slot)
    if (report) this.#report(slot.owner, slot)
  }

  isWarmedAddress(address: Uint8Array): boolean {
    return this.#world.substate.isWarm(this.#account(address))
  }

  addWarmedAddress(address: Uint8Array): void {
    const account = this.#account(address)
    this.#world.substate.warm(account)
    this.#report(account)
  }

  isWarmedStorage(address: Uint8Array, key: Uint8Array): boolean {
    return this.#world.substate.isSlotWarm(this.#account(address).slot(toWord(key)))
  }

  addWarmedStorage(address: Uint8Array, key: Uint8Array): void {
    const slot = this.#account(address).slot(toWord(key))
    this.#world.substate.warmSlot(slot)
    this.#report(slot.owner, slot)
  }

  #account(address: Uint8Array): Account {
    return this.#world.state.account(toHex(address))
  }

  #report({ address }: Account, slot?: Slot): void {
    if (!this.accessList) return
    const keys = this.accessList.get(address.slice(2)) ?? new Set()
    if (slot) keys.add(wordToHex(slot.key).slice(2))
    this.accessList.set(address.slice(2), keys)
  }
}

/** The same for transient storage. The journal's checkpoints cover it, so it needs none of its own. */
export function transientStorageOf({ state, substate }: World): Omit<Public<EVM['transientStorage']>, 'toJSON'> {
  const accountOf = ({ bytes }: Address) => state.account(toHex(bytes))
  return {
    get: (address, key) => bigIntToUnpaddedBytes(substate.transientAt(accountOf(address), toWord(key))),
    put: (address, key, value) => substate.setTransient(accountOf(address), toWord(key), toWord(value)),
    clear: () => substate.clearTransient(),
    checkpoint() {},
    commit() {},
    revert() {},
  }
}
