const HOUR_MS = 3_600_000
export const DAY_MS = 24 * HOUR_MS

export const WINDOWS = { '24h': DAY_MS, '7d': 7 * DAY_MS, '30d': 30 * DAY_MS }
export const GRAINS = { hour: HOUR_MS, day: DAY_MS, week: 7 * DAY_MS }

export type Window = keyof typeof WINDOWS
export type Grain = keyof typeof GRAINS
export type Period = { window: Window; grain: Grain; now: number }

/** The first Monday of 1970. */
const MONDAY_MS = 4 * DAY_MS

/** The window ends now, so its first and last buckets are partial. `origin` is where the first one would begin. */
export type Span = { from: number; to: number; origin: number; step: number }

export function spanOf({ window, grain, now }: Period): Span {
  const [from, step] = [now - WINDOWS[window], GRAINS[grain]]
  return { from, to: now, origin: from - ((from - MONDAY_MS) % step), step }
}

export const bucketStarts = ({ to, origin, step }: Span): number[] =>
  Array.from({ length: Math.floor((to - origin) / step) + 1 }, (_, index) => origin + index * step)
