import { randomUUID } from 'node:crypto'
import type { LocalAccount } from 'viem'
import { z } from 'zod'
import type { Engine } from '../engine/Engine.ts'
import { openEngine } from '../engine/openEngine.ts'
import { openJournal } from '../engine/openJournal.ts'
import type { Clock, Ports } from '../engine/ports.ts'
import type { Provider } from '../engine/provider.ts'
import { createProviderTransport } from '../engine/rpc/transport.ts'
import { sha256 } from '../ledger/chain.ts'
import { type LedgerSource, openStore } from '../ledger/openStore.ts'
import { defaultLimits, listedHostsOnly } from '../planner/defaultLimits.ts'
import { aFunction, having } from '../schemas/code.ts'
import { Network, RpcUrls } from '../schemas/network.ts'
import { InvalidInputError, parse } from '../schemas/parse.ts'
import { Policy, type PolicyInput } from '../schemas/policy.ts'
import { Address } from '../schemas/primitives.ts'
import { defaultLedger } from './defaultLedger.ts'
import { readOutsideHolds } from './gageHome/outsideHolds.ts'
import { loadNetwork } from './networks/loadNetwork.ts'
import { nodeAt, notADevelopmentNode } from './node.ts'
import { systemClock } from './systemClock.ts'

export type EngineOptions = Partial<Ports> & {
  /** `mainnet`, `testnet`, `sandbox`, the path of a network file, or such a file's contents. */
  network: string | z.input<typeof Network>
  /** A SQLite file or a `postgres://` URL. Default: with an account, its own SQLite file under `TALLYSTICK_HOME`; without one, memory. */
  ledger?: LedgerSource
  policy?: PolicyInput
  /** Nodes by chain id, in place of the network's own. */
  rpcUrls?: Record<number, string>
}

const EthereumNode = having<Provider>('request', 'an EIP-1193 provider').optional()

const Options = z.strictObject({
  network: z.custom<EngineOptions['network']>((value) => value !== undefined),
  ledger: z.custom<LedgerSource>().optional(),
  policy: Policy.prefault({}),
  account: having<LocalAccount>('signTransaction', 'a viem account that can sign').optional(),
  provider: EthereumNode,
  providers: z.record(z.string(), EthereumNode).optional(),
  rpcUrls: RpcUrls.optional(),
  clock: having<Clock>('now', 'a clock').optional(),
  fetch: aFunction<Ports['fetch']>().optional(),
  outsideHolds: aFunction<Ports['outsideHolds']>().optional(),
  entropy: aFunction<Ports['entropy']>().optional(),
})

/** Three UUIDs hold 366 random bits. Node draws them from a pool, where `randomBytes` starts a job for each call. */
const systemEntropy: Ports['entropy'] = () => sha256(randomUUID() + randomUUID() + randomUUID())

const inWholeSeconds = (clock: Clock): Clock => ({
  now: () => Math.floor(clock.now()),
  elapsedMs: () => clock.elapsedMs(),
  sleep: (ms) => clock.sleep(ms),
})

/** An engine on any network. Each port that is left out is the real thing. */
export async function createEngine(options: EngineOptions): Promise<Engine> {
  if (options?.network !== 'sandbox') return (await connectEngine(options)).engine
  const { network: _, ledger, policy: __, ...given } = parse('The options', Options, options)
  const [own] = Object.entries(given).filter(([, value]) => value !== undefined)
  if (own) throw new InvalidInputError('The options', [{ path: [own[0]], problem: 'the sandbox brings its own' }])
  return (await (await import('../fixtures/createSandbox.ts')).createSandbox({ ledger, policy: options.policy })).engine
}

/** `isForAgent` marks the engine of a server or a command: its key is the user's real one, and an agent chooses its URLs. */
type Use = { isForAgent?: boolean; skipsRecovery?: boolean }

/** An engine on a network that is outside this process, and the ports that it was given. */
export async function connectEngine(
  options: EngineOptions,
  { isForAgent, skipsRecovery }: Use = {},
): Promise<{ engine: Engine; ports: Ports }> {
  const { network: named, ledger: source, rpcUrls, ...given } = parse('The options', Options, options)
  const listed = typeof named === 'string' ? await loadNetwork(named) : parse('The network', Network, named)
  const network = { ...listed, rpcUrl: rpcUrls?.[listed.chainId] ?? listed.rpcUrl }
  const clock = given.clock ? inWholeSeconds(given.clock) : systemClock
  const { account, fetch = globalThis.fetch } = given
  const { entropy = systemEntropy, outsideHolds = (about) => readOutsideHolds(about, clock.now()) } = given
  const wallet = account && Address.parse(account.address)
  const isDefaultLedger = source === undefined && wallet !== undefined
  function guarded(chainId: number, node: Provider): Provider {
    const transport = createProviderTransport(node, clock)
    return isDefaultLedger || (isForAgent && account) ? notADevelopmentNode(transport, chainId) : transport
  }
  const provider = guarded(network.chainId, given.provider ?? nodeAt(network))
  const providers: Ports['providers'] = {}
  for (const { chainId } of network.paymentChains ?? []) {
    const rpcUrl = rpcUrls?.[chainId] ?? network.rpcUrls?.[chainId]
    const node = given.providers?.[chainId] ?? (rpcUrl && nodeAt({ rpcUrl }))
    if (node) providers[chainId] = guarded(chainId, node)
  }

  const store = await openStore(isDefaultLedger ? defaultLedger(wallet) : source, wallet)
  try {
    const ledger = await openJournal(store, { wallet }, clock)
    const ports = { provider, providers, fetch, clock, entropy, account, outsideHolds }
    const defaults = defaultLimits(network)
    const limits = { policy: options.policy, defaults: isForAgent ? listedHostsOnly(defaults) : defaults }
    const isScratch = source === undefined && wallet === undefined
    return { engine: await openEngine({ network, ...limits, ledger, ports, isScratch, skipsRecovery }), ports }
  } catch (error) {
    await store.close()
    throw error
  }
}
