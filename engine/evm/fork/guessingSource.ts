import { clearImmediate, setImmediate } from 'node:timers'
import type { Hex } from '../../../schemas/primitives.ts'
import { wordToHex } from '../bytes.ts'
import { EMPTY_CODE_HASH } from '../source.ts'
import type { AccountState, Awaitable, StateSource } from '../types.ts'

/** Rich, so that a sender who is still unknown gets as far as running its transaction. */
const GUESSED_ACCOUNT: AccountState = { nonce: 0n, balance: 2n ** 128n, codeHash: EMPTY_CODE_HASH }

/** A read that was guessed at. */
export type Miss = {
  address?: Hex
  key?: bigint
  /** Settles, and never rejects, when the node has answered or failed. */
  arrival: Promise<unknown>
  repeat(): Awaitable<unknown>
}

export type Guesswork = {
  /** Whether it is known already that reads take time. */
  isDistant: boolean
  /** A guess can send code down a loop that the real state never would, so the run is ended after this many. */
  maxMisses: number
  /** Zero, unless this says otherwise. */
  guessSlot?: (address: Hex, key: bigint) => bigint | undefined
}

/**
 * Waits for a read that is answered before the event loop turns, as one from a node in this process is. Once a read
 * takes longer it waits no more: it guesses, and lets the run go on to show what else it needs.
 */
export class GuessingSource implements StateSource {
  readonly misses: Miss[] = []
  /** A failed read, kept in case the run swallows it. */
  failure: { error: unknown } | undefined
  isDistant: boolean
  readonly #source: StateSource
  readonly #guesswork: Guesswork

  constructor(source: StateSource, guesswork: Guesswork) {
    this.#source = source
    this.#guesswork = guesswork
    this.isDistant = guesswork.isDistant
  }

  account(address: Hex): Awaitable<AccountState | undefined> {
    return this.#read(() => this.#source.account(address), GUESSED_ACCOUNT, address)
  }

  code(address: Hex, codeHash: Hex): Awaitable<Uint8Array> {
    return this.#source.code(address, codeHash)
  }

  slot(address: Hex, key: bigint): Awaitable<bigint> {
    const guess = this.#guesswork.guessSlot?.(address, key) ?? 0n
    return this.#read(() => this.#source.slot(address, key), guess, address, key)
  }

  blockHash(number: bigint): Awaitable<Hex> {
    return this.#read(() => this.#source.blockHash(number), wordToHex(0n))
  }

  #read<Value>(read: () => Awaitable<Value>, guess: Value, address?: Hex, key?: bigint): Awaitable<Value> {
    if (this.misses.length >= this.#guesswork.maxMisses) throw new RangeError('This run has guessed enough.')
    const value = read()
    if (!(value instanceof Promise)) return value
    const miss = (): Value => {
      this.isDistant = true
      this.misses.push({ address, key, arrival: value.catch(() => undefined), repeat: read })
      return guess
    }
    if (this.isDistant) return miss()
    return new Promise((resolve, reject) => {
      const turn = setImmediate(() => resolve(miss()))
      value.then(
        (answer) => {
          clearImmediate(turn)
          resolve(answer)
        },
        (error) => {
          clearImmediate(turn)
          this.failure ??= { error }
          reject(error)
        },
      )
    })
  }
}
