import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  Filler,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  type ScaleOptions,
  Tooltip,
} from 'chart.js'
import { h } from './dom.ts'
import { formatClock, formatCompact, formatDate, formatDay, formatMoment } from './format.ts'
import { colour, onThemeChange } from './theme.ts'

Chart.register(BarController, BarElement, LineController, LineElement, PointElement)
Chart.register(CategoryScale, LinearScale, Filler, Legend, Tooltip)

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400]
const TICK_STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY]
const TICK_PIXELS = 80
const SERIES_COLOURS = 8

export type ChartView<Data> = { element: HTMLElement; show: (data: Data) => void }

const seriesColour = (index: number): string => colour(`series-${(index % SERIES_COLOURS) + 1}`)

/** A chart that is drawn when it is shown data, and again when the theme changes. `label` is for screen readers. */
function chart<Data>(label: string, configure: (data: Data) => ChartConfiguration<'line' | 'bar'>): ChartView<Data> {
  const canvas = h('canvas', { role: 'img', 'aria-label': label })
  let drawn: { chart: { destroy(): void }; data: Data } | undefined
  function show(data: Data): void {
    drawn?.chart.destroy()
    Chart.defaults.set({
      animation: false,
      maintainAspectRatio: false,
      color: colour('muted'),
      borderColor: colour('line'),
      font: { family: getComputedStyle(document.body).fontFamily },
      plugins: { legend: { position: 'bottom', labels: { boxWidth: 10, boxHeight: 10 } } },
    })
    drawn = { chart: new Chart(canvas, configure(data)), data }
  }
  onThemeChange(() => drawn && show(drawn.data))
  return { element: h('div', { class: 'chart' }, canvas), show }
}

/** About so many whole minutes, hours or days of UTC, at most. */
export function timeTicks(from: number, to: number, most: number): number[] {
  const least = (to - from) / Math.max(2, most)
  const step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / (7 * DAY)) * 7 * DAY
  const first = Math.ceil(from / step)
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step)
}

/** `span` is the length of the whole axis. */
export function formatTick(at: number, span: number): string {
  if (span > 300 * DAY) return formatDate(at)
  return (at % DAY === 0 ? formatDay : formatClock)(at)
}

/** An axis of Unix seconds. A little room on each side keeps the first and last change in sight. */
function timeAxis(from: number, to: number): ScaleOptions<'linear'> & { type: 'linear' } {
  const margin = Math.max(MINUTE, (to - from) / 100)
  return {
    type: 'linear',
    min: from - margin,
    max: to + margin,
    border: { display: false },
    afterBuildTicks(axis) {
      axis.ticks = timeTicks(axis.min, axis.max, axis.maxWidth / TICK_PIXELS).map((value) => ({ value }))
    },
    ticks: { maxRotation: 0, callback: (at) => formatTick(Number(at), to - from) },
  }
}

const valueAxis = (format: (value: number) => string) => ({
  beginAtZero: true,
  border: { display: false },
  ticks: { maxTicksLimit: 6, callback: (value: number | string) => format(Number(value)) },
})

export type Line = {
  label: string
  /** In order of time. A null is a gap. */
  points: [seconds: number, value: number | null][]
  /** Each value holds until the next, as a balance does. */
  stepped?: boolean
  /** A limit or a target: dashed, and not filled. */
  isGuide?: boolean
}
export type Lines = {
  lines: Line[]
  from: number
  to: number
  max?: number
  format?: (value: number) => string
  /** The axis spans only the values, to show small changes in a large one. The line is then not filled. */
  fitsValues?: boolean
}

export const lineChart = (label: string): ChartView<Lines> =>
  chart(label, ({ lines, from, to, max, format, fitsValues }) => ({
    type: 'line',
    data: {
      datasets: lines.map(({ label, points, stepped, isGuide }, index) => {
        const stroke = isGuide ? colour('bad') : seriesColour(index)
        return {
          label,
          data: points.map(([x, y]) => ({ x, y })),
          stepped,
          borderColor: stroke,
          backgroundColor: `${stroke}22`,
          borderWidth: isGuide ? 1.5 : 2,
          borderDash: isGuide ? [5, 4] : [],
          fill: index === 0 && !isGuide && !fitsValues,
          pointRadius: points.length === 1 ? 3 : 0,
          clip: false,
        }
      }),
    },
    options: {
      interaction: { mode: 'nearest', axis: 'x', intersect: false },
      scales: {
        x: { ...timeAxis(from, to), grid: { display: false } },
        y: { ...valueAxis(format ?? formatCompact), max, beginAtZero: !fitsValues, grace: fitsValues ? '5%' : 0 },
      },
      plugins: {
        legend: { display: lines.length > 1 },
        tooltip: {
          callbacks: {
            title: ([item]) => `${formatMoment(item?.parsed.x ?? 0)} UTC`,
            label: ({ dataset, parsed, formattedValue }) =>
              `${dataset.label}: ${format?.(parsed.y ?? 0) ?? formattedValue}`,
          },
        },
      },
    },
  }))

export type Bars = { labels: string[]; series: { label: string; values: number[] }[]; hasLegend?: boolean }

/** Counts, with one bar for each label and the series stacked in it. */
export const barChart = (label: string): ChartView<Bars> =>
  chart(label, ({ labels, series, hasLegend = series.length > 1 }) => {
    const y = valueAxis(formatCompact)
    return {
      type: 'bar',
      data: {
        labels,
        datasets: series.map(({ label, values }, index) => ({
          label,
          data: values,
          backgroundColor: seriesColour(index),
          maxBarThickness: 48,
        })),
      },
      options: {
        interaction: { mode: 'index', intersect: false },
        scales: {
          x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } },
          y: { ...y, stacked: true, ticks: { ...y.ticks, precision: 0 } },
        },
        plugins: { legend: { display: hasLegend } },
      },
    }
  })
