import type { Point } from './model.ts'

/** About as many as a chart has room for. */
const SLICES = 300

export const sliceSeconds = ({ from, now }: { from: number; now: number }): number => Math.max(1, (now - from) / SLICES)

/** A value over time, in bounded room. Each slice of time keeps its lowest, its highest and its last, so no peak is lost. */
export class Series {
  readonly #span: { from: number; now: number }
  readonly #closed: Point[] = []
  #slice: Point[] = []
  #sliceEnd = 0

  constructor(span: { from: number; now: number }) {
    this.#span = span
  }

  add(time: number, value: number | null): void {
    const [lastAt = 0, last] = this.#slice.at(-1) ?? []
    if (value === last) return
    // Two writers' clocks can differ, and a line must not run backwards.
    const at = Math.min(Math.max(time, lastAt), this.#span.now)
    if (at >= this.#sliceEnd) {
      this.#closed.push(...this.#slice.splice(0))
      this.#sliceEnd = at + sliceSeconds(this.#span)
    }
    const points: Point[] = [...this.#slice, [at, value]]
    const byValue = points.toSorted(([, a], [, b]) => (a ?? 0) - (b ?? 0))
    this.#slice = points.filter((point) => [byValue[0], byValue.at(-1), points.at(-1)].includes(point))
  }

  /** With the last value carried on to now. */
  points(): Point[] {
    return [...this.#closed, ...this.#slice, [this.#span.now, this.#slice.at(-1)?.[1] ?? null]]
  }
}
