import type { IntentStatus } from '../../../schemas/history.ts'
import { type Child, fill, h } from '../../pages/browser/dom.ts'
import { formatCount, formatMoment } from '../../pages/browser/format.ts'
import { badge, type Tone } from '../../pages/browser/widgets.ts'
import {
  type CallTrees,
  DETAILS_PER_BLOCK,
  type IntentDetail,
  type IntentRow,
  type PlanShown,
  type Side,
  type Transaction,
} from '../model.ts'
import { callTree } from './callTree.ts'
import { unpack } from './data.ts'
import { amount, amounts, changes, facts, onChain } from './words.ts'

export const STATUSES: Record<IntentStatus, [Tone, string]> = {
  done: ['good', 'done'],
  nothing_to_do: ['plain', 'nothing to do'],
  refused: ['warn', 'refused'],
  stopped: ['bad', 'stopped'],
  pending: ['bad', 'outcome unknown'],
  running: ['info', 'running'],
  interrupted: ['warn', 'interrupted'],
}

export const statusOf = ({ status, code }: IntentRow): Child => [
  badge(...STATUSES[status]),
  code && [' ', h('span', { class: 'note' }, code)],
]

/** Opens the intent that a link or the page's address names. The browser keeps the focus inside, and gives it back. */
export function followLinks(rows: IntentRow[]): void {
  const dialog = h('dialog', { 'aria-labelledby': 'intent-title' })
  document.body.append(dialog)
  dialog.addEventListener('close', () => dialog.open || history.replaceState(null, '', location.href.split('#')[0]))
  dialog.addEventListener('click', ({ target }) => target === dialog && dialog.close())

  async function open(hash: string): Promise<void> {
    const place = rows.findIndex(({ seq }) => hash === `#intent-${seq}`)
    const row = rows[place]
    if (!row) return
    const block = Math.floor(place / DETAILS_PER_BLOCK)
    const [details, trees] = await Promise.all([
      unpack<IntentDetail[]>(`details-${block}`),
      unpack<CallTrees>(`trees-${block}`),
    ])
    const close = h('button', { type: 'button', onclick: () => dialog.close() }, 'Close')
    fill(dialog, h('article', {}, heading(row, close), body(details[place % DETAILS_PER_BLOCK] as IntentDetail, trees)))
    history.replaceState(null, '', hash)
    dialog.showModal()
  }
  // Following the link itself would move the focus off it.
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest('a')
    if (!link || event.ctrlKey || event.metaKey) return
    event.preventDefault()
    void open(link.hash)
  })
  addEventListener('hashchange', () => open(location.hash))
  void open(location.hash)
}

const heading = (row: IntentRow, close: Child): Child =>
  h(
    'header',
    {},
    h(
      'div',
      {},
      h('h2', { id: 'intent-title' }, row.title),
      h(
        'p',
        { class: 'muted' },
        statusOf(row),
        ' · ',
        h('code', {}, row.id),
        ` · ${formatMoment(row.at)} UTC`,
        onChain(row.chainId),
      ),
    ),
    close,
  )

function body({ facts: asked, error, plans, transactions }: IntentDetail, trees: CallTrees): Child {
  return [
    error && h('p', { class: 'why' }, error),
    plans.length === 0 && asked.length > 0 && h('section', {}, facts(asked.map(({ label, value }) => [label, value]))),
    plans.map((each, index) => plan(each, plans.length > 1 ? `Plan ${index + 1} of ${plans.length}` : 'Plan')),
    transactions.map((each, index) => transaction(each, index, trees)),
  ]
}

const plan = ({ rows, steps, mayLeave, notes }: PlanShown, title: string): Child =>
  h(
    'section',
    {},
    h('h3', {}, title),
    h(
      'div',
      { class: 'halves' },
      facts([
        ...rows.map(({ label, value }): [Child, Child] => [label, value]),
        ['Most that may leave', amounts(mayLeave, 'nothing')],
      ]),
      h(
        'ol',
        {},
        steps.map(({ label, to }) => h('li', {}, label, h('span', { class: 'muted' }, ` at ${to}`))),
      ),
    ),
    notes.length > 0 && h('p', { class: 'note' }, notes.join(' ')),
  )

function verdictOn({ receipt }: Transaction): HTMLElement {
  if (!receipt) return badge('bad', 'no receipt yet')
  if (receipt.outcome !== 'succeeded') return badge('bad', receipt.outcome)
  if (receipt.asRehearsed === undefined) return badge('plain', 'mined')
  return receipt.asRehearsed ? badge('good', 'as rehearsed') : badge('bad', 'not as rehearsed')
}

function transaction(shown: Transaction, index: number, trees: CallTrees): Child {
  const { label, hash, by, rehearsal, receipt } = shown
  const both = (title: string, cell: (side: Side & { fee?: Parameters<typeof amount>[0] }) => Child): Child =>
    h(
      'tr',
      {},
      h('th', { scope: 'row' }, title),
      [rehearsal, receipt].map((side) => h('td', {}, (side && cell(side)) || '–')),
    )
  const titles = h(
    'tr',
    {},
    h('td'),
    ['Rehearsal', 'Receipt'].map((title) => h('th', { scope: 'col' }, title)),
  )
  return h(
    'section',
    {},
    h('h3', {}, `${index + 1}. ${label} `, verdictOn(shown)),
    h('p', { class: 'note' }, h('code', {}, hash)),
    h(
      'table',
      { class: 'beside' },
      h('thead', {}, titles),
      h(
        'tbody',
        {},
        both('Outcome', (side) => [
          side.outcome,
          side.block !== undefined && ` ${side === rehearsal ? 'after' : 'in'} block ${formatCount(side.block)}`,
        ]),
        both('Moved', (side) => side.changes && (side.changes.length ? changes(side.changes) : 'nothing')),
        both(
          'Gas',
          ({ gasUsed, fee }) => gasUsed && [formatCount(BigInt(gasUsed)), fee && [', costing ', amount(fee)]],
        ),
      ),
    ),
    callTree(trees[hash], by),
  )
}
