import { setTimeout as sleep } from 'node:timers/promises'
import { createTestClient, custom, publicActions, walletActions } from 'viem'
import { foundry } from 'viem/chains'
import type { Hex } from '../../schemas/primitives.ts'
import type { Provider } from '../provider.ts'
import { TEST_ACCOUNTS } from './accounts.ts'
import { type ChainOptions, createChain } from './createChain.ts'

export const START = 1_800_000_000n
export const [ALICE, BOB] = TEST_ACCOUNTS as [Hex, Hex]
export const CONTRACT: Hex = '0x00000000000000000000000000000000000000c0'
export const STRANGER: Hex = '0x00000000000000000000000000000000000000ee'

/** Returns the word that the opcodes leave on the stack. */
export const returning = (opcodes: string): Hex => `0x${opcodes}5f5260205ff3`

/** Adds one to slot 0, logs the sum under the first word of calldata, and returns it. */
export const COUNTER = returning('5f54600101805f55805f525f3560205fa1')

/** A chain with a stopped clock, and one viem client with the public, wallet and test actions. */
export async function testChain(options: ChainOptions = {}) {
  const provider = await createChain({ now: () => Number(START), ...options })
  const transport = custom(provider)
  const client = createTestClient({ mode: 'anvil', chain: foundry, account: ALICE, transport, cacheTime: 0 })
    .extend(publicActions)
    .extend(walletActions)
  const ask = (method: string, ...params: unknown[]): Promise<unknown> => provider.request({ method, params })
  return { provider, client, ask }
}

/** Puts a provider at a distance. Requests made together travel as one batch, whose methods are noted in `trips`. */
export function atDistance(provider: Provider, lacks: string[] = []): Provider & { trips: string[][] } {
  const trips: string[][] = []
  let departure: Promise<void> | undefined
  return {
    trips,
    async request(request) {
      if (!departure) trips.push([])
      trips.at(-1)?.push(request.method)
      departure ??= sleep(2).then(() => {
        departure = undefined
      })
      await departure
      if (lacks.includes(request.method)) throw Object.assign(new Error('Method not found'), { code: -32601 })
      return provider.request(request)
    },
  }
}
