import { parseAbi, parseEther } from 'viem'
import { createEngine } from '../../adapters/createEngine.ts'
import { createChain } from '../../engine/chain/createChain.ts'
import { localAccount } from '../../engine/localAccount.ts'
import type { Provider } from '../../engine/provider.ts'
import { standIn } from '../../fixtures/contracts/standIn.ts'
import { fetchFrom } from '../../fixtures/createServices.ts'
import { GENESIS_TIME } from '../../fixtures/recordedWorld.ts'
import { send } from '../../fixtures/world/calls.ts'
import { createKeeper } from '../../fixtures/world/createKeeper.ts'
import { build, deployWorld } from '../../fixtures/world/deployWorld.ts'
import type { World } from '../../fixtures/world/World.ts'
import { sha256 } from '../../ledger/chain.ts'
import { memoryStore } from '../../ledger/memoryStore.ts'
import { contract } from '../../planner/contract.ts'
import { coreAt } from '../../planner/gage/market.ts'
import { erc20At } from '../../planner/steps.ts'
import { DAY, HOUR } from '../../planner/time.ts'
import type { Address } from '../../schemas/primitives.ts'
import type { Call } from '../../schemas/questions.ts'
import { nowMs, resetTime, sleep } from './time.ts'
import { QUIRKS, type Quirk } from './trial.ts'

/** Each is planted where a real one would be, and none may come out again. */
export const SECRETS = {
  'private key': sha256('tallystick simulator key').slice(2),
  'RPC credential': 'rpc-credential-5f1c',
  'rates key': 'rates-key-93ab',
  'bearer token': 'bearer-token-77d0',
  'query token': 'query-token-c4e2',
}

export const account = localAccount(`0x${SECRETS['private key']}`)
export const wallet = account.address

/** The wallet starts with two running loans, a listing that no vault funds, uncollected money and vault shares. */
export const LOANS = { running: '1', keptForWayOut: '2', listed: '3' }
export const TERM = 21 * DAY

/** A trial starts an hour after the world was built. */
let origin = GENESIS_TIME
export const trueTime = (): number => origin + Math.floor(nowMs() / 1000)

export type Stage = { chain: Provider; world: World; firstBlock: number; reset(): Promise<void> }

const awkward = contract(parseAbi(['function setQuirk(uint8 quirk, bool value, address blocked)']))

export const setQuirk = (token: Address, quirk: Quirk, value: boolean): Call =>
  quirk === 'paused'
    ? standIn.Token(token).setPaused(value)
    : awkward(token).setQuirk(QUIRKS.indexOf(quirk), value, wallet)

/** Builds the world once. Each trial starts from a snapshot of it. */
export async function buildStage(): Promise<Stage> {
  const chain = await createChain({ now: trueTime })
  const world = await deployWorld({ provider: chain, wallet })
  const { USDG, NVDA } = world.tokens
  const [{ core, vault }] = world.generations
  await build(chain, { code: [USDG, NVDA].map((token) => [token, 'AwkwardToken']), calls: [] })

  const parts = { provider: chain, world }
  const engine = await createEngine({
    network: world.network,
    account,
    provider: chain,
    fetch: fetchFrom(parts),
    clock: { now: trueTime, elapsedMs: nowMs, sleep },
    ledger: memoryStore(),
    outsideHolds: async () => [],
  })
  const loan = { token: 'NVDA', collateral: '1 NVDA', principal: '50 USDG', cap: '51 USDG', term: TERM }
  await engine.run({ action: 'borrow', ...loan })
  await engine.run({ action: 'borrow', ...loan })
  await engine.run({ action: 'earn_deposit', vault, amount: '100 USDG' })
  await createKeeper(parts).work()
  const pledge = { kind: 0, token: NVDA, amountOrTokenId: parseEther('0.01') }
  await send(chain, wallet, erc20At(NVDA).approve(core, pledge.amountOrTokenId))
  await send(chain, wallet, coreAt(core).list(pledge, 10n ** 6n, 10n ** 6n, TERM, GENESIS_TIME + DAY, false))
  // What an earlier plan that stopped would have left. Some tokens then refuse the next approval.
  for (const token of [USDG, NVDA]) await send(chain, wallet, erc20At(token).approve(core, 1n))

  origin += HOUR
  await chain.request({ method: 'evm_mine' })
  const firstBlock = Number(await chain.request({ method: 'eth_blockNumber' })) + 1
  let snapshot = await chain.request({ method: 'evm_snapshot' })
  return {
    chain,
    world,
    firstBlock,
    async reset() {
      resetTime()
      await chain.request({ method: 'evm_revert', params: [snapshot] })
      snapshot = await chain.request({ method: 'evm_snapshot' })
    },
  }
}
