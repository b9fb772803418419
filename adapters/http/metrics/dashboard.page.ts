import { lineChart } from '../../pages/browser/charts.ts'
import { type Child, fill, h } from '../../pages/browser/dom.ts'
import { counted, formatCount, formatMoment } from '../../pages/browser/format.ts'
import {
  badge,
  type Column,
  card,
  choice,
  empty,
  figure,
  grid,
  paged,
  showPage,
  table,
} from '../../pages/browser/widgets.ts'
import type { CardId, CardResult, ClientRow, ErrorRow } from './cards.ts'
import { type CardView, stackedBars } from './dashboardCharts.ts'
import type { Liveness } from './liveness.ts'
import type { Window } from './windows.ts'

const REFRESH_MS = 60_000
const ROWS_PER_PAGE = 6
const WINDOWS: [string, Window][] = [
  ['24 hours', '24h'],
  ['7 days', '7d'],
  ['30 days', '30d'],
]
const STATES = { up: ['good', 'Up'], degraded: ['warn', 'Degraded'], down: ['bad', 'Down'] } as const

const moment = (ms: number): Child => h('time', {}, formatMoment(ms / 1000))
const forkName = (id: string): string => (id === 'omitted' ? 'default' : id)
/** Rounded down, so that only a perfect record shows as 100%. */
const percent = (value: number): string => `${Math.floor(value * 100) / 100}%`

const CLIENT_COLUMNS: Column<ClientRow>[] = [
  { title: 'Client', cell: ({ name }) => name },
  { title: 'Version', cell: ({ version }) => version },
  { title: 'Sessions', cell: ({ sessions }) => formatCount(sessions), numeric: true },
  { title: 'Calls', cell: ({ calls }) => formatCount(calls), numeric: true },
  { title: 'Last seen', cell: ({ lastTs }) => moment(lastTs), numeric: true },
]
const ERROR_COLUMNS: Column<ErrorRow>[] = [
  { title: 'Time', cell: ({ ts }) => moment(ts) },
  { title: 'Tool', cell: ({ tool }) => h('code', {}, tool) },
  { title: 'Fork', cell: ({ forkId, eips }) => forkId && [forkName(forkId), ...eips].join(' + ') },
  { title: 'Code', cell: ({ diagnostic }) => badge('bad', diagnostic.code) },
  { title: 'Cause', cell: ({ diagnostic }) => diagnostic.message },
]

const clients = paged<ClientRow>(ROWS_PER_PAGE, (rows) =>
  rows.length > 0 ? table(CLIENT_COLUMNS, rows) : empty('No client came in this window.'),
)
const errors = paged<ErrorRow>(ROWS_PER_PAGE, (rows) =>
  rows.length > 0 ? table(ERROR_COLUMNS, rows) : empty('No call failed in this window.'),
)
const uptimeChart = lineChart('Uptime')

const views: Record<CardId, CardView> = {
  'mcp-liveness-timeline': {
    element: uptimeChart.element,
    show({ series }) {
      const points = series.map(({ bucketStart, value }): [number, number | null] => [bucketStart / 1000, value])
      const [from = 0, to = 0] = [points[0]?.[0], points.at(-1)?.[0]]
      const known = points.filter(([, value]) => value !== null)
      uptimeChart.show({ lines: [{ label: 'Up', points: known }], from, to, max: 100, format: percent })
    },
  },
  'distinct-fingerprints': stackedBars({ label: 'Distinct callers', whenEmpty: 'No client came in this window.' }),
  sessions: stackedBars({ label: 'Sessions', whenEmpty: 'No session was opened in this window.' }),
  clients: { element: clients.element, show: ({ summary }) => clients.show(summary.clients ?? []) },
  'tool-calls': stackedBars({ label: 'Calls by tool', whenEmpty: 'No tool was called in this window.' }),
  hardforks: stackedBars({
    label: 'Calls by hardfork',
    whenEmpty: 'Nothing was run in this window.',
    nameOf: forkName,
  }),
  'eip-numbers': stackedBars({
    label: 'Calls by EIP',
    whenEmpty: 'No call named an EIP in this window.',
    nameOf: (eip) => `EIP-${eip}`,
  }),
  'tool-errors': stackedBars({ label: 'Errors by tool', whenEmpty: 'No call failed in this window.' }),
}

