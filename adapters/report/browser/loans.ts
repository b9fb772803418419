import { formatTick, timeTicks } from '../../pages/browser/charts.ts'
import { type Child, h } from '../../pages/browser/dom.ts'
import { counted, formatMoment } from '../../pages/browser/format.ts'
import { badge, card, empty, paged, type Tone, table } from '../../pages/browser/widgets.ts'
import type { Loan, LoanStanding } from '../model.ts'
import { overview } from './data.ts'
import { amount, fromNow } from './words.ts'

const POSITIONS_PER_PAGE = 6
const LOANS_PER_PAGE = 10
const TICKS = innerWidth < 640 ? 4 : 9

const STANDINGS: Record<LoanStanding, [Tone, string]> = {
  listed: ['warn', 'not seen funded'],
  unfunded: ['plain', 'never funded'],
  running: ['info', 'running'],
  overdue: ['bad', 'fate unseen'],
  repaid: ['good', 'repaid'],
  rolled: ['plain', 'rolled'],
  cancelled: ['plain', 'cancelled'],
  forfeited: ['bad', 'forfeited'],
  sold: ['plain', 'passed on'],
}

const lastDayOf = ({ standing, closedAt, endsAt }: Loan): number => (standing === 'cancelled' && closedAt) || endsAt

function whenOf({ standing, closedAt, endsAt, wasSeenFunded }: Loan): string {
  if (closedAt) return fromNow(closedAt)
  if (standing === 'unfunded') return ''
  return `${endsAt > overview.now ? 'ends' : 'ended'} ${fromNow(endsAt)}${wasSeenFunded ? '' : ' or later'}`
}

export function loans(): HTMLElement {
  const { positions } = overview
  if (positions.length === 0) return card({ title: 'Loans' }, empty('The ledger shows no loan.'))
  const note = 'A bar runs until its loan closed, and a thin line on to its end. Bars that touch are rolls.'
  const list = paged(
    LOANS_PER_PAGE,
    loanTable,
    positions.flatMap((position) => position.toReversed()),
  )
  return card(
    { title: 'Loans', note },
    paged(POSITIONS_PER_PAGE, timeline, positions).element,
    h('details', {}, h('summary', {}, `The terms of ${counted(positions.flat().length, 'loan')}`), list.element),
  )
}

function timeline(positions: Loan[][]): Child {
  const shown = positions.flat()
  const from = shown.reduce((least, { startsAt }) => Math.min(least, startsAt), Infinity)
  const until = shown.reduce((most, loan) => Math.max(most, lastDayOf(loan)), from + 60)
  const percent = (seconds: number): string => `${(100 * seconds) / (until - from)}%`
  const placed = (element: HTMLElement, start: number, end?: number): HTMLElement => {
    element.style.left = percent(start - from)
    if (end !== undefined) element.style.width = percent(end - start)
    return element
  }
  const ticks = timeTicks(from, until, TICKS)
  const showsNow = overview.now <= until

  const bars = (loan: Loan): Child => {
    const { loanId, standing, startsAt, endsAt, closedAt = endsAt } = loan
    const [tone, words] = STANDINGS[standing]
    const title = `Loan ${loanId}, ${words}: from ${formatMoment(startsAt)}, ending ${formatMoment(endsAt)}`
    return [
      placed(h('span', { class: `term ${tone}` }), startsAt, lastDayOf(loan)),
      placed(
        h('span', { class: `bar ${tone} ${standing}`, title }, `#${loanId}`),
        startsAt,
        Math.min(closedAt, endsAt),
      ),
    ]
  }
  const row = (position: Loan[]): Child => {
    const last = position.at(-1) as Loan
    const rolls = position.length - 1
    const when = whenOf(last)
    return [
      h(
        'div',
        { class: 'about' },
        h('p', {}, amount(last.principal), h('span', { class: 'muted' }, ' against '), amount(last.pledge)),
        h(
          'p',
          { class: 'note' },
          badge(...STANDINGS[last.standing]),
          ` ${when}`,
          rolls > 0 && `, ${counted(rolls, 'roll')}`,
        ),
      ),
      h(
        'div',
        { class: 'track' },
        ticks.map((at) => placed(h('span', { class: 'rule' }), at)),
        position.map(bars),
        showsNow && placed(h('span', { class: 'rule now' }), overview.now),
      ),
    ]
  }
  return h(
    'div',
    { class: 'timeline' },
    h('div', { class: 'axis' }, showsNow && placed(h('strong', {}, 'now'), overview.now)),
    positions.map(row),
    h(
      'div',
      { class: 'axis' },
      ticks.map((at) => placed(h('span', {}, formatTick(at, until - from)), at)),
    ),
  )
}

const loanTable = (rows: Loan[]): Child =>
  table<Loan>(
    [
      { title: 'Loan', cell: ({ loanId }) => `#${loanId}` },
      { title: 'State', cell: ({ standing }) => badge(...STANDINGS[standing]) },
      { title: 'Pledge', cell: ({ pledge }) => amount(pledge) },
      { title: 'Principal', cell: ({ principal }) => amount(principal) },
      { title: 'To repay', cell: ({ repay }) => amount(repay) },
      {
        title: 'End',
        cell: (loan) =>
          !['cancelled', 'unfunded'].includes(loan.standing) && [
            formatMoment(loan.endsAt),
            !loan.wasSeenFunded && ' or later',
          ],
      },
      { title: 'Last seen', cell: ({ seenAt }) => formatMoment(seenAt) },
    ],
    rows,
  )
