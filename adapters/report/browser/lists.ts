import { type Child, h } from '../../pages/browser/dom.ts'
import { counted, formatCount, formatMoment } from '../../pages/browser/format.ts'
import { badge, card, empty, paged, table } from '../../pages/browser/widgets.ts'
import type { OpenItem, Refusal, Seller } from '../model.ts'
import { overview } from './data.ts'
import { amount, amounts, intentLink, shortened } from './words.ts'

const ROWS_PER_PAGE = 5

const listOf = <Row>(rows: Row[], none: string, draw: (row: Row) => Child): Child =>
  rows.length
    ? paged(
        ROWS_PER_PAGE,
        (page) =>
          h(
            'ul',
            { class: 'rows' },
            page.map((row) => h('li', {}, draw(row))),
          ),
        rows,
      ).element
    : empty(none)

const line = (left: Child, right: Child): Child => h('div', { class: 'line' }, h('span', {}, left), right)

export function sellers(): HTMLElement {
  const most = Number(overview.sellers[0]?.paid.value) || 1
  const draw = ({ host, payTo, count, paid, unknown, lastAt }: Seller): Child => {
    const share = h('div', { class: 'share' })
    share.style.width = `${(100 * Number(paid.value)) / most}%`
    const doubt = unknown.value !== '0' && [' · ', amount(unknown), ' of unknown outcome']
    return [
      line(h('strong', {}, host), amount(paid)),
      share,
      h(
        'p',
        { class: 'note' },
        `${counted(count, 'payment')} to `,
        shortened(payTo),
        ` · last ${formatMoment(lastAt)}`,
        doubt,
      ),
    ]
  }
  return card({ title: 'Payments by seller' }, listOf(overview.sellers, 'No payment was made.', draw))
}

export function refusals(): HTMLElement {
  const draw = ({ code, count, message, lastAt, last }: Refusal): Child => [
    line(badge('warn', code), h('span', { class: 'amount' }, count === 1 ? 'once' : `${formatCount(count)} times`)),
    h('p', {}, message),
    h('p', { class: 'note' }, `Last ${formatMoment(lastAt)}: `, intentLink(last)),
  ]
  return card({ title: 'Refusals' }, listOf(overview.refusals, 'No request was refused.', draw))
}

export function openItems(): HTMLElement {
  const draw = (rows: OpenItem[]): Child =>
    table<OpenItem>(
      [
        { title: 'Intent', cell: ({ intent, title }) => intentLink(intent, title) },
        { title: 'Since', cell: ({ since }) => h('span', { class: 'amount' }, formatMoment(since)) },
        { title: 'Waits for', cell: ({ waitsFor }) => waitsFor },
        { title: 'Held', cell: ({ held }) => amounts(held, 'nothing'), numeric: true },
      ],
      rows,
    )
  return card({ title: 'Open holds and unknown outcomes' }, paged(ROWS_PER_PAGE, draw, overview.open).element)
}
