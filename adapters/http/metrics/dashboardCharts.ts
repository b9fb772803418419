import { barChart } from '../../pages/browser/charts.ts'
import { fill, h } from '../../pages/browser/dom.ts'
import { formatClock, formatCount, formatDay } from '../../pages/browser/format.ts'
import { empty } from '../../pages/browser/widgets.ts'
import type { CardResult } from './cards.ts'

/** As many as have a colour of their own. */
const MOST_SERIES = 8

export type CardView = { element: HTMLElement; show(result: CardResult): void }

type Bars = { label: string; whenEmpty: string; nameOf?: (series: string) => string }

/** A card's series stacked over time, and under them each one's total for the window. */
export function stackedBars({ label, whenEmpty, nameOf = (series) => series }: Bars): CardView {
  const chart = barChart(label)
  const nothing = empty(whenEmpty)
  const totals = h('ul', { class: 'totals', 'aria-label': `Totals of ${label}` })
  return {
    element: h('div', {}, nothing, chart.element, totals),
    show(result) {
      nothing.hidden = !result.isEmpty
      chart.element.hidden = result.isEmpty
      const starts = [...new Set(result.series.map(({ bucketStart }) => bucketStart))]
      const names = [...new Set(result.series.map(({ series }) => series))]
      const largest = result.summary.bySeries ?? []
      const isCrowded = names.length > MOST_SERIES
      const drawn = isCrowded ? largest.slice(0, MOST_SERIES - 1).map(({ series }) => series) : names
      const placeOf = (series: string): number => (drawn.includes(series) ? drawn.indexOf(series) : drawn.length)
      const stacks = [...drawn.map(nameOf), ...(isCrowded ? ['Others'] : [])].map((name) => ({
        label: name,
        values: starts.map(() => 0),
      }))
      for (const { bucketStart, series, value } of result.series) {
        const [values = [], at] = [stacks[placeOf(series)]?.values, starts.indexOf(bucketStart)]
        values[at] = (values[at] ?? 0) + (value ?? 0)
      }
      const labels = starts.map((start) => (result.grain === 'hour' ? formatClock : formatDay)(start / 1000))
      chart.show({ labels, series: stacks, hasLegend: false })
      const entries = largest.map(({ series, value }) =>
        h('li', {}, swatch(placeOf(series)), `${nameOf(series)} `, h('b', {}, formatCount(value))),
      )
      fill(totals, !result.isEmpty && entries)
    },
  }
}

function swatch(place: number): HTMLElement {
  const element = h('span', { class: 'swatch' })
  element.style.background = `var(--series-${place + 1})`
  return element
}
