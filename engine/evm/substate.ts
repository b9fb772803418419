import type { Hex } from '../../schemas/primitives.ts'
import type { Account, Slot, State } from './state.ts'

/** A touch of this precompile outlives a revert, by an accident of 2016 that became consensus. */
const RIPEMD_160 = 3n

const NOTHING: ReadonlySet<Hex> = new Set()

const transientKey = ({ address }: Account, key: bigint): string => address + key.toString(32)

/**
 * What lasts for one transaction only: warmth, touches, transient storage and the open call frames' checkpoints.
 * Accounts and slots carry the number of the transaction that warmed them, so starting afresh clears nothing.
 */
export class Substate {
  /** Addresses that are warm from the start, besides those named one by one. */
  precompiles = NOTHING
  readonly #state: State
  readonly #transient = new Map<string, bigint>()
  #transaction = 1
  #touched: Account[] = []
  #undo: (() => void)[] = []
  readonly #checkpoints: { mark: number; undoLength: number }[] = []

  constructor(state: State) {
    this.#state = state
  }

  checkpoint(): void {
    this.#checkpoints.push({ mark: this.#state.history.mark(), undoLength: this.#undo.length })
  }

  commit(): void {
    this.#checkpoints.pop()
  }

  rollBack(): void {
    const checkpoint = this.#checkpoints.pop()
    if (!checkpoint) throw new RangeError('There is no checkpoint to roll back to.')
    this.#state.history.revert(checkpoint.mark)
    while (this.#undo.length > checkpoint.undoLength) this.#undo.pop()?.()
  }

  get openCheckpoints(): number {
    return this.#checkpoints.length
  }

  isWarm(account: Account): boolean {
    return account.warmIn === this.#transaction || this.precompiles.has(account.address)
  }

  isSlotWarm(slot: Slot): boolean {
    return slot.warmIn === this.#transaction
  }

  /** Warms it until the current frame fails. */
  warm(item: Account | Slot): void {
    if (item.warmIn === this.#transaction) return
    item.warmIn = this.#transaction
    this.#undo.push(() => {
      item.warmIn = 0
    })
  }

  /** As in EthereumJS, this warms its account too, which shows only in a bare call where nothing starts warm. */
  warmSlot(slot: Slot): void {
    this.warm(slot.owner)
    this.warm(slot)
  }

  /** Warms it for the rest of the transaction. */
  keepWarm(item: Account | Slot): void {
    item.warmIn = this.#transaction
  }

  /** EIP-161: a touched account that is empty when the transaction ends is removed. */
  touch(account: Account): void {
    if (account.touchedIn === this.#transaction) return
    account.touchedIn = this.#transaction
    this.#touched.push(account)
    if (account.word === RIPEMD_160) return
    this.#undo.push(() => {
      account.touchedIn = 0
    })
  }

  /** What a loaded slot held when the transaction began. Every SSTORE asks before it writes. */
  originalOf(slot: Slot): bigint {
    if (slot.originalIn !== this.#transaction) {
      slot.originalIn = this.#transaction
      slot.original = slot.current
    }
    return slot.original
  }

  transientAt(account: Account, key: bigint): bigint {
    return this.#transient.get(transientKey(account, key)) ?? 0n
  }

  setTransient(account: Account, key: bigint, value: bigint): void {
    const place = transientKey(account, key)
    const previous = this.#transient.get(place) ?? 0n
    this.#transient.set(place, value)
    this.#undo.push(() => this.#transient.set(place, previous))
  }

  clearTransient(): void {
    if (this.#transient.size > 0) this.#transient.clear()
  }

  removeTouchedEmpties(): void {
    for (const account of this.#touched) {
      if (account.touchedIn === this.#transaction && account.isEmpty) this.#state.remove(account)
    }
  }

  reset(): void {
    this.#transaction++
    this.precompiles = NOTHING
    this.#touched = []
    this.#undo = []
    this.clearTransient()
  }

  /** Also drops the checkpoints that an aborted run left open. */
  abandon(): void {
    this.reset()
    while (this.#checkpoints.length > 0) this.commit()
  }
}
