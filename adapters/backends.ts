import type { Engine } from '../engine/Engine.ts'
import type { Sandbox } from '../fixtures/createSandbox.ts'
import type { Network } from '../schemas/network.ts'
import { Policy, type PolicyInput } from '../schemas/policy.ts'
import type { Address } from '../schemas/primitives.ts'

/** What a server's tools, or an owner's command, act on. */
export type Backend = {
  engine(): Promise<Engine>
  sandbox?: () => Promise<Sandbox>
  policy: Policy
  /** Null without a key. The sandbox has a key, whose address is not known until it opens. */
  signer?: Address | null
  warning?: string
  close(): Promise<void>
}

export type Choices = { ledger?: string; policy: PolicyInput; skipsRecovery?: boolean }

/** With no network, the sandbox. */
export const openBackend = (network: Network | undefined, choices: Choices): Promise<Backend> =>
  network ? networkBackend(network, choices) : sandboxBackend(choices)

/** It opens on the first call, so the tool list need not wait for it, unless there is something that could be wrong. */
async function sandboxBackend({ ledger, policy }: Choices): Promise<Backend> {
  let opening: Promise<Sandbox> | undefined
  const sandbox = (): Promise<Sandbox> =>
    (opening ??= import('../fixtures/createSandbox.ts').then(({ createSandbox }) => createSandbox({ ledger, policy })))
  const opened = ledger !== undefined || policy.tokens ? await sandbox() : undefined
  return {
    sandbox,
    engine: async () => (await sandbox()).engine,
    policy: opened?.engine.policy ?? Policy.parse(policy),
    close: async () => (await opening)?.close(),
  }
}

async function networkBackend(network: Network, { ledger, policy, skipsRecovery }: Choices): Promise<Backend> {
  const [{ findKey }, { connectEngine }] = await Promise.all([
    import('./gageHome/keys.ts'),
    import('./createEngine.ts'),
  ])
  const { account, warning } = (await findKey(network.chainId)) ?? {}
  const { engine } = await connectEngine({ network, account, ledger, policy }, { isForAgent: true, skipsRecovery })
  return {
    engine: async () => engine,
    policy: engine.policy,
    signer: engine.wallet ?? null,
    warning,
    close: engine.close,
  }
}
