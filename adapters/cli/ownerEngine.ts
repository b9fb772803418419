import type { Engine } from '../../engine/Engine.ts'
import { TallystickError } from '../../schemas/errors.ts'
import { type Choices, openBackend } from '../backends.ts'
import { chooseNetwork, choosePolicy, networkName } from '../settings.ts'

export type EngineFlags = { network?: string; ledger?: string; policy?: string }
type Use = (engine: Engine) => Promise<boolean>

async function opening(flags: EngineFlags, choices: Omit<Choices, 'ledger'>, use: Use): Promise<boolean> {
  const backend = await openBackend(await chooseNetwork(flags.network), { ledger: flags.ledger, ...choices })
  try {
    if (backend.warning) console.error(backend.warning)
    return await use(await backend.engine())
  } finally {
    await backend.close()
  }
}

/** Runs a command on the engine that its flags name, which is the one that `mcp` would open. */
export const withEngine = async (flags: EngineFlags, use: Use): Promise<boolean> =>
  opening(flags, { policy: await choosePolicy(flags.policy) }, use)

/** For a command that guards a wallet, and needs its key. */
export function withWallet(flags: EngineFlags, use: Use): Promise<boolean> {
  refuseNewSandbox(flags)
  return withEngine(flags, (engine) => (engine.wallet ? use(engine) : Promise.reject(noKey(engine))))
}

/** For a command that needs only the ledger. It waits for no node, and sends nothing that an agent left unsent. */
export function withLedger(flags: EngineFlags, use: Use): Promise<boolean> {
  refuseNewSandbox(flags)
  return opening(flags, { policy: {}, skipsRecovery: true }, (engine) =>
    engine.wallet || flags.ledger !== undefined ? use(engine) : Promise.reject(noKey(engine)),
  )
}

/** There the command would report success, and guard nothing. */
function refuseNewSandbox({ network, ledger }: EngineFlags): void {
  if (networkName(network) !== 'sandbox' || ledger !== undefined) return
  throw new TallystickError('INVALID_INPUT', 'This would act on a new, empty sandbox, and on no wallet of yours.', {
    next: 'Name the network with --network or GAGE_NETWORK, or a saved sandbox with --ledger.',
  })
}

const noKey = ({ network }: Engine): Error =>
  new TallystickError('NO_ACCOUNT', `There is no key for ${network.name}, so the wallet is not known.`, {
    next: "Run this as the agent's user, or with its GAGE_HOME or GAGE_PRIVATE_KEY_FILE.",
  })
