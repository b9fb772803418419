import { createRequire } from 'node:module'
import { type AnvilOptions, createAnvil } from '@viem/anvil'
import { http } from 'viem'
import type { Hardfork } from '../../engine/evm/types.ts'
import type { Provider } from '../../engine/provider.ts'
import { freePort } from '../freePort.ts'

export type RunningAnvil = { url: string; provider: Provider; stop(): Promise<void> }

/** Anvil has no Nitro rule set, so it runs this under Robinhood Chain's id too. */
export const ANVIL_HARDFORK = 'prague'

export type StartAnvilOptions = Omit<AnvilOptions, 'hardfork' | 'host' | 'port' | 'silent'> & { hardfork?: Hardfork }

/** The platform's own binary. The `anvil` command that npm links is a wrapper, which hides why a start failed. */
export function anvilBinary(): string {
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch
  const file = process.platform === 'win32' ? 'anvil.exe' : 'anvil'
  return createRequire(import.meta.url).resolve(`@foundry-rs/anvil-${process.platform}-${architecture}/bin/${file}`)
}

/** Anvil on a free loopback port. Like `createChain`, it runs Prague and takes any sender unsigned. */
export async function startAnvil({
  hardfork = ANVIL_HARDFORK,
  ...options
}: StartAnvilOptions = {}): Promise<RunningAnvil> {
  const port = await freePort()
  const anvil = createAnvil({
    autoImpersonate: true,
    // Anvil's cache on disk is keyed by chain id and height, which two test chains can share.
    ...(options.forkUrl && { noStorageCaching: true, noRateLimit: true }),
    startTimeout: 60_000,
    // The wrapper never clears this timer, so a script lingers for as long after its last stop.
    stopTimeout: 3000,
    ...options,
    // The wrapper's list of names ends at Shanghai.
    hardfork: hardfork as AnvilOptions['hardfork'],
    host: '127.0.0.1',
    port,
    anvilBinary: anvilBinary(),
  })
  await anvil.start()
  const url = `http://127.0.0.1:${port}`
  const { request } = http(url, { batch: true, retryCount: 0, timeout: 60_000 })({})
  // What `--silent` does. The flag itself would also hide the line by which the wrapper knows that Anvil is up.
  await request({ method: 'anvil_setLoggingEnabled', params: [false] })
  return { url, provider: withPolledSends({ request }), stop: () => anvil.stop() }
}

/** On a busy machine Anvil's own `eth_sendTransactionSync` can miss its block and never answer. */
const withPolledSends = (node: Provider): Provider => ({
  async request({ method, params }) {
    if (method !== 'eth_sendTransactionSync') return node.request({ method, params })
    const hash = await node.request({ method: 'eth_sendTransaction', params })
    for (;;) {
      const receipt = await node.request({ method: 'eth_getTransactionReceipt', params: [hash] })
      if (receipt) return receipt
    }
  },
})
