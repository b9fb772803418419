import { lineChart } from '../../pages/browser/charts.ts'
import { type Child, fill, h } from '../../pages/browser/dom.ts'
import { card, choice, empty } from '../../pages/browser/widgets.ts'
import type { Balance, Budget } from '../model.ts'
import { overview } from './data.ts'
import { digitsOf, onChain, unitOf } from './words.ts'

const formatPrecise = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 9 }).format
const span = { from: overview.from, to: overview.now }

/** A button that gives a figure as it is now, and shows its past when it is pressed. */
const tile = (name: string, ...figure: Child[]): Child => [h('span', { class: 'name' }, name), figure]

export function balances(): HTMLElement {
  const title = 'Balances over time'
  if (overview.balances.length === 0) return card({ title }, empty('The ledger holds no reading of a balance.'))
  const chart = lineChart('The chosen balance over time')
  const caption = h('span', { class: 'muted' })
  const show = ({ amount, name, points }: Balance): void => {
    fill(caption, name)
    const lines = [{ label: unitOf(amount), points, stepped: true }]
    chart.show({ ...span, lines, format: formatPrecise, fitsValues: true })
  }
  const options = overview.balances.map((balance): [Child, Balance] => [
    tile(unitOf(balance.amount), balance.isKnown ? digitsOf(balance.amount) : 'not known'),
    balance,
  ])
  return card({ title, controls: caption }, choice('Token', options, show), chart.element)
}

const shareUsed = ({ used, limit }: Budget): number => Number(used.value) / (Number(limit?.value) || Infinity)

export function budgets(): HTMLElement {
  const title = 'Budget use over time'
  if (overview.budgets.length === 0) return card({ title }, empty('Nothing has counted against a limit.'))
  const chart = lineChart('The use of the chosen budget over time, and its limit')
  const show = ({ used, points, limits }: Budget): void => {
    const lines = [
      { label: `Spent or held (${used.symbol})`, points, stepped: true },
      { label: 'Limit', points: limits, stepped: true, isGuide: true },
    ]
    chart.show({ ...span, lines, format: formatPrecise })
  }
  const options = overview.budgets.map((budget): [Child, Budget] => {
    const { used, limit } = budget
    const figure = `${digitsOf(used)}${limit ? ` of ${digitsOf(limit)}` : ''} ${used.symbol}`
    return [tile(budget.title + onChain(used.chainId), figure), budget]
  })
  const shares = overview.budgets.map(shareUsed)
  const fullest = Math.max(...shares)
  // Otherwise the chart would open on a flat line.
  const chosen = fullest > 0.01 ? shares.indexOf(fullest) : 0
  return card({ title }, choice('Budget', options, show, chosen), chart.element)
}
