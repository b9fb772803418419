import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { catalogue } from '../../engine/catalogue.ts'
import { commandLine, library, mcp, type OpenDoor } from '../doors.ts'
import { type Door, useEveryAction, WEEK } from '../everyAction.ts'
import { figure, median, type Section } from '../section.ts'

const LARGE = { loans: 500, payments: 1000 }
/** In gold, since a vault with this many loans open has no gas left to take a deposit. */
const SMALL_LOAN = {
  token: 'NVDA',
  collateral: '0.01 NVDA',
  lendAsset: 'GLD',
  principal: '0.004 GLD',
  cap: '0.00404 GLD',
  term: WEEK,
}

/** Rounds to warm up with, and rounds to time. A new process is never warm, and a served sandbox is not rewound. */
const DOORS = {
  library: { open: library, small: [15, 15], large: [2, 3] },
  mcp: { open: mcp, small: [15, 15], large: [2, 3] },
  cli: { open: commandLine, small: [0, 1], large: [0, 1] },
}

/** Median milliseconds by action, and for previews by `preview ACTION`. */
async function timeAll(
  door: OpenDoor,
  isLarge: boolean,
  [warmUp = 0, timed = 0]: number[],
): Promise<Map<string, number>> {
  const times = new Map<string, number[]>()
  const timing =
    (prefix: string, act: Door['preview']): Door['call'] =>
    async (action, input) => {
      const start = performance.now()
      const result = (await act(action, input)) as Awaited<ReturnType<Door['call']>>
      if (result?.error) throw new Error(`${action} failed: ${JSON.stringify(result.error)}`)
      if (result) times.set(prefix + action, [...(times.get(prefix + action) ?? []), performance.now() - start])
      if (isLarge && action === 'portfolio' && Object(result?.loans).length < LARGE.loans)
        throw new Error('Loans are missing.')
      return result
    }
  const goBack = await door.rewind?.()
  for (let round = 0; round < warmUp + timed; round++) {
    if (round === warmUp) times.clear()
    await useEveryAction({ ...door, call: timing('', door.call), preview: timing('preview ', door.preview) }, isLarge)
    await goBack?.()
  }
  return new Map([...times].map(([name, runs]) => [name, median(runs)]))
}

async function timeThrough(
  way: (typeof DOORS)['cli'],
  size: 'small' | 'large',
  folder: string,
): Promise<Map<string, number>> {
  const door = await way.open(mkdtempSync(join(folder, size)))
  try {
    const { loans, payments } = size === 'large' ? LARGE : { loans: 0, payments: 0 }
    for (let made = 0; made < loans; made++) await door.fill('borrow', SMALL_LOAN)
    for (let made = 0; made < payments; made++) await door.fill('pay', { url: `${door.sellerUrl}?${made}` })
    return await timeAll(door, size === 'large', way[size])
  } finally {
    await door.close()
  }
}

export default {
  title: 'Every action through each interface, small / large, in milliseconds',
  columns: ['Action', 'Library', 'MCP', 'Its preview, by MCP', 'Command line'],
  names: Object.keys(DOORS),
  async *rows(picked, folder) {
    const timed: Record<string, Map<string, number>[]> = {}
    for (const [name, door] of Object.entries(DOORS))
      if (picked.includes(name))
        timed[name] = [await timeThrough(door, 'small', folder), await timeThrough(door, 'large', folder)]
    const cell = (door: string, name: string): string =>
      (timed[door] ?? [])
        .flatMap((times) => times.get(name) ?? [])
        .map(figure)
        .join(' / ')
    for (const { action } of catalogue) {
      yield [
        action,
        cell('library', action),
        cell('mcp', action),
        cell('mcp', `preview ${action}`),
        cell('cli', action),
      ]
    }
  },
} satisfies Section
