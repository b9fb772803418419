import { type Child, h } from '../../pages/browser/dom.ts'
import { formatMoment } from '../../pages/browser/format.ts'
import { card, empty, paged, table } from '../../pages/browser/widgets.ts'
import type { IntentRow } from '../model.ts'
import { unpack } from './data.ts'
import { followLinks, STATUSES, statusOf } from './intentDialog.ts'
import { changes, intentLink, onChain } from './words.ts'

const ROWS_PER_PAGE = 25

const draw = (rows: IntentRow[]): Child =>
  rows.length === 0
    ? empty('No intent matches.')
    : table<IntentRow>(
        [
          { title: 'Intent', cell: (row) => [intentLink(row, row.title), onChain(row.chainId)] },
          { title: 'Id', cell: ({ id }) => h('code', { class: 'muted' }, id) },
          { title: 'Started', cell: ({ at }) => h('span', { class: 'amount' }, formatMoment(at)) },
          { title: 'Status', cell: statusOf },
          { title: 'Moved', cell: (row) => changes(row.changes), numeric: true },
        ],
        rows,
      )

const wordsOf = ({ id, action, title, code, changes, hashes }: IntentRow): string =>
  [id, action, title, code, ...changes.map(({ symbol }) => symbol), ...hashes].join(' ').toLowerCase()

/** Every intent, newest first. The rows are unpacked after the rest of the page has been drawn. */
export function intents(): HTMLElement {
  const list = paged(ROWS_PER_PAGE, draw)
  const search = h('input', { type: 'search', 'aria-label': 'Search intents', placeholder: 'Search (press /)' })
  const options = Object.entries(STATUSES).map(([value, [, words]]) => h('option', { value }, words))
  const status = h('select', { 'aria-label': 'Status' }, h('option', { value: '' }, 'any status'), options)
  list.element.hidden = true

  void unpack<IntentRow[]>('rows').then((rows) => {
    const index = rows.map((row) => ({ row, words: wordsOf(row) })).sort((a, b) => b.row.seq - a.row.seq)
    const filter = (): void => {
      const wanted = search.value.toLowerCase().split(/\s+/)
      const matches = index.filter(
        ({ row, words }) => [row.status, ''].includes(status.value) && wanted.every((word) => words.includes(word)),
      )
      list.show(matches.map(({ row }) => row))
    }
    for (const control of [search, status]) control.addEventListener('input', filter)
    filter()
    list.element.hidden = false
    followLinks(rows)
  })
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === search || event.ctrlKey || event.metaKey) return
    event.preventDefault()
    search.focus()
  })
  return card({ title: 'Intents', controls: h('div', { class: 'controls' }, search, status) }, list.element)
}
