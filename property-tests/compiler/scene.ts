import type { VM } from '@ethereumjs/vm'
import { fromHex, NO_BYTES, wordToHex } from '../../engine/evm/bytes.ts'
import { keccak256Hex } from '../../engine/evm/keccak.ts'
import { vmOf } from '../../engine/evm/libraryTransaction.ts'
import { createMachine } from '../../engine/evm/machine.ts'
import { rulesOf } from '../../engine/evm/rules.ts'
import type {
  BlockContext,
  CompileMode,
  Hardfork,
  Machine,
  Mark,
  StateSource,
  Transaction,
} from '../../engine/evm/types.ts'
import { World } from '../../engine/evm/world.ts'
import type { Hex } from '../../schemas/primitives.ts'

const addressOf = (low: bigint): Hex => wordToHex((0xcn << 156n) | low, 20)

export const CONTRACTS = [addressOf(1n), addressOf(2n), addressOf(3n)] as const
export const SENDER = addressOf(4n)
export const ABSENT = addressOf(5n)
export const EMPTY = addressOf(6n)
/** Delegates to the second contract, on forks that have EIP-7702. */
export const DELEGATOR = addressOf(7n)

export const BLOCK: BlockContext = {
  number: 1000n,
  timestamp: 1_700_000_000n,
  gasLimit: 2n ** 50n,
  baseFee: 7n,
  coinbase: addressOf(8n),
  prevRandao: 0xabcdefn,
}

/** A small world, and a transaction to its first contract. */
export type Scene = { hardfork: Hardfork; codes: Uint8Array[]; data?: Uint8Array; value?: bigint; gas?: bigint }

export function accountsIn({ codes }: Scene) {
  const account = (nonce: bigint, balance: bigint, code = NO_BYTES, slots = new Map<bigint, bigint>()) => ({
    nonce,
    balance,
    code,
    slots,
    codeHash: keccak256Hex(code),
  })
  const slots = new Map([
    [1n, 1n],
    [2n ** 64n, 2n],
  ])
  return new Map([
    ...codes.map((code, index) => [addressOf(BigInt(index + 1)), account(1n, 5n, code, slots)] as const),
    [SENDER, account(0n, 10n ** 24n)],
    [EMPTY, account(0n, 0n)],
    [DELEGATOR, account(1n, 0n, fromHex(`0xef0100${CONTRACTS[1].slice(2)}`))],
  ])
}

/** Serves the scene's world. `answer` sees every read by name, and may delay it or throw. */
export function sourceOf(
  scene: Scene,
  answer: <Value>(read: string, value: Value) => Value | Promise<Value> = (_, value) => value,
): StateSource {
  const accounts = accountsIn(scene)
  return {
    account: (address) => answer(`account ${address}`, accounts.get(address)),
    code: (address) => answer(`code ${address}`, accounts.get(address)?.code ?? NO_BYTES),
    slot: (address, key) => answer(`slot ${address} ${key}`, accounts.get(address)?.slots.get(key) ?? 0n),
    blockHash: (number) => answer(`hash ${number}`, keccak256Hex(fromHex(wordToHex(number)))),
  }
}

export function transactionOf({ data = NO_BYTES, value = 0n, gas = 10_000_000n }: Scene): Transaction {
  return { from: SENDER, to: CONTRACTS[0], data, value, gas, gasPrice: 10n }
}

export const machineFor = (scene: Scene, compile: CompileMode, source = sourceOf(scene)): Machine =>
  createMachine({ chainId: 1, hardfork: scene.hardfork, compile, source })

export const vmFor = (scene: Scene, compile: CompileMode, source = sourceOf(scene)): VM =>
  vmOf(new World(rulesOf({ chainId: 1, hardfork: scene.hardfork }), source, compile))

/** Every account and slot written since the mark, with what it now holds. */
export async function changesSince(machine: Machine, mark: Mark): Promise<Record<string, unknown>> {
  const changes: Record<string, unknown> = {}
  for (const [address, keys] of machine.writesSince(mark)) {
    changes[address] = await machine.state.account(address)
    for (const key of keys) changes[`${address} ${key}`] = await machine.state.slot(address, key)
  }
  return changes
}

/** All that can be seen of sending the scene's transaction `times` times to a fresh machine. */
export async function observe(scene: Scene, compile: CompileMode, { times = 1, waits = false } = {}) {
  const reads: string[] = []
  const source = sourceOf(scene, (read, value) => {
    reads.push(read)
    return waits ? Promise.resolve(value) : value
  })
  const machine = machineFor(scene, compile, source)
  const start = machine.mark()
  const outcomes = []
  for (let count = 0; count < times; count++) outcomes.push(await machine.transact(transactionOf(scene), BLOCK))
  return { outcomes, reads: reads.toSorted(), changes: await changesSince(machine, start) }
}
