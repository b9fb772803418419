import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { refusal } from '../../planner/refusals.ts'
import { DAY } from '../../planner/time.ts'
import type { About, Answer } from '../../schemas/questions.ts'
import { GROUP_AND_OTHERS, gageHome, isPrivate } from './home.ts'

const HOLD_FILE = /^(\d+)-(borrow|deposit)-(\d+)-\d+-[0-9a-f]+\.hold$/

/** The holds that gage-mcp left, each an empty file whose name says it all. They are read and never changed. */
export async function readOutsideHolds(
  { wallet, chainId }: About<'outsideHolds'>,
  now: number,
): Promise<Answer<'outsideHolds'>> {
  const folder = join(gageHome(), 'limits', `${chainId}-${wallet.toLowerCase()}`)
  const found = await Promise.all([stat(folder), readdir(folder)]).catch(({ code }) => {
    // Any other failure must not pass for "nothing spent".
    if (code !== 'ENOENT') throw refusal('LIMITS_UNREADABLE')
  })
  if (!found) return []
  const [stats, names] = found
  if (!isPrivate(stats, GROUP_AND_OTHERS.write)) throw refusal('LIMITS_UNSAFE')
  return names.sort().flatMap((name) => {
    const [, at, budget, amount] = HOLD_FILE.exec(name) ?? []
    if (!amount || Number(at) <= now - DAY) return []
    return {
      at: Math.min(Number(at), Number.MAX_SAFE_INTEGER),
      charge: { budget: budget as 'borrow' | 'deposit', amount },
    }
  })
}