const status = h('span', { role: 'status' })
const tiles = h('div', { class: 'tiles' })

async function ask<Answer>(path: string): Promise<Answer> {
  const response = await fetch(`api/${path}`)
  if (!response.ok) throw new Error(`it answered ${response.status}`)
  return response.json()
}

function showTiles(totalOf: (id: CardId) => number | null | undefined): void {
  const count = (id: CardId): number => totalOf(id) ?? 0
  const [uptime, calls, failed] = [totalOf('mcp-liveness-timeline') ?? null, count('tool-calls'), count('tool-errors')]
  const tile = (title: string, value: string, note: string): Child => card({ title, note }, figure(value))
  fill(
    tiles,
    tile('Uptime', uptime === null ? 'Not known' : percent(uptime), 'Checked every minute'),
    tile('Callers', formatCount(count('distinct-fingerprints')), counted(count('clients'), 'client version')),
    tile('Tool calls', formatCount(calls), counted(count('sessions'), 'session')),
    tile('Errors', formatCount(failed), calls > 0 ? `${((100 * failed) / calls).toFixed(1)}% of calls` : 'No calls'),
  )
}

let chosen: Window = '7d'
let latestRound = 0

async function refresh(): Promise<void> {
  const round = ++latestRound
  const query = `?window=${chosen}`
  const main = document.querySelector('main') as HTMLElement
  main.ariaBusy = 'true'
  try {
    const [liveness, failures, ...results] = await Promise.all([
      ask<Liveness>('liveness/current'),
      ask<{ errors: ErrorRow[] }>(`errors${query}`),
      ...Object.keys(views).map((id) => ask<CardResult>(`cards/${id}/query${query}`)),
    ])
    // Another window was chosen while this one loaded.
    if (round !== latestRound) return
    const [tone, state] = STATES[liveness.state]
    fill(status, badge(tone, state), ` ${liveness.message} Times are UTC.`)
    showTiles((id) => results.find(({ cardId }) => cardId === id)?.summary.total)
    for (const result of results) views[result.cardId].show(result)
    errors.show(failures.errors)
    main.ariaBusy = 'false'
  } catch (error) {
    if (round !== latestRound) return
    fill(
      status,
      badge('bad', 'Down'),
      ` The server cannot be read (${(error as Error).message}), so these figures are old.`,
    )
  }
}

function chooseWindow(window: Window): void {
  chosen = window
  history.replaceState(null, '', `#${window}`)
  queueMicrotask(refresh)
}

const inLink = WINDOWS.findIndex(([, window]) => location.hash === `#${window}`)
const cardOf = (id: CardId, title: string, note?: string): Child => card({ title, note }, views[id].element)

showPage(
  { title: 'lab usage', subtitle: status, controls: choice('Window', WINDOWS, chooseWindow, inLink < 0 ? 1 : inLink) },
  tiles,
  grid('wide', cardOf('tool-calls', 'Calls by tool'), cardOf('tool-errors', 'Errors by tool')),
  grid(
    'wide',
    cardOf('hardforks', 'Calls by hardfork'),
    cardOf('eip-numbers', 'Calls by EIP', 'A call counts once for each EIP that it names.'),
  ),
  grid(
    'narrow',
    cardOf('distinct-fingerprints', 'Distinct callers', 'A caller is one client version at one address.'),
    cardOf('sessions', 'Sessions opened', 'Each time that a client connects.'),
    cardOf('mcp-liveness-timeline', 'Uptime over time', 'Time with no check counts as down.'),
  ),
  cardOf('clients', 'Clients', 'The 100 busiest, by the names that they give themselves.'),
  card({ title: 'Newest errors', note: 'The last 100. No argument is kept.' }, errors.element),
)

// Someone who is paging through a table is not sent back to its start.
setInterval(() => document.hidden || document.activeElement?.closest('.pager') || refresh(), REFRESH_MS)
