import { existsSync } from 'node:fs'
import { TallystickError } from '../../schemas/errors.ts'
import { defaultLedger } from '../defaultLedger.ts'
import { findKey } from '../gageHome/keys.ts'
import { chooseNetwork } from '../settings.ts'

/** The file that the agent's server writes on this network, when it is given no `--ledger`. */
export async function ownLedger(flag: string | undefined): Promise<string> {
  const network = await chooseNetwork(flag)
  const key = network && (await findKey(network.chainId))
  if (!key) {
    const happened = network
      ? `There is no key for ${network.name}, so its ledger is not known.`
      : 'No ledger is named.'
    throw new TallystickError('INVALID_INPUT', happened, {
      next: "Give its path, or for the agent's own, name the network with --network or GAGE_NETWORK. The sandbox keeps one only if it was started with --ledger.",
    })
  }
  const path = defaultLedger(key.account.address)
  if (existsSync(path)) return path
  throw new TallystickError('INVALID_INPUT', `The agent has recorded nothing in ${path} yet.`, {
    next: 'If it runs with --ledger or another TALLYSTICK_HOME, give that ledger.',
  })
}
