import { LRUCache } from 'lru-cache'
import type { Hex } from '../../../schemas/primitives.ts'
import type { Provider } from '../../provider.ts'
import { NO_BYTES, wordToHex } from '../bytes.ts'
import { keccak256Hex } from '../keccak.ts'
import { EMPTY_CODE_HASH } from '../source.ts'
import type { AccountState, Awaitable, StateSource } from '../types.ts'
import { askIfOffered, askNode, decodeQuantity } from './askNode.ts'
import { parseHex, toQuantity } from './wire.ts'

const CODE_CACHE_BYTES = 16 * 2 ** 20
const CODE_CACHE_ADDRESSES = 4096

type Code = { hash: Hex; hex: Hex; bytes: Uint8Array }
const NO_CODE: Code = { hash: EMPTY_CODE_HASH, hex: '0x', bytes: NO_BYTES }

type CodeCache = { byHash: LRUCache<Hex, Code>; lastHashAt: LRUCache<Hex, Hex> }

// One for each provider, so that what a node is asked never depends on what else the process has done.
const codeCaches = new WeakMap<Provider, CodeCache>()

function codeCacheOf(provider: Provider): CodeCache {
  const cache = codeCaches.get(provider) ?? {
    byHash: new LRUCache({ maxSize: CODE_CACHE_BYTES, sizeCalculation: ({ hex, bytes }) => hex.length + bytes.length }),
    lastHashAt: new LRUCache({ maxSize: CODE_CACHE_ADDRESSES, sizeCalculation: () => 1 }),
  }
  codeCaches.set(provider, cache)
  return cache
}

/** A node's state at one block. Each value is fetched once, and after that is answered without a promise. */
export class RemoteState implements StateSource {
  readonly provider: Provider
  readonly blockTag: Hex
  readonly #codeCache: CodeCache
  readonly #accounts = new Map<Hex, Awaitable<AccountState | undefined>>()
  readonly #code = new Map<Hex, Code>()
  readonly #slots = new Map<Hex, Map<bigint, Awaitable<bigint>>>()
  readonly #blockHashes = new Map<bigint, Awaitable<Hex>>()

  constructor(provider: Provider, blockNumber: bigint) {
    this.provider = provider
    this.blockTag = toQuantity(blockNumber)
    this.#codeCache = codeCacheOf(provider)
  }

  account(address: Hex): Awaitable<AccountState | undefined> {
    if (this.#accounts.has(address)) return this.#accounts.get(address)
    return remember(this.#accounts, address, this.#fetchAccount(address))
  }

  code(_address: Hex, codeHash: Hex): Uint8Array {
    return this.#codeOf(codeHash).bytes
  }

  codeAsHex(codeHash: Hex): Hex {
    return this.#codeOf(codeHash).hex
  }

  slot(address: Hex, key: bigint): Awaitable<bigint> {
    const slots = this.#slots.get(address) ?? new Map<bigint, Awaitable<bigint>>()
    this.#slots.set(address, slots)
    return (
      slots.get(key) ??
      remember(
        slots,
        key,
        askNode(this.provider, 'eth_getStorageAt', [address, wordToHex(key), this.blockTag], decodeQuantity),
      )
    )
  }

  blockHash(number: bigint): Awaitable<Hex> {
    const decode = (block: unknown) => wordToHex(decodeQuantity(Object(block).hash))
    return (
      this.#blockHashes.get(number) ??
      remember(
        this.#blockHashes,
        number,
        askNode(this.provider, 'eth_getBlockByNumber', [toQuantity(number), false], decode),
      )
    )
  }

  #codeOf(hash: Hex): Code {
    const code = hash === NO_CODE.hash ? NO_CODE : this.#code.get(hash)
    if (!code) throw new Error(`The code ${hash} was read before its account.`)
    return code
  }

  async #fetchAccount(address: Hex): Promise<AccountState | undefined> {
    const { byHash, lastHashAt } = this.#codeCache
    const lastHash = lastHashAt.get(address)
    const lastCode = lastHash && byHash.get(lastHash)
    const params = [address, this.blockTag]
    const [nonce, balance, code] =
      (lastCode && (await this.#confirmCode(address, lastCode))) ??
      (await Promise.all([
        askNode(this.provider, 'eth_getTransactionCount', params, decodeQuantity),
        askNode(this.provider, 'eth_getBalance', params, decodeQuantity),
        askNode(this.provider, 'eth_getCode', params, (hex) => (hex === lastCode?.hex && lastCode) || decodeCode(hex)),
      ]))
    this.#code.set(code.hash, code)
    if (code === NO_CODE) {
      // Over RPC an empty account looks like none, and since EIP-161 it behaves like none.
      if (nonce === 0n && balance === 0n) return undefined
    } else if (code !== lastCode) {
      byHash.set(code.hash, code)
      lastHashAt.set(address, code.hash)
    }
    return { nonce, balance, codeHash: code.hash }
  }

  /** A proof names the code by its hash, which saves sending code that we already have. */
  async #confirmCode(address: Hex, code: Code): Promise<[bigint, bigint, Code] | undefined> {
    const proof = Object(await askIfOffered(this.provider, 'eth_getProof', [address, [], this.blockTag]))
    const isConfirmed = proof.codeHash === code.hash && [proof.nonce, proof.balance].every(isQuantity)
    return isConfirmed ? [BigInt(proof.nonce), BigInt(proof.balance), code] : undefined
  }
}

const isQuantity = (value: unknown): boolean => typeof value === 'string' && /^0x[0-9a-f]{1,64}$/i.test(value)

function decodeCode(hex: unknown): Code {
  const bytes = parseHex(hex)
  if (!bytes) throw new TypeError('No code')
  return bytes.length === 0 ? NO_CODE : { hash: keccak256Hex(bytes), hex: String(hex).toLowerCase() as Hex, bytes }
}

/** A failed read is forgotten, so that the next one asks again. */
function remember<Key, Value>(values: Map<Key, Awaitable<Value>>, key: Key, read: Promise<Value>): Promise<Value> {
  values.set(key, read)
  read.then(
    (value) => values.set(key, value),
    () => values.delete(key),
  )
  return read
}
