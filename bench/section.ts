/** One table of the report. Every file in `sections/` exports one as its default. */
export type Section = {
  title: string
  columns: string[]
  /** The names by which its rows can be picked on the command line. */
  names: string[]
  /** `folder` is empty, and is removed afterwards. */
  rows(picked: string[], folder: string): AsyncIterable<string[]>
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN
}

export const figure = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 })

export const bound = (text: string, holds: boolean): string => (holds ? text : `${text} (missed)`)

/** A ratio beside the least that it should be. */
export const against = (ratio: number, target: number): string[] => [
  `${ratio.toFixed(1)}x`,
  bound(`${target}x`, ratio >= target),
]
