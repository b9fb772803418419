import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Address } from '../schemas/primitives.ts'

/** One file for each wallet, whatever the network. */
export const defaultLedger = (wallet: Address): string =>
  join(process.env.TALLYSTICK_HOME || join(homedir(), '.tallystick'), `${wallet.toLowerCase()}.sqlite`)
