import type { Hex } from '../../schemas/primitives.ts'
import { after, type Pending } from './awaitable.ts'
import { NO_BYTES, wordToHex } from './bytes.ts'
import { Cell, History } from './history.ts'
import { keccak256Hex } from './keccak.ts'
import { EMPTY_CODE_HASH } from './source.ts'
import type { AccountState, Mark, StateSource } from './types.ts'

/** The bytes are missing until something needs them from the source. */
export type Code = { readonly hash: Hex; bytes: Uint8Array | undefined }

export type Fields = Readonly<{ nonce: bigint; balance: bigint; code: Code; hasStorage: boolean }>

export const NO_CODE: Code = { hash: EMPTY_CODE_HASH, bytes: NO_BYTES }
const BLANK: Fields = { nonce: 0n, balance: 0n, code: NO_CODE, hasStorage: false }

export const codeOf = (bytes: Uint8Array): Code =>
  bytes.length === 0 ? NO_CODE : { hash: keccak256Hex(bytes), bytes: new Uint8Array(bytes) }

export const codeByHash = (hash: Hex): Code => (hash === EMPTY_CODE_HASH ? NO_CODE : { hash, bytes: undefined })

/** All that is known of one address. Its value is `undefined` until loaded and `null` while there is no account. */
export class Account extends Cell<Fields | null | undefined> {
  readonly address: Hex
  readonly word: bigint
  /** Keyed by text, because V8 hashes a bigint by its low 64 bits alone and packed keys often share those. */
  readonly slots = new Map<string, Slot>()
  /** True once its storage was cleared, after which the source's slots no longer show through. */
  readonly wiped = new Cell(false)
  /** The last transactions in which it was warm and was touched. */
  warmIn = 0
  touchedIn = 0

  constructor(address: Hex) {
    super(undefined)
    this.address = address
    this.word = BigInt(address)
  }

  get fields(): Fields {
    return this.value ?? BLANK
  }

  get isEmpty(): boolean {
    const { nonce, balance, code } = this.fields
    return code === NO_CODE && nonce === 0n && balance === 0n
  }

  slot(key: bigint): Slot {
    const text = key.toString(32)
    let slot = this.slots.get(text)
    if (!slot) {
      slot = new Slot(this, key)
      this.slots.set(text, slot)
    }
    return slot
  }
}

/** One storage slot. Its value is `undefined` while nothing is written over what lies beneath. */
export class Slot extends Cell<bigint | undefined> {
  readonly owner: Account
  readonly key: bigint
  beneath: bigint | undefined = undefined
  warmIn = 0
  /** What it held when the transaction `originalIn` began. */
  original = 0n
  originalIn = 0

  constructor(owner: Account, key: bigint) {
    super(undefined)
    this.owner = owner
    this.key = key
  }

  /** What it holds, once loaded. */
  get current(): bigint {
    return this.value ?? (this.owner.wiped.value ? 0n : (this.beneath ?? 0n))
  }
}

/** Accounts and slots in plain maps over a source, which is asked for each of them at most once. */
export class State {
  readonly history = new History()
  readonly source: StateSource
  readonly accounts = new Map<Hex, Account>()

  constructor(source: StateSource) {
    this.source = source
  }

  account(address: Hex): Account {
    let account = this.accounts.get(address)
    if (!account) {
      account = new Account(address)
      this.accounts.set(address, account)
    }
    return account
  }

  /** The account that the low 160 bits of a stack word name. */
  accountAt(stackWord: bigint): Account {
    return this.account(wordToHex(BigInt.asUintN(160, stackWord), 20))
  }

  load(account: Account): Pending {
    if (account.value !== undefined) return
    return after(this.source.account(account.address), (found): undefined => {
      // Two reads may have overlapped, and a write may have followed the first.
      if (account.value !== undefined) return
      if (!found) account.value = null
      else {
        const { nonce, balance, codeHash, hasStorage = false } = found
        account.value = { nonce, balance, code: codeByHash(codeHash), hasStorage }
      }
    })
  }

  /** Loads the account and its code. */
  loadCode(account: Account): Pending {
    const pending = this.load(account)
    return pending ? pending.then(() => this.loadCode(account)) : this.#fetchCode(account, account.fields.code)
  }

