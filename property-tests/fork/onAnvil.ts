import { setTimeout as sleep } from 'node:timers/promises'
import { numberToHex, type RpcTransactionReceipt } from 'viem'
import { expect } from 'vitest'
import { replay } from '../../adapters/audit.ts'
import { createEngine } from '../../adapters/createEngine.ts'
import { plainLog } from '../../engine/answers/node.ts'
import type { Engine } from '../../engine/Engine.ts'
import { localAccount } from '../../engine/localAccount.ts'
import type { Provider } from '../../engine/provider.ts'
import { fetchFrom } from '../../fixtures/createServices.ts'
import { chainTime } from '../../fixtures/world/calls.ts'
import { createKeeper, type Keeper } from '../../fixtures/world/createKeeper.ts'
import { createSeller, SELLER_URL } from '../../fixtures/world/createSeller.ts'
import { deployWorld } from '../../fixtures/world/deployWorld.ts'
import type { World } from '../../fixtures/world/World.ts'
import { digest, sha256 } from '../../ledger/chain.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { totalByToken } from '../../planner/amount.ts'
import { erc20At } from '../../planner/steps.ts'
import type { Address } from '../../schemas/primitives.ts'
import { eventsOfType, intercept } from '../rig.ts'
import { ANVIL_HARDFORK, startAnvil } from './anvil.ts'

export type AnvilWorld = {
  engine: Engine
  provider: Provider
  world: World
  wallet: Address
  /** It works only when it is told to. */
  keeper: Keeper
  advanceTime(seconds: number): Promise<void>
  /** Holds every step so far to Anvil's receipt and balances, and replays the ledger. It answers with their names. */
  expectAllAsRehearsed(): Promise<string[]>
  stop(): Promise<void>
}

/**
 * An engine on an Anvil that forks chain 4663, which is another Anvil with the stand-ins on it. With `FORK_URL` it
 * forks that node instead and puts the stand-ins on the fork, so nothing but the chain is asked of it.
 */
export async function onAnvil(): Promise<AnvilWorld> {
  const account = localAccount(sha256('a throw-away key for forks'))
  const wallet = account.address
  const { FORK_URL } = process.env
  const origin = FORK_URL ? undefined : await startAnvil({ chainId: 4663 })
  const deployed = origin && (await deployWorld({ provider: origin.provider, wallet, hardfork: ANVIL_HARDFORK }))
  const fork = await startAnvil({ forkUrl: origin?.url ?? FORK_URL })
  const { provider } = fork
  const rpc = <Result>(method: string, ...params: unknown[]): Promise<Result> =>
    provider.request({ method, params }) as Promise<Result>
  // A slow machine must not outlast a 30-second quote.
  await rpc('anvil_setBlockTimestampInterval', 1)
  const world = deployed ?? (await deployWorld({ provider, wallet, hardfork: ANVIL_HARDFORK }))

  const ledger = memoryStore()
  const atRehearsedTime = intercept(provider, {
    async eth_sendRawTransaction(_params, pass) {
      const signed = (await eventsOfType(ledger, 'Signed')).at(-1)
      await rpc('evm_setNextBlockTimestamp', signed?.rehearsed.timestamp)
      return pass()
    },
  })
  const seller = createSeller({ provider, world, url: SELLER_URL, price: 1000n })
  let now = await chainTime(provider)
  const engine = await createEngine({
    network: { ...world.network, name: 'anvil' },
    account,
    ledger,
    provider: atRehearsedTime,
    fetch: fetchFrom({ provider, world }, ({ href }) => (href === SELLER_URL ? seller : undefined)),
    clock: {
      now: () => now,
      elapsedMs: () => performance.now(),
      sleep,
    },
  })

  async function changesIn(block: number): Promise<Record<string, string>> {
    const changes = world.network.tokens.map(async ({ address }) => {
      const { to, data, decode } = erc20At(address).balanceOf(wallet)
      const balanceAt = async (number: number): Promise<bigint> =>
        decode(await rpc('eth_call', { to, data }, numberToHex(number)))
      return { [address]: String((await balanceAt(block)) - (await balanceAt(block - 1))) }
    })
    return totalByToken(await Promise.all(changes))
  }

  return {
    engine,
    provider,
    world,
    wallet,
    keeper: createKeeper({ provider, world }),
    async advanceTime(seconds) {
      now = (await chainTime(provider)) + seconds
      await rpc('evm_setNextBlockTimestamp', now)
      await rpc('evm_mine')
    },
    async expectAllAsRehearsed() {
      const signed = await eventsOfType(ledger, 'Signed')
      const known = new Set<string>(world.network.tokens.map(({ address }) => address))
      for (const { step, txHash, rehearsed } of signed) {
        const receipt = await rpc<RpcTransactionReceipt>('eth_getTransactionReceipt', txHash)
        expect(
          {
            by: 'evm',
            status: receipt.status,
            gasUsed: String(BigInt(receipt.gasUsed)),
            logsHash: digest(receipt.logs.map(plainLog)),
            changes: await changesIn(Number(receipt.blockNumber)),
          },
          step.name,
        ).toEqual({
          by: rehearsed.by,
          status: '0x1',
          gasUsed: rehearsed.gasUsed,
          logsHash: rehearsed.logsHash,
          changes: Object.fromEntries(Object.entries(rehearsed.changes ?? {}).filter(([token]) => known.has(token))),
        })
      }
      expect((await replay(ledger)).error).toBeNull()
      return signed.map(({ step }) => step.name)
    },
    async stop() {
      await Promise.all([engine.close(), fork.stop(), origin?.stop()])
    },
  }
}
