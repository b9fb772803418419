import type { Books } from '../planner/books.ts'
import type { Setting } from '../planner/operation.ts'
import { policyInForce, rulesOf } from '../planner/policy.ts'
import type { PolicyInput } from '../schemas/policy.ts'
import type { Recorder } from './recorder.ts'

type Parts = Pick<Setting, 'network' | 'wallet'> & { policy: PolicyInput; defaults: PolicyInput; canSign: boolean }

/** What one engine works under. Its own policy is fixed, but the owner can bind another in the ledger at any time. */
export class Settings {
  /** As of the last call. */
  latest: Setting
  readonly #under: (bound: Books['controls']['bound']) => Setting
  readonly #openSession: () => Promise<number | undefined>
  #session: Promise<number | undefined> | undefined

  constructor(recorder: Recorder, { network, wallet, policy, defaults, canSign }: Parts) {
    const own = rulesOf(policy, network)
    this.#under = (bound) => ({
      network,
      wallet,
      policy: policyInForce({ defaults, own, bound: bound?.rules }, network),
      bound: bound?.seq,
    })
    this.#openSession = async () =>
      canSign ? (await recorder.append({ decide: () => [{ type: 'SessionOpened' }] })).events[0]?.seq : undefined
    this.latest = this.#under(undefined)
  }

  async given({ controls: { bound } }: Books): Promise<Setting> {
    if (bound?.seq !== this.latest.bound) this.latest = this.#under(bound)
    const setting = this.latest
    if (setting.policy.pay.perSession === undefined) return setting
    this.#session ??= this.#openSession().catch((error) => {
      this.#session = undefined
      throw error
    })
    return { session: await this.#session, ...setting }
  }
}
