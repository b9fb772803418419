import type { AnyCall, Engine } from '../../engine/Engine.ts'
import { journalReducer } from '../../engine/journal.ts'
import { openEngine } from '../../engine/openEngine.ts'
import { createProviderTransport } from '../../engine/rpc/transport.ts'
import type { Sandbox } from '../../fixtures/createSandbox.ts'
import { createFaults, type Faults } from '../../fixtures/faults/createFaults.ts'
import { openLedger } from '../../ledger/ledger.ts'
import { TallystickError } from '../../schemas/errors.ts'
import type { PolicyInput } from '../../schemas/policy.ts'

export type FaultySandbox = Sandbox & { faults: Faults }

const crashed = (): Error =>
  new TallystickError('CRASHED', 'The engine crashed during this call, which may or may not have been done.', {
    next: 'Repeat the request with its id.',
    retryable: true,
  })

/** The sandbox with an engine on ports that can fail. After a crash, the next call starts it again. */
export async function underFaults(sandbox: Sandbox, policy: PolicyInput = {}): Promise<FaultySandbox> {
  const { network, provider, fetch, clock, ledger } = sandbox
  const { ports } = await sandbox.connect(policy)
  const faults = createFaults()
  let life: { engine: Promise<Engine>; hasCrashed(): boolean } | undefined

  function start(): NonNullable<typeof life> {
    const { store, hasCrashed, ...faulty } = faults.wrap({ provider, fetch, clock, store: ledger })
    faulty.provider = createProviderTransport(faulty.provider, faulty.clock)
    const engine = openLedger(store, journalReducer).then((journal) =>
      openEngine({ network, policy, ledger: journal, ports: { ...ports, ...faulty } }),
    )
    // Opening writes to the ledger too, and may fail without crashing.
    engine.catch(() => {
      life = undefined
    })
    return { engine, hasCrashed }
  }

  async function withEngine<Result>(act: (engine: Engine) => Promise<Result>): Promise<Result> {
    if (!life || life.hasCrashed()) life = start()
    const { engine, hasCrashed } = life
    return engine.then(act).finally(() => {
      if (hasCrashed()) throw crashed()
    })
  }

  const call =
    (pick: (engine: Engine) => unknown) =>
    (...given: Parameters<AnyCall>) =>
      withEngine((engine) => (pick(engine) as AnyCall)(...given)) as Promise<never>

  return {
    ...sandbox,
    faults,
    engine: {
      ...sandbox.engine,
      read: call(({ read }) => read),
      preview: call(({ preview }) => preview),
      run: call(({ run }) => run),
      owner: {
        ...sandbox.engine.owner,
        preview: call(({ owner }) => owner.preview),
        run: call(({ owner }) => owner.run),
      },
      recover: () => withEngine((engine) => engine.recover()),
    },
    advanceTime: (duration) => sandbox.advanceTime(duration).then(faults.deliverLate),
  }
}
