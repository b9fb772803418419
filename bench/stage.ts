import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { createEngine, createSandbox, type Engine, type Network, type Provider } from '../adapters/index.ts'
import { localAccount } from '../engine/localAccount.ts'
import { fetchFrom } from '../fixtures/createServices.ts'
import { createKeeper } from '../fixtures/world/createKeeper.ts'
import { deployWorld } from '../fixtures/world/deployWorld.ts'
import { sha256 } from '../ledger/chain.ts'
import { memoryStore } from '../ledger/memoryStore.ts'
import { DAY } from '../planner/time.ts'
import type { Address } from '../schemas/primitives.ts'

/** An engine and the world that it acts in. */
export type Stage = {
  engine: Engine
  wallet: Address
  network: Network
  letKeeperWork(): Promise<unknown>
  advanceTime(seconds: number): Promise<void>
}

/** The sandbox's keeper takes its turns by itself. */
export const sandboxStage = async (): Promise<Stage> => ({ ...(await createSandbox()), letKeeperWork: async () => {} })

/** The sandbox's contracts, services and keeper around an Anvil. */
export async function anvilStage(provider: Provider): Promise<Stage> {
  const ask = (method: string, ...params: unknown[]) => provider.request({ method, params })
  const chainTime = async () => Number(Object(await ask('eth_getBlockByNumber', 'latest', false)).timestamp)
  const account = localAccount(sha256('a throw-away key for the benchmark'))
  await ask('anvil_setBlockTimestampInterval', 1)
  const world = await deployWorld({ provider, wallet: account.address })
  const network = { ...world.network, name: 'anvil' }
  let now = await chainTime()
  const engine = await createEngine({
    network,
    account,
    provider,
    ledger: memoryStore(),
    fetch: fetchFrom({ provider, world }, () => undefined),
    // Anvil is asked for a receipt again at once, so that it is not charged for the engine's patience.
    clock: { now: () => now, elapsedMs: () => performance.now(), sleep: () => sleep(1) },
  })
  return {
    engine,
    wallet: account.address,
    network,
    letKeeperWork: createKeeper({ provider, world }).work,
    async advanceTime(seconds) {
      now = (await chainTime()) + seconds
      await ask('evm_mine', now)
    },
  }
}

/** Borrows, is funded, collects, and waits until the loan is nearly due. */
export async function loanReadyToRoll({ engine, letKeeperWork, advanceTime }: Stage) {
  const terms = { token: 'NVDA', collateral: '1 NVDA', principal: '100 USDG', cap: '101 USDG', term: 7 * DAY }
  const { loan } = await engine.run({ action: 'borrow', ...terms })
  assert(loan, 'The borrow made no loan.')
  await letKeeperWork()
  await engine.run({ action: 'collect' })
  await advanceTime(6 * DAY)
  return loan
}
