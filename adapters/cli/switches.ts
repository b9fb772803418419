import { stringify } from 'yaml'
import type { Engine } from '../../engine/Engine.ts'
import { listedHostsOnly } from '../../planner/defaultLimits.ts'
import { refusal } from '../../planner/refusals.ts'
import type { PolicyInput } from '../../schemas/policy.ts'
import { networkName, readPolicy } from '../settings.ts'
import { type ConsentFlags, confirm, show } from './consent.ts'
import { describeRequest } from './describeAction.ts'
import { describePolicy } from './describePolicy.ts'
import { type EngineFlags, withLedger } from './ownerEngine.ts'
import { formatTime, print } from './terminal.ts'

// The commands that need only the ledger.

type Flags = EngineFlags & ConsentFlags

const UNUSED =
  'No agent has used this ledger. If yours has another --ledger or TALLYSTICK_HOME, run this with the same.'

const sourceOf = ({ network, wallet }: Engine) => ({ network: network.name, wallet: wallet ?? null })
const nameOf = ({ network, wallet }: Engine): string => (wallet ? `Wallet ${wallet}` : `The wallet on ${network.name}`)

export const freeze = (flags: Flags): Promise<boolean> =>
  withLedger(flags, async (engine) => {
    await engine.owner.freeze()
    const { frozenAt, isUnused } = await engine.owner.standing()
    print({ ...sourceOf(engine), frozenAt, isUnused }, flags, [
      `${nameOf(engine)} is frozen in every process that shares this ledger.`,
      'Repaying, cancelling, redeeming, collecting and withdrawing stay open.',
      "What is already signed may still land, and gage's keeper still makes standing rolls.",
      ...(isUnused ? [UNUSED] : []),
    ])
    return true
  })

export const unfreeze = (flags: Flags): Promise<boolean> =>
  withLedger(flags, async (engine) => {
    const wasFrozen = (await engine.owner.standing()).frozenAt !== null
    await engine.owner.unfreeze()
    const line = `${nameOf(engine)} ${wasFrozen ? 'is no longer' : 'was not'} frozen.`
    print({ ...sourceOf(engine), frozenAt: null }, flags, [line])
    return true
  })

export async function setPolicy(file: string, flags: Flags): Promise<boolean> {
  const policy = await readPolicy(file)
  if (networkName(flags.network) === 'sandbox') return bind(policy, flags)
  // A program pays any host by default, so the empty list that is shown as bound has to be in the ledger.
  return bind(listedHostsOnly(policy), flags)
}

export const clearPolicy = (flags: Flags): Promise<boolean> => bind(null, flags)

const bind = (policy: PolicyInput | null, flags: Flags): Promise<boolean> =>
  withLedger(flags, async (engine) => {
    await engine.owner.setPolicy(policy)
    return printPolicy(engine, flags)
  })

export const showPolicy = (flags: Flags): Promise<boolean> => withLedger(flags, (engine) => printPolicy(engine, flags))

/** What it prints is itself a policy file. */
async function printPolicy(engine: Engine, flags: Flags): Promise<boolean> {
  const { policy, bound, frozenAt, isUnused } = await engine.owner.standing()
  print({ ...sourceOf(engine), policy, bound, frozenAt, isUnused }, flags, [
    bound
      ? `# ${nameOf(engine)} is bound to this policy. A process can only tighten it.`
      : `# ${nameOf(engine)} has no bound policy. A process with none of its own has these defaults.`,
    ...(frozenAt === null ? [] : [`# It has been frozen since ${formatTime(frozenAt)} UTC.`]),
    ...(isUnused ? [`# ${UNUSED}`] : []),
    ...(policy.pay.hosts && !bound?.pay?.hosts
      ? ['# pay.hosts is not bound. The empty list is the default of these commands; the library may pay any host.']
      : []),
    ...stringify(describePolicy(policy, engine.network)).trimEnd().split('\n'),
  ])
  return true
}

export const approve = (id: string | undefined, flags: Flags & { decline?: boolean }): Promise<boolean> =>
  withLedger(flags, async (engine) => {
    const { waiting } = await engine.owner.standing()
    if (id === undefined) {
      const hint = waiting.length ? 'Answer one with `tallystick approve ID`.' : 'Nothing is waiting for approval.'
      print({ ...sourceOf(engine), waiting }, flags, [...waiting.flatMap(describeRequest), hint])
      return true
    }
    const request = waiting.find((one) => one.id === id)
    if (!request) throw refusal('APPROVAL_GONE', { id })
    show(describeRequest(request), flags)
    if (!flags.decline) await confirm('Approve it?', flags)
    await engine.owner[flags.decline ? 'decline' : 'approve'](request)
    print({ ...sourceOf(engine), request, isApproved: !flags.decline }, flags, [
      flags.decline ? 'Declined.' : 'Approved. The agent has an hour to repeat the request, on terms no worse.',
    ])
    return true
  })
