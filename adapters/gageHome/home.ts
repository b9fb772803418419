import type { Stats } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

/** Where gage-mcp keeps its keys and limits. We use the same keys. */
export const gageHome = (): string => process.env.GAGE_HOME || join(homedir(), '.gage')

export const GROUP_AND_OTHERS = { any: 0o077, write: 0o022 }

/** Whether this user owns it and it has none of these mode bits. Windows has neither owners nor modes to check. */
export const isPrivate = ({ uid, mode }: Stats, forbidden: number): boolean =>
  process.getuid === undefined || (uid === process.getuid() && (mode & forbidden) === 0)