  loadSlot(slot: Slot): Pending {
    return slot.value === undefined && !slot.owner.wiped.value ? this.#fetchSlot(slot) : undefined
  }

  /** The account must be loaded, here and in the other writes. */
  update(account: Account, changes: Partial<Fields>): void {
    const was = account.fields
    const { nonce = was.nonce, balance = was.balance, code = was.code, hasStorage = was.hasStorage } = changes
    this.history.write(account, { nonce, balance, code, hasStorage })
  }

  credit(account: Account, amount: bigint): void {
    const { nonce, balance, code, hasStorage } = account.fields
    this.history.write(account, { nonce, balance: balance + amount, code, hasStorage })
  }

  /** Writes a slot from outside the EVM, where its account may not exist yet or may have nothing else. */
  putSlot(slot: Slot, value: bigint): void {
    const { nonce, code } = slot.owner.fields
    if (value !== 0n && nonce === 0n && code === NO_CODE) this.update(slot.owner, { hasStorage: true })
    this.history.write(slot, value)
  }

  wipeStorage(account: Account): void {
    for (const slot of account.slots.values()) if (slot.value !== undefined) this.history.write(slot, undefined)
    this.history.write(account.wiped, true)
    if (account.fields.hasStorage) this.update(account, { hasStorage: false })
  }

  remove(account: Account): void {
    if (!account.value) return
    // An account that a mere touch brought into being has no storage to hide.
    if (!account.isEmpty || account.value.hasStorage) this.wipeStorage(account)
    this.history.write(account, null)
  }

  /** The state at a mark, or else always the latest. */
  view(mark: Mark = Number.POSITIVE_INFINITY): StateSource {
    const at = <Value>(cell: Cell<Value>): Value => {
      if (mark !== Number.POSITIVE_INFINITY) this.history.assertValid(mark)
      return cell.valueAt(mark)
    }
    return {
      account: (address) => {
        const account = this.account(address)
        return after(this.load(account), () => describe(at(account)))
      },
      code: (address) => {
        const account = this.account(address)
        return after(this.load(account), () => {
          const { code } = at(account) ?? BLANK
          return after(this.#fetchCode(account, code), () => code.bytes ?? NO_BYTES)
        })
      },
      slot: (address, key) => {
        const slot = this.account(address).slot(key)
        return at(slot) ?? (at(slot.owner.wiped) ? 0n : after(this.#fetchSlot(slot), () => slot.beneath ?? 0n))
      },
      blockHash: (number) => this.source.blockHash(number),
    }
  }

  /** An account whose fields ended up as they were is left out, unless a slot of it was written. */
  writesSince(mark: Mark): Map<Hex, Set<bigint>> {
    const writes = new Map<Hex, Set<bigint>>()
    const keysOf = ({ address }: Account): Set<bigint> => {
      const keys = writes.get(address) ?? new Set()
      writes.set(address, keys)
      return keys
    }
    for (const cell of new Set(this.history.writtenSince(mark))) {
      if (cell instanceof Slot) keysOf(cell.owner).add(cell.key)
      else if (cell instanceof Account && !isSame(cell.value, cell.valueAt(mark))) keysOf(cell)
    }
    return writes
  }

  #fetchCode(account: Account, code: Code): Pending {
    if (code.bytes) return
    return after(this.source.code(account.address, code.hash), (bytes): undefined => {
      // The library slices code expecting copies, which a Buffer would not give.
      code.bytes ??= Buffer.isBuffer(bytes) ? new Uint8Array(bytes) : bytes
    })
  }

  #fetchSlot(slot: Slot): Pending {
    if (slot.beneath !== undefined) return
    return after(this.source.slot(slot.owner.address, slot.key), (value): undefined => {
      slot.beneath = value
    })
  }
}

function describe(fields: Account['value']): AccountState | undefined {
  if (!fields) return undefined
  const { nonce, balance, code, hasStorage } = fields
  const account = { nonce, balance, codeHash: code.hash }
  return hasStorage && nonce === 0n && code === NO_CODE ? { ...account, hasStorage } : account
}

function isSame(a: Account['value'], b: Account['value']): boolean {
  return a && b ? a.nonce === b.nonce && a.balance === b.balance && a.code.hash === b.code.hash : a === b
}
